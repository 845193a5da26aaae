"""Whom a request means, and which of a photo's faces that is."""

import re
from collections.abc import Sequence
from itertools import pairwise

from ppe_sdk.editing.requests.labels import KEEP, PERSON
from ppe_sdk.editing.requests.spans import Span
from ppe_sdk.errors import FaceIndexError, UnclearEditError

# A face narrower than this share of the widest is a bystander's.
BYSTANDER = 0.45
_ONE_AT_A_TIME = "Make an edit for each, and choose them with face"

_PRONOUNS = (
    r"\b(?:he|hes|him|his)\b",
    r"\b(?:she|shes|her)\b",
    r"\b(?:we|us|our|their|(?<=make )them|(?<=give )them)\b",
)
_PEOPLE = r"(?:people|persons?|faces?|us|them|we|they|one)"
_EVERYONE = re.compile(
    rf"every(?:one|body)s?|(?:{_PEOPLE} )?(?:all|both|each|every)(?: one| two| three| four)?(?: of)?(?: the| our)?"
    rf"(?: {_PEOPLE})?|the (?:whole|entire) (?:group|family|team)|the (?:two|three|four) of (?:us|them)"
)
_PLACES = {"first": 0, "1 st": 0, "second": 1, "2 nd": 1, "third": 2, "3 rd": 2, "fourth": 3, "4 th": 3, "fifth": 4}
_SIDE = re.compile(r"\b(?:(left|right)(?:most)?|middle|cent(?:re|er))\b")
# With these a place is told from somebody else, from the sitter's own side or within a row, or holds several people.
_NOT_ONE_PLACE = re.compile(
    r"\b(?:(?:left|right) of|next|beside|between|(?:my|his|her|our|their) (?:left|right)|top|bottom|row|back|front"
    r"|and|but|except|not|two|three|both|all|every\w*|people|men|women"
    r"|(?:guy|girl|boy|kid|face|one)s (?:on|in|to|at))\b"
)


def person_of(spans: Sequence[Span], sentence: str) -> str:
    """The words that say it, or none if the request leaves it open."""
    named = [span for span in spans if span.concept == PERSON and span.action != KEEP]
    spared = [span for span in spans if span.concept == PERSON and span.action == KEEP]
    pronouns = [found[0] for pattern in _PRONOUNS if (found := re.search(pattern, sentence))]
    words = sentence.split()
    apart = any(words[first.end : second.start] not in ([], ["and"], [","]) for first, second in pairwise(named))
    if apart or (not named and len(pronouns) > 1 and re.search(r"\band (?:give |make )?(?:him|her)\b", sentence)):
        raise UnclearEditError(f"it names several people. {_ONE_AT_A_TIME}")
    if not named:
        return f"not {spared[0].text}" if spared else next(iter(pronouns), "")
    person = " and ".join(span.text for span in named)
    return f"{person} but {spared[0].text}" if spared and _EVERYONE.fullmatch(person) else person


def one_person(people: Sequence[str]) -> str:
    """Of texts that are stacked. A pronoun gives way to words that say more."""
    named = list(dict.fromkeys(person for person in people if person and not is_pronoun(person)))
    if len(named) > 1:
        raise UnclearEditError(f"the texts name both {named[0]!r} and {named[1]!r}. {_ONE_AT_A_TIME}")
    return named[0] if named else next(filter(None, people), "")


def is_pronoun(person: str) -> bool:
    return person == "them" or any(re.fullmatch(pattern, person) for pattern in _PRONOUNS)


def faces_meant(person: str, widths: Sequence[float]) -> list[int]:
    """Their numbers, given the widths of a photo's faces from left to right."""
    numbers = [number for number, width in enumerate(widths) if width >= BYSTANDER * max(widths)]
    if _EVERYONE.fullmatch(person):
        return numbers
    if len(numbers) == 1 and (len(widths) == 1 or not re.search(r"\b(?:back\w*|behind|not|but)\b", person)):
        return numbers
    if len(sides := list(_SIDE.finditer(person))) == 1 and not _NOT_ONE_PLACE.search(person):
        place = next((place for word, place in _PLACES.items() if re.search(rf"\b{word}\b", person)), 0)
        if place >= len(numbers):
            raise FaceIndexError(f"nobody is {person!r}: the picture shows {len(numbers)} people")
        if side := sides[0][1]:
            return [numbers[place if side == "left" else -1 - place]]
        if len(numbers) % 2:
            return [numbers[len(numbers) // 2]]
    raise UnclearEditError(
        f"the picture has {len(widths)} faces, and {person!r} does not say which by its place. "
        f'Give face, from 0 on the left to {len(widths) - 1}, or say "the person on the left"'
    )
