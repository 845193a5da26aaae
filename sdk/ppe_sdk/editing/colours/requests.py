"""Reading an attribute, such as "long chestnut hair", as a colour for a part."""

import re
from dataclasses import dataclass

from ppe_sdk.editing.colours.palette import read_colour
from ppe_sdk.editing.colours.recolouring import NUDE, Recolouring, Shift
from ppe_sdk.editing.parsing.parts import Part

# For each part: its word in a step's text, and all the words for it.
PART_WORDS = {
    Part.HAIR: ("hair", r"hair(?: dye|ed)?"),
    Part.LIPS: ("lipstick", r"lipstick|lip ?gloss|lips|lip"),
    Part.IRISES: ("eyes", r"eyes|eyed|iris(?:es)?|eye(?= colou?r)|contacts|contact lenses"),
    Part.BROWS: ("eyebrows", r"(?:eye)?brows?"),
    Part.BEARD: ("beard", r"beard|facial hair|mo?ustache|goatee|stubble"),
    Part.TEETH: ("teeth", r"teeth"),
}
SHIFTS = {
    "darker": Shift(-14, 0.9),
    "dark": Shift(-22, 0.8),
    "lighter": Shift(14, 1.1),
    "light": Shift(22, 1.15),
    "brighter": Shift(8, 1.35),
    "bright": Shift(8, 1.35),
    "paler": Shift(10, 0.7),
    "warmer": Shift(0, 1, (4, 9)),
    "cooler": Shift(0, 0.8, (-2, -6)),
    "redder": Shift(0, 1, (13, 5)),
    "pinker": Shift(3, 1, (12, -5)),
    "blonder": Shift(16, 1.1, (0, 6)),
    "greyer": Shift(14, 0.35),
}
USUAL_LIPSTICK = "rose red"
_REWRITES = {
    r"^(?:with|wearing) ": "",
    r"\bgray": "grey",
    r"\bblonde\b": "blond",
    r"^(darken|lighten|brighten|whiten|bleach) (?:(?:her|his|their|my|the) )?": lambda found: (
        {"whiten": "white ", "bleach": "bleached "}.get(found[1]) or f"{found[1][:-1]}r "
    ),
    r"^(?:(?:whiter|whitened|bleached|bright(?:er)?|lighter) teeth|teeth whitening)$": "white teeth",
    r"^(?:an? )?(?:(?:platinum |strawberry )?blond|brunette|ginger)$": lambda found: f"{found[0]} hair",
    r"^(?:an? )?redhead$": "red hair",
    r"(?<=[a-z])-(?=haired|eyed)": " ",
}
_NAMED = re.compile(rf"(an? )?(?:(.+?) )??({'|'.join(words for _, words in PART_WORDS.values())})( colou?r)?(?: (.+))?")
_STYLES = re.compile(r"\b(?:long|short|curly|wavy|straight|thick|full|arched)\b")


@dataclass(frozen=True)
class ColourRequest:
    # The step's text, such as "chestnut hair".
    text: str
    recolouring: Recolouring
    # What else the attribute asks for, such as "long hair".
    shapes: tuple[str, ...]
    # The word that it used for the part.
    noun: str


def read_colour_request(attribute: str) -> ColourRequest | None:
    """None if it does not ask for a colour."""
    attribute = attribute.replace("_", " ")
    for pattern, replacement in _REWRITES.items():
        attribute = re.sub(pattern, replacement, attribute)  # type: ignore[call-overload]
    if not (found := _NAMED.fullmatch(attribute)):
        return None
    article, before, noun, says_colour, after = found.groups("")
    part = next(part for part, (_, words) in PART_WORDS.items() if re.match(words, noun + says_colour))
    shapes = [f"{style} {noun}" for style in _STYLES.findall(f"{before} {after}")]
    if article and part == Part.BEARD and not shapes:  # "A grey beard" is first a beard.
        shapes = [noun]
    words = " ".join(_STYLES.sub("", f"{before} {after}").replace(",", " ").split())
    words = re.sub(r"^(?:to|in) |[ -]colou?red$", "", words)
    if noun == "lipstick" and not (words or says_colour):
        return ColourRequest("with lipstick", Recolouring(part, read_colour(USUAL_LIPSTICK, part)), (), noun)
    if not words:
        return (
            ColourRequest(f"{noun} colour", Recolouring(part, None), (), noun) if says_colour and not shapes else None
        )
    is_nude = part == Part.LIPS and words in ("nude", "natural", "bare")
    colour = NUDE if is_nude else SHIFTS.get(words) or read_colour(words, part)
    if colour is None:
        return None
    return ColourRequest(f"{words} {PART_WORDS[part][0]}", Recolouring(part, colour), tuple(shapes), noun)
