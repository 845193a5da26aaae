"""Reading a request, or saying why it cannot be read.

CLIP matches pictures to captions. It takes "no glasses" for glasses, and anything at all for some change. So a tagger
marks the words that name a look, with what is to become of it, and a text that it is unsure of is refused.
"""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress

from ppe_sdk.clip.tokenizer import clean_text
from ppe_sdk.editing.colours.requests import read_colour_request
from ppe_sdk.editing.requests.clauses import clauses_of, kept_of, rivals_among
from ppe_sdk.editing.requests.labels import FOREIGN, KEEP, NAMED, OTHER, UNCLEAR
from ppe_sdk.editing.requests.names import canonical_name
from ppe_sdk.editing.requests.offers import nearest_edits
from ppe_sdk.editing.requests.people import person_of
from ppe_sdk.editing.requests.request import Clause, Request
from ppe_sdk.editing.requests.spans import Span, is_in_doubt, spans_of
from ppe_sdk.editing.requests.tagger import Tagger, Tags, shipped_tagger
from ppe_sdk.editing.requests.words import OWN_NAME, UNKNOWN, Lexicon, Word, split_words, with_ages_compared
from ppe_sdk.errors import InputError, UnclearEditError

MOST_WORDS, LONGEST_NAME = 75, 8
SHOWN_CHARACTERS = 80
_SHIPPED = {canonical_name(name): name for name in NAMED.values()}
_OF_A_SENTENCE = re.compile(
    r"[,;]|\b(?:make|give|add|turn|change|dye|put|her|him|his|me|my|them|please|but|plus|(?<!salt )and"
    r"|bit|little|slightly|very|much|more|less|fewer|no|not|don'?t|without|remove|erase|lose|rid|off|keep)\b"
)


def read_request(text: str, own_names: Collection[str] = (), tagger: Tagger | None = None) -> Request:
    """`own_names` are the texts of the user's own edits. Raises `UnclearEditError` sooner than guess."""
    text, names = clean_text(text), {canonical_name(name): name for name in own_names}
    for pieces in ([text], re.split(r",? and |, ", text)):
        if all(named := [_named(piece, names) for piece in pieces]) and not rivals_among(named):
            return Request(tuple(map(Clause, dict.fromkeys(named))))
    if len(typed := split_words(text)) > MOST_WORDS:
        raise InputError(f"the text has {len(typed)} words, and at most {MOST_WORDS} are read")
    tagger = tagger or shipped_tagger()
    # An edit that the user trained again is known by all its wordings, and not only by its name.
    names = {key: name for key, name in names.items() if key not in _SHIPPED and not read_colour_request(name)}
    words = with_ages_compared(_looked_up(typed, names, tagger.lexicon)) or [Word(text, UNKNOWN)]
    tags = tagger.tag(words)
    try:
        return _request(words, tags)
    except UnclearEditError as error:
        shown = text if len(text) <= SHOWN_CHARACTERS else f"{text[:SHOWN_CHARACTERS]}…"
        offers = ", ".join(map(repr, nearest_edits(shown, tags, own_names)))
        raise UnclearEditError(
            f"cannot tell what to do with {shown!r}: {error}. The nearest edits are {offers}. "
            "To have a text taken as it is, ask for an instant edit"
        ) from None


def read_as_given(text: str) -> Request:
    """Never refuses. A description is one attribute, word for word. A sentence is read if it can be."""
    if _OF_A_SENTENCE.search(text := clean_text(text)):
        with suppress(InputError):
            return read_request(text)
    return Request((Clause(text),))


def _named(text: str, own_names: dict[str, str]) -> str:
    """The attribute, if the text is no more than its name. Such a text needs no reading."""
    if not text.strip():
        return ""
    colour, key = read_colour_request(text), canonical_name(text)
    return own_names.get(key) or (colour.text if colour else _SHIPPED.get(key, ""))


def _looked_up(typed: Sequence[str], names: dict[str, str], lexicon: Lexicon) -> list[Word]:
    words: list[Word] = []
    start = 0
    while start < len(typed):
        is_candidate = names and typed[start] not in ("with", "wearing", "wear", "a", "an")
        ends = range(min(start + LONGEST_NAME, len(typed)), start, -1) if is_candidate else ()
        found = ((end, name) for end in ends if (name := names.get(canonical_name(" ".join(typed[start:end])))))
        end, name = next(found, (start + 1, None))
        words += [Word(name, OWN_NAME)] if name else lexicon.look_up(typed[start])
        start = end
    return words


def _request(words: Sequence[Word], tags: Tags) -> Request:
    spans = spans_of(words, tags)
    _check_is_about_the_face(words, spans)
    sentence = " ".join(word.text for word in words)
    if is_in_doubt(spans, tags):
        raise UnclearEditError("it could be meant in more than one way")
    if not (clauses := clauses_of(spans, sentence)):
        raise UnclearEditError("it asks for no change to a face")
    changed = {clause.attribute for clause in clauses}
    kept = dict.fromkeys(name for name in kept_of(spans) if name not in changed)
    return Request(tuple(clauses), tuple(kept), person_of(spans, sentence))


def _check_is_about_the_face(words: Sequence[Word], spans: Sequence[Span]) -> None:
    refused = {span.concept: span.text for span in reversed(spans) if span.action != KEEP}
    if FOREIGN in refused:
        raise UnclearEditError("only English is read")
    if unknown := next((word.text for word in words if word.entry == UNKNOWN), None):
        raise UnclearEditError(f"{unknown[:SHOWN_CHARACTERS]!r} is not a word that is known, and only English is read")
    if OTHER in refused:
        raise UnclearEditError(f"{refused[OTHER][:SHOWN_CHARACTERS]!r} is not about a person's face or hair")
    if UNCLEAR in refused:
        raise UnclearEditError("it does not say what should change, or how")
