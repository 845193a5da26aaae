"""Colours by their everyday names. Each is the part's middle colour in a well lit photo."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import ImageColor

from ppe_sdk.editing.parsing.parts import Part
from ppe_sdk.errors import InputError


def _table(text: str) -> dict[str, str]:
    """From "name, other name #rrggbb" repeated."""
    return {name.strip(): code for names, code in re.findall(r"([^#]+)(#\w{6})", text) for name in names.split(",")}


# Those that a person may be born with or grow into. A black and white photo gets their lightness alone.
_HAIR = _table("""
    black #201c1c  jet black, raven #141315  blue black #161923  soft black #28221f  dark brown, espresso #38261d
    brown, brunette #573a27  chocolate, chocolate brown #482c1f  chestnut, chestnut brown #683a23  mocha #5b4436
    light brown #7f5c3f  ash brown #665748  golden brown, bronze #805730  caramel, toffee #966639
    auburn #73331f  mahogany #57241e  red #833f26  ginger #ab5f2e  copper #a05027  strawberry blond #bd875e
    dark blond, dirty blond #96764f  blond #ba9972  golden blond, golden, gold #c39c5e  honey, honey blond #b3874e
    ash blond #ab9a83  sandy, sandy blond #b39772  light blond #d1b891  platinum, platinum blond, bleached #d9cdb9
    grey #97918c  dark grey, charcoal, salt and pepper #5f5d5d  light grey #b4b2b0  silver #b2b3b7  white #d6d3cf
    ebony, pitch black #161414  coffee, walnut #4a3324  hazelnut, maple, tawny #87603c  mousy, mushroom, taupe #75655a
    cinnamon, russet, rust, henna, titian #8c4626  bronde #8d6d4b  flaxen, butter, cream, vanilla, wheat #d2ba8e
    champagne, beige blond #c8b195  ice, icy, pearl #d8d4cc  steel, iron, gunmetal, slate #74777c
""")
_DYES = _table("""
    pink #d4739d  hot pink, magenta, fuchsia #cc2f80  rose gold #c98d80  peach #dd9f7d  bright red, cherry #a81d25
    burgundy, wine, maroon #5e1a2a  orange #cb651f  yellow #d6b63c  green #35794a  mint #8fc7ae  emerald #16694b
    teal #1c7078  turquoise #2e9fa8  blue #2f589c  navy, navy blue #1c2a52  purple #633585  violet #6a42a0
    lavender, lilac #a692c4  plum #572a4d  bubblegum #e68ab4  rose #c27a85  aubergine, eggplant #43223f
    merlot, oxblood, cherry cola #4f1a20  scarlet, ruby, fire engine red #ad1c22  apricot #dc9660
    cobalt, sapphire #27489b
""")
_LIPS = _table("""
    red #ac2430  bright red, scarlet #c61f29  cherry, crimson, ruby #9a162e  dark red #741a24  brick, brick red #933a2f
    burgundy, wine, maroon #661c2e  berry, raspberry #8f2a4e  plum #692a48  purple #6f2f72  mauve #a0646f
    pink #d1697f  hot pink, fuchsia, magenta #cb2d73  rose #b95563  coral #d95f52  peach #d9866f  orange #d2532b
    nude, beige #b47a6b  brown, chocolate #6f4034  black #1f191c  terracotta, cinnamon, burnt orange #a9543d
    oxblood, garnet, merlot #5c1920  rosewood #8f4a4e  cranberry, mulberry #8c2340  blush #cf8a8c  bubblegum #e27ba4
    vermilion, fire engine red #d02c22  tangerine, apricot #e07b48  watermelon #dc5468
""")
_EYES = _table("""
    blue #52708b  light blue, ice blue #7896ae  dark blue, navy #34496b  green #59734b  emerald #397452  grey #737b7f
    hazel #70603a  amber, honey, gold, golden #94672b  brown #523421  light brown #70492a  dark brown #33211a
    black #1c1716  violet, purple #695590  red #872725  sapphire, ocean, ocean blue #35618f
    jade, moss, olive #5f7a55  steel, slate #687682
