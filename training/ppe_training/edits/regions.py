"""The part of an FFHQ-aligned picture that a direction may change, and the spots where its colour is read."""

import re

import torch
from PIL import ImageColor
from torch import Tensor

from ppe_sdk.errors import InputError

# Ellipses, mirrored about the middle column, as shares of the picture: the centre's distance from that column and
# from the top, half the width, and half the height.
INSIDE = {"eyes": (0, 0.46, 0.30, 0.13), "mouth": (0, 0.76, 0.27, 0.21), "face": (0, 0.58, 0.30, 0.40)}
FEATURES = (0, 0.61, 0.18, 0.22)
EARS = (0, 0.66, 0.50, 0.24)
SPOTS = {"hair": (0, 0.11, 0.17, 0.05), "eyes": (0.123, 0.473, 0.018, 0.012), "face": (0.13, 0.58, 0.06, 0.05)}
# The first that fits a text gives its region.
WORDS = {
    "hair": r"hair\w*|bald|bangs|fringe|hat|afro",
    "ears": r"ear(?:ring)?s?",
    "eyes": r"eye\w*|brows|(?:sun)?glasses",
    "mouth": r"lip\w*|mouth|teeth|beard|mo?ustache|goatee|stubble|chin",
    "face": r"skin|pale|tan|wrinkles|freckles|make-?up|nose|cheeks?|smil\w+",
}
REGIONS = ("auto", *WORDS, "whole")


def region_of(look: str, asked: str = "auto") -> str:
    if asked not in REGIONS:
        raise InputError(f"unknown region {asked!r}: choose from {', '.join(REGIONS)}")
    if asked != "auto":
        return asked
    return next((region for region, words in WORDS.items() if re.search(rf"\b(?:{words})\b", look)), "whole")


def outside(region: str, size: int) -> Tensor:
    """[size, size], true where the picture should stay as it is."""
    if region in INSIDE:
        return ~_ellipses(size, *INSIDE[region])
    if region == "whole":
        return torch.zeros(size, size, dtype=torch.bool)
    features = _ellipses(size, *FEATURES)
    return features | ~_ellipses(size, *EARS) if region == "ears" else features


class Tint:
    """How far a region's spots are from a colour. CLIP alone is content with a hint of it, or with a shadow."""

    def __init__(self, region: str, colour: str) -> None:
        if region not in SPOTS:
            raise InputError(f"a colour is for the regions {', '.join(SPOTS)}, not for {region}")
        try:
            self._colour = torch.tensor(ImageColor.getcolor(colour, "RGB")) / 127.5 - 1
        except ValueError as error:
            raise InputError(f"{colour!r} is not a colour: give a name such as purple, or a code such as #a0a0a4") from error
        self._spots = SPOTS[region]

    def __call__(self, pictures: Tensor) -> Tensor:
        spots = _ellipses(pictures.shape[-1], *self._spots).to(pictures)
        difference = (pictures * spots).sum((2, 3)) / spots.sum().clamp_min(1) - self._colour.to(pictures)
        # Hue counts more than lightness, which follows the lighting.
        return (difference.square().mean(1) + 4 * difference.var(1)).mean()


def _ellipses(size: int, x: float, y: float, width: float, height: float) -> Tensor:
    places = (torch.arange(size) + 0.5) / size
    return (((places - 0.5).abs() - x) / width).square() + ((places[:, None] - y) / height).square() < 1
