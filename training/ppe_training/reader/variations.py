"""Endless new requests from the written ones: with other things in them, listed, joined, padded and mistyped."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

from PIL import ImageColor

from ppe_sdk.editing.colours.palette import colour_names, read_colour
from ppe_sdk.editing.requests.labels import ADD, COLOURS, FOREIGN, KEEP, LOOK, OTHER, PART, PERSON, UNCLEAR
from ppe_sdk.editing.requests.words import OWN_NAME, split_words
from ppe_training.reader.examples import Example, Piece, bare_words
from ppe_training.reader.phrases import Phrases
from ppe_training.reader.typos import mistyped

# The chance of each kind of variation.
FRAMED, STRAY, SWAPPED, LISTED, JOINED = 0.24, 0.05, 0.45, 0.12, 0.24
NAMED_PERSON, PADDED, TERSE, MISTYPED = 0.05, 0.08, 0.15, 0.14
ARTICLES = ("the", "my", "her", "his", "a", "an", "some", "those", "that", "these", "their")
OWNERS = ("the", "my", "her", "his")
_PART_NOUNS = {"hair", "eyes", "eye", "lips", "lip", "lipstick", "brows", "eyebrows", "beard"}


class Variations:
    """`strays` are words that have nothing to do with faces, or seldom. No text among the `barred` is drawn."""

    def __init__(
        self, examples: Sequence[Example], phrases: Phrases, strays: Sequence[str], barred: Sequence[str] = ()
    ) -> None:
        self._barred = {" ".join(split_words(text.lower())) for text in barred}
        self._examples, self._phrases, self._strays = examples, phrases, strays
        self._readable = [example for example in examples if not _concepts(example) & {UNCLEAR, FOREIGN}]
        self._short = [example for example in self._readable if len(example) < 9 and PERSON not in _concepts(example)]
        self._people = [piece for example in examples for piece in example if piece.concept == PERSON]
        self._kind_of = {(one.words, one.concept): kind for kind, members in phrases.kinds.items() for one in members}

    def draw(self, random: Random) -> Example:
        example = self._any(random)
        while " ".join(piece.text for piece in example) in self._barred:
            example = self._any(random)
        return example

    def _any(self, random: Random) -> Example:
        if random.random() < STRAY:
            return self._stray(random)
        example = self._clause(self._examples, random)
        if not _concepts(example) & {UNCLEAR, FOREIGN}:
            if random.random() < NAMED_PERSON:
                example = self._with_person(example, random)
            while random.random() < JOINED and len(example) < 16:
                example = self._joined(example, self._clause(self._short, random), random)
        if random.random() < PADDED:
            example = random.choice(self._phrases.lists["openings"]) + example
        if random.random() < PADDED:
            example += random.choice(self._phrases.lists["endings"])
        return mistyped(example, random) if random.random() < MISTYPED else example

    def _clause(self, examples: Sequence[Example], random: Random) -> Example:
        example = self._phrases.framed(random) if random.random() < FRAMED else random.choice(examples)
        owner, is_terse, pieces = random.choice((*OWNERS, None, None)), random.random() < TERSE, []
        for place, piece in enumerate(example):
            following = example[place + 1] if place + 1 < len(example) else None
            if not piece.concept and piece.text in ARTICLES and following and self._kind(following) == "things":
                # In a longer text, "the beard" and "a beard" can mean opposite things.
                if not is_terse or sum(bool(other.concept) for other in example) > 1:
                    pieces.append(Piece((owner,)) if owner and piece.text in ("the", "my", "his") else piece)
            else:
                pieces += self._varied(piece, example, random)
        return tuple(pieces)

    def _kind(self, piece: Piece) -> str | None:
        return self._kind_of.get((piece.words, piece.concept))

    def _varied(self, piece: Piece, example: Example, random: Random) -> Example:
        """Another of its kind, or a list of them."""
        bare = {other.text for other in example if not other.concept}
        if piece.concept in COLOURS and bare & _PART_NOUNS and read_colour(piece.text, COLOURS[piece.concept]):
            return (replace(piece, words=self._colour(piece, random)),) if random.random() < SWAPPED else (piece,)
        if not (kind := self._kind(piece)) or piece.words[-1] in bare:
            return (piece,)

        def another() -> Piece:
            member = Piece((OWN_NAME,), LOOK) if random.random() < 0.03 else random.choice(self._phrases.kinds[kind])
            return replace(member, action=piece.action, amount=piece.amount)

        first = another() if random.random() < SWAPPED else piece
        if random.random() > LISTED or kind not in ("things", "flaws", "adjectives", "parts") or len(example) < 2:
            return (first,)
        has_article = kind != "adjectives" and bool(bare & set(OWNERS)) and random.random() < 0.4
        article = bare_words(next((word for word in OWNERS if word in bare), "") if has_article else "")
        middle = (*bare_words(","), *article, another()) if random.random() < 0.3 else ()
        return (
            first,
            *middle,
            *bare_words(random.choice(("and", "and", "and", "and", "&", "/", "+"))),
            *article,
            another(),
        )

    def _colour(self, piece: Piece, random: Random) -> tuple[str, ...]:
        names = colour_names(COLOURS[piece.concept])
        name = random.choices([random.choice(names), "#abcdef", random.choice(list(ImageColor.colormap))], (16, 2, 1))[
            0
        ]
        shade = random.choice(self._phrases.lists["shades"])[0].text if random.random() < 0.25 else ""
        return tuple(
            split_words(f"{'' if name[0] == '#' else shade} {random.choice((name, name.replace('blond', 'blonde')))}")
        )

    def _with_person(self, example: Example, random: Random) -> Example:
        person = replace(random.choice(self._people), action=ADD)
        if PERSON in _concepts(example):
            return tuple(replace(person, action=old.action) if old.concept == PERSON else old for old in example)
        if places := [place for place, piece in enumerate(example) if piece.text in ("him", "me", "he", "she", "his")]:
            return (*example[: places[0]], person, *example[places[0] + 1 :])
        return random.choice(
            [(*example, *bare_words(random.choice(("for", "on"))), person), (person, *bare_words(":"), *example)]
        )

    def _joined(self, first: Example, second: Example, random: Random) -> Example:
        """Unless the verb of one might be taken to govern the other."""
        last = next((piece for piece in reversed(first) if piece.concept), Piece(()))
        opening = next((piece for piece in second if piece.concept or piece.text not in ARTICLES), Piece(()))
        is_thing = self._kind(opening) in ("things", "flaws") or opening.concept in (LOOK, PART, OTHER)
        if opening.concept and (last.action == KEEP or (is_thing and last.action != ADD)):
            return first
        if opening.concept and opening.action != ADD and first[-1].concept and first[0].concept:
            return first
        return first + random.choice(self._phrases.lists["joins"]) + second

    def _stray(self, random: Random) -> Example:
        """So that a word which training never saw is refused, unless it is like one that names a look."""
        words = tuple(random.choices(self._strays, k=random.choice((1, 1, 1, 2, 2, 3, 4))))
        if random.random() < 0.35:
            return (Piece(words, UNCLEAR),)
        frame = random.choice(self._phrases.lists["other frames"])
        return (Piece(tuple(words[0] if piece.text == "x" else piece.text for piece in frame), OTHER),)


def _concepts(example: Example) -> set[str]:
    return {piece.concept for piece in example}