""")
_TEETH = _table("white #e6e2da  yellow #cdb678  gold, golden #c09a40")
NATURAL = {
    Part.HAIR: _HAIR,
    Part.BROWS: _HAIR,
    Part.BEARD: _HAIR,
    Part.LIPS: {},
    Part.IRISES: _EYES,
    Part.TEETH: _TEETH,
}
_OTHER = {Part.LIPS: _LIPS}

# What a word before a colour does: it moves the lightness this share of the way to white (or, below 0, to black),
# multiplies the chroma, and adds to a and b.
_SHADES: dict[str, tuple[float, float, tuple[float, float]]] = {
    **dict.fromkeys(("dark", "deep"), (-0.35, 0.85, (0, 0))),
    "light": (0.3, 0.9, (0, 0)),
    **dict.fromkeys(("pale", "pastel", "baby"), (0.45, 0.6, (0, 0))),
    **dict.fromkeys(
        ("bright", "vivid", "vibrant", "neon", "electric", "fiery", "bold", "piercing"), (0.08, 1.35, (0, 0))
    ),
    **dict.fromkeys(("ash", "ashy", "dusty", "muted", "soft", "smoky"), (0.04, 0.6, (0, 0))),
    "warm": (0, 1, (3, 6)),
    "cool": (0, 1, (-2, -6)),
    "rich": (-0.1, 1.2, (0, 0)),
    **dict.fromkeys(("medium", "natural", "matte", "glossy", "classic", "pure", "true"), (0, 1, (0, 0))),
}
_SPELLINGS = {"gray": "grey", "grayer": "greyer", "blonde": "blond", "color": "colour"}
_ADJECTIVES = {"reddish": "red", "bluish": "blue", "silvery": "silver", "pinky": "pink", "coppery": "copper"}
MOST_WORDS = 4


@dataclass(frozen=True)
class Colour:
    # CIELAB, under sRGB's white.
    lab: tuple[float, ...]
    # "natural" and "dyed" are names, and "exact" is a hex code.
    kind: str


def to_lab(rgb: np.ndarray | Sequence[float]) -> np.ndarray:
    """From sRGB levels [..., 3]."""
    rgb = np.asarray(rgb, np.float32)
    return cv2.cvtColor(rgb.reshape(1, -1, 3) / 255, cv2.COLOR_RGB2Lab).reshape(rgb.shape)


def to_rgb(lab: np.ndarray | Sequence[float]) -> np.ndarray:
    lab = np.asarray(lab, np.float32)
    return 255 * cv2.cvtColor(lab.reshape(1, -1, 3), cv2.COLOR_Lab2RGB).reshape(lab.shape)


def usual_spelling(text: str) -> str:
    return re.sub(r"[a-z]+", lambda word: _SPELLINGS.get(word[0], word[0]), text)


def colour_names(part: Part) -> list[str]:
    """Those that are meant for this part. It takes others too."""
    return [*NATURAL[part], *_OTHER.get(part, _DYES if part == Part.HAIR else ())]


def read_colour(words: str, part: Part) -> Colour | None:
    """None if the words are no colour."""
    if re.fullmatch(r"#\S*", words):
        if not re.fullmatch(r"#(?:[0-9a-f]{3}){1,2}", words):
            raise InputError(f"{words!r} is not a hex colour: give three or six digits, as in #7b3f00")
        return _colour(words, "exact")
    names = [_ADJECTIVES.get(word, word) for word in re.split(r"[ -]+", usual_spelling(words))]
    return _read_names(names, part) if len(names) <= MOST_WORDS else None


def _read_names(names: list[str], part: Part) -> Colour | None:
    name, css = " ".join(names), "".join(names)
    if name in NATURAL[part]:
        return _colour(NATURAL[part][name], "natural")
    for table in (_OTHER.get(part, {}), _DYES, _HAIR):
        if name in table:
            return _colour(table[name], "dyed")
    if len(names) > 1 and (rest := _read_names(names[1:], part)):
        lightness, *chroma = rest.lab
        if names[0] in _SHADES:
            towards, gain, tint = _SHADES[names[0]]
            lightness += towards * (100 - lightness if towards > 0 else lightness)
            return Colour((lightness, *(gain * np.array(chroma) + tint)), rest.kind)
        if first := _read_names(names[:1], part) or _read_names([names[0].removesuffix("ish")], part):
            mixed = 0.4 * np.array(first.lab) + 0.6 * np.array(rest.lab)  # "Reddish brown" is a brown.
            return Colour(tuple(mixed), first.kind if first.kind == rest.kind else "dyed")
    return _colour(css, "dyed") if css in ImageColor.colormap else None


def _colour(code: str, kind: str) -> Colour:
    return Colour(tuple(to_lab(ImageColor.getrgb(code)).tolist()), kind)
