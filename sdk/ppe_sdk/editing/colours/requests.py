"""The attributes that are colours, such as "chestnut hair", and the words that people use for a change of colour."""

import difflib
import re
from dataclasses import dataclass

from ppe_sdk.editing.colours.palette import colour_names, read_colour, usual_spelling
from ppe_sdk.editing.colours.recolouring import NUDE, Recolouring, Shift
from ppe_sdk.editing.parsing.parts import Part
from ppe_sdk.errors import UnclearEditError

# For each part, its word in a step's text, and its word before "colour".
PART_WORDS = {
    Part.HAIR: ("hair", "hair"),
    Part.LIPS: ("lipstick", "lip"),
    Part.IRISES: ("eyes", "eye"),
    Part.BROWS: ("eyebrows", "brow"),
    Part.BEARD: ("beard", "beard"),
    Part.TEETH: ("teeth", "teeth"),
}
_OTHER_NOUNS = {"lips": "lipstick", "brows": "eyebrows"} | dict.fromkeys(("mustache", "moustache", "goatee"), "beard")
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
    "ashier": Shift(2, 0.55),
    "richer": Shift(-4, 1.35),
    "browner": Shift(-6, 1, (4, 6)),
    "greener": Shift(4, 0.8, (-12, 8)),
    "bluer": Shift(4, 0.6, (-2, -14)),
}
USUAL_LIPSTICK = "rose red"
# Other words for a colour or a change of colour, by what they come to.
_OTHER_WORDS = {
    "darker": r"darken\w*|deepen|deeper",
    "lighter": r"lighten\w*|lift|fairer|sun (?:kissed|bleached)",
    "brighter": r"brighten\w*|vibrant|vivid",
    "paler": r"pale",
    "warmer": r"warm(?:th)?|brassy|brassiness",
    "cooler": r"cool",
    "ashier": r"ashy?|dull",
    "redder": r"redden",
    "pinker": r"rosier",
    "red": r"redheads?|redheaded",
    "ginger": r"carrot top|gingerify",
    "grey": r"(?:de )?(?:gr[ae]ys?|gr[ae]ying)(?: hairs| roots)?",
    "white": r"whites|whiten|whiter",
    "black": r"blacken",
    "bleached": r"bleach|peroxide",
    "blond": r"blondes|blondify|blondish|fair",
    "brown": r"brunettes?",
    "blue": r"baby blues",
}
_OPPOSITES = {"dark": "lighter", "darker": "lighter", "light": "darker", "lighter": "darker", "paler": "darker"}
# Words that are this like a colour's name are a slip for it.
MISSPELT = 0.8
_FILLERS = re.compile(
    r"\b(?:haired|headed|eyed|colou?r(?:ed)?|shade(?: of)?|tones?|hair|lipstick|lips|eyes|an?|more)\b"
)


@dataclass(frozen=True)
class ColourRequest:
    # The step's text, such as "chestnut hair".
    text: str
    recolouring: Recolouring


def read_colour_request(attribute: str) -> ColourRequest | None:
    """For a colour and then its part, or for "hair colour" and the like. None for any other attribute."""
    words, _, noun = usual_spelling(attribute.replace("_", " ")).rpartition(" ")
    noun = _OTHER_NOUNS.get(noun, noun) if words else noun
    if noun == "lipstick" and words in ("", "with"):
        return ColourRequest("with lipstick", Recolouring(Part.LIPS, read_colour(USUAL_LIPSTICK, Part.LIPS)))
    for part, (own_noun, before_colour) in PART_WORDS.items():
        if noun == "colour" and words == before_colour:
            return ColourRequest(f"{words} colour", Recolouring(part, None))
        if noun == own_noun and words:
            is_nude = part == Part.LIPS and words in ("nude", "natural", "bare")
            colour = NUDE if is_nude else SHIFTS.get(words) or read_colour(words, part)
            return None if colour is None else ColourRequest(f"{words} {noun}", Recolouring(part, colour))
    return None


def attribute_of_colour(words: str, part: Part) -> str:
    """For the words in which a request asks for this part's colour."""
    noun, before_colour = PART_WORDS[part]
    if not (words := " ".join(_FILLERS.sub("", words).split())):
        return f"{before_colour} colour"
    words = next((usual for usual, others in _OTHER_WORDS.items() if re.fullmatch(others, words)), words)
    for meant in (words, *difflib.get_close_matches(words, colour_names(part), 1, MISSPELT)):
        if request := read_colour_request(f"{meant} {noun}"):
            return request.text
    near = difflib.get_close_matches(words, colour_names(part), 2, 0)
    raise UnclearEditError(
        f"{words!r} is not a colour that is known. Name one, such as {' or '.join(near)}, or give a hex code"
    )


def opposite_of(attribute: str) -> str | None:
    """Hair that is too dark is to be lighter."""
    words, _, noun = attribute.rpartition(" ")
    return f"{_OPPOSITES[words]} {noun}" if words in _OPPOSITES and read_colour_request(attribute) else None
