"""The regions that an edit concerns, by the words of its text, and where training finds them on a generated face."""

import re
from collections.abc import Iterable

import numpy as np

WORDS = {
    "hair": r"hair\w*|bald|bangs|fringe|hat|afro",
    "ears": r"ear(?:ring)?s?",
    "eyes": r"eye\w*|brows|(?:sun)?glasses",
    "mouth": r"lip\w*|mouth|teeth|beard|mo?ustache|goatee|stubble|chin",
    "face": r"wrinkles|freckles|make-?up|nose|cheeks?|smil\w+",
    "skin": r"skin|pale|tan",
}
# Ellipses about the middle column, as shares of the picture: the centre's height, half the width, half the height.
_FACE = (0.58, 0.30, 0.40)
INSIDE = {"eyes": (0.46, 0.30, 0.13), "mouth": (0.76, 0.27, 0.21), "face": _FACE, "skin": _FACE}
FEATURES = (0.61, 0.18, 0.22)
EARS = (0.66, 0.50, 0.24)


def regions_of(attribute: str) -> list[str]:
    return [region for region, words in WORDS.items() if re.search(rf"\b(?:{words})\b", attribute)] or ["whole"]


def ellipses(size: int, y: float, width: float, height: float, x: float = 0) -> np.ndarray:
    """[size, size], true inside. `x` is the distance of two mirrored centres from the middle column."""
    places = (np.arange(size) + 0.5) / size
    return np.square((np.abs(places - 0.5) - x) / width) + np.square((places[:, None] - y) / height) < 1


def inside(regions: Iterable[str], size: int) -> np.ndarray:
    """[size, size], true where one of the regions lies."""
    around = ~ellipses(size, *FEATURES)
    others = {"hair": around, "ears": around & ellipses(size, *EARS), "whole": np.ones_like(around)}
    return np.any([ellipses(size, *INSIDE[name]) if name in INSIDE else others[name] for name in regions], 0)
