"""From labelled spans to the attributes that they name, and how much of each is wanted."""

import re
from collections.abc import Sequence
from itertools import combinations

from ppe_sdk.editing.colours.requests import attribute_of_colour, opposite_of, read_colour_request
from ppe_sdk.editing.parsing.parts import Part
from ppe_sdk.editing.requests.labels import COLOURS, KEEP, LOOK, NAMED, OTHER, PART, REMOVE
from ppe_sdk.editing.requests.request import Clause
from ppe_sdk.editing.requests.spans import Span
from ppe_sdk.errors import UnclearEditError

RIVALS = (
    {"long hair", "short hair"},
    {"bald", "long hair"},
    {"curly hair", "straight hair"},
    {"wavy hair", "straight hair"},
    {"older", "younger"},
    {"pale", "tan skin"},
)
# CLIP knows looks by how they are described, and not by the verbs that make them.
_DESCRIPTIONS = {
    **{"shrink": "smaller", "reduce": "smaller", "enlarge": "bigger", "close": "closed", "pierce": "pierced"},
    **{"widen": "wider", "broaden": "broader", "thicken": "thicker", "soften": "softer"},
    **{"lengthen": "longer", "elongate": "longer", "shorten": "shorter", "straighten": "straight", "curl": "curled"},
    **{"sharpen": "sharper", "define": "defined", "sculpt": "sculpted", "raise": "raised", "lift": "lifted"},
}
_COLOURABLE = {
    r"(?<!facial )hair": Part.HAIR,
    r"brow": Part.BROWS,
    r"beard|stache|goatee|facial hair": Part.BEARD,
    r"\blip": Part.LIPS,
    r"\beyes\b": Part.IRISES,
}
_FACE_PART = (
    r"skin|eyes|nose|lips|mouth|teeth|face|cheeks|chin|jaw(?:line)?|ears|forehead|hair|(?:eye)?(?:brows|lashes)"
)
_NEEDS_A_PART = r"(?:big|small|larg|wid|narrow|long|short|dark|light|bright|full|round|sharp|high|low|soft)(?:g?er|e)?"
_OWNERS = {"my", "her", "his", "their", "the", "a", "an", "up", "down"}
_NUMBERS = {
    "one": 1,
    "two": 2,
    "three": 3,
    "five": 5,
    "ten": 10,
    "fifteen": 15,
    "twenty": 20,
    "thirty": 30,
    "forty": 40,
}
_YEARS = re.compile(rf"\b(\d+|an?|{'|'.join(_NUMBERS)}) (years?|yrs?|decades?)\b(?! old\b)")
_PERCENT = re.compile(r"\b(\d+) (?:%|per ?cent)")
# An age changes by about this many years at strength 1. No wording gives an amount outside this range.
YEARS, AMOUNT_RANGE = 20, (0.3, 1.5)


def clauses_of(spans: Sequence[Span], sentence: str) -> list[Clause]:
    """In the order in which they are asked for. A thing that is named twice counts once."""
    changes = [span for span in spans if span.action != KEEP and span.concept in (*NAMED, *COLOURS, LOOK)]
    is_alone, found = len({span.concept for span in changes}) == 1, dict[str, float]()
    for span in changes:
        for attribute in _attributes(span, spans, sentence):
            amount = _amount(span, sentence, is_alone)
            if amount < 0 and (opposite := opposite_of(attribute)):
                attribute, amount = opposite, -amount
            if found.setdefault(attribute, amount) * amount < 0:
                raise UnclearEditError(f"it seems to ask both for more and for less of {attribute!r}")
    added = [attribute for attribute, amount in found.items() if amount > 0]
    if rivals := rivals_among(added):
        raise UnclearEditError(f"it seems to ask both for {rivals[0]!r} and for {rivals[1]!r}")
    if any(_coloured_part(attribute) == Part.LIPS for attribute in added) and "with lipstick" in added:
        del found["with lipstick"]
    return [Clause(attribute, amount) for attribute, amount in found.items()]


def rivals_among(attributes: Sequence[str]) -> tuple[str, str] | None:
    """Two that one face cannot be given together."""
    for first, second in combinations(dict.fromkeys(attributes), 2):
        if {first, second} in RIVALS or (_coloured_part(first) or first) == _coloured_part(second):
            return first, second
    return None


def kept_of(spans: Sequence[Span]) -> list[str]:
    kept = [span for span in spans if span.action == KEEP and span.concept in (*NAMED, *COLOURS, LOOK, OTHER)]
    return [span.concept if span.concept in COLOURS else NAMED.get(span.concept) or _bare(span) for span in kept]


def _attributes(span: Span, spans: Sequence[Span], sentence: str) -> list[str]:
    if span.concept in NAMED:
        return [NAMED[span.concept]]
    parts = [_bare(part) for part in _parts_of(span, spans)]
    if span.concept in COLOURS:
        named = [part for words, part in _COLOURABLE.items() for name in parts if re.search(words, name)]
        return [attribute_of_colour(span.text, part) for part in named or [COLOURS[span.concept]]]
    quality, *rest = _bare(span).split()
    if not (parts or rest):
        parts = re.findall(rf"\b{re.escape(quality)} ({_FACE_PART})\b", sentence)
        if not parts and re.fullmatch(_NEEDS_A_PART, quality):
            raise UnclearEditError(f"it does not say what is to be {quality}")
    if parts or rest:
        quality = _DESCRIPTIONS.get(quality, quality)
    return [" ".join([quality, *rest, part]).strip() for part in parts or [""]]


def _parts_of(quality: Span, spans: Sequence[Span]) -> list[Span]:
    """A part goes with the nearest quality. In "her nose smaller and rounder", the second shares the first's."""
    qualities = [span for span in spans if span.concept in (LOOK, *COLOURS) and span.action != KEEP]
    parts = [span for span in spans if span.concept == PART]
    if len(parts) == len(qualities):
        return [parts[qualities.index(quality)]]

    def owner(part: Span) -> Span:
        fitting = [span for span in qualities if span.concept == LOOK or re.search("|".join(_COLOURABLE), part.text)]
        return min(fitting or qualities, key=lambda span: max(span.start - part.end, part.start - span.end))

    before = [part for part in parts if part.start < quality.start]
    is_comparative = quality.concept == LOOK and len(quality.words) == 1 and quality.text.endswith("er")
    return [part for part in parts if owner(part) is quality] or before[-1:] * is_comparative


def _coloured_part(attribute: str) -> Part | None:
    """Plain lipstick rivals no colour."""
    colour = None if attribute in NAMED.values() else read_colour_request(attribute)
    return colour.recolouring.part if colour else None


def _bare(span: Span) -> str:
    return " ".join(word for word in span.words if word not in _OWNERS) or span.text


def _amount(span: Span, sentence: str, is_alone: bool) -> float:
    amount = span.amount
    if span.concept in ("older", "younger") and (years := _YEARS.search(sentence)):
        count = int(years[1]) if years[1].isdecimal() else _NUMBERS.get(years[1], 1)
        amount = count * (10 if years[2].startswith("decade") else 1) / YEARS
    elif is_alone and (percent := _PERCENT.search(sentence)):
        amount = int(percent[1]) / 100
    return min(max(amount, AMOUNT_RANGE[0]), AMOUNT_RANGE[1]) * (-1 if span.action == REMOVE else 1)
