"""Requests whose words are marked, in the form that data/requests/README.md gives."""

import re
from dataclasses import dataclass
from pathlib import Path

from ppe_sdk.editing.requests.labels import ADD, BARE, CONCEPTS
from ppe_sdk.editing.requests.words import split_words
from ppe_sdk.errors import InputError

FOLDER = Path(__file__).parents[1] / "data" / "requests"
_MARK = re.compile(r"\[([^][|]+)\|([-+=]?)([a-z ]+)([~!]?)\]")


@dataclass(frozen=True)
class Piece:
    """One marked run of words, or one bare word."""

    words: tuple[str, ...]
    concept: str = BARE
    action: str = ADD
    amount: str = ""

    @property
    def text(self) -> str:
        return " ".join(self.words)


Example = tuple[Piece, ...]


def read_example(line: str) -> Example:
    pieces: list[Piece] = []
    # A possessive's ending belongs to the word before it.
    for place, part in enumerate(re.split(r"(\[[^][]*\])", re.sub(r"(\|[^][]*\])['’]s\b", r"s\1", line.lower()))):
        if place % 2 == 0 and not re.search(r"[][|]", part):
            pieces += bare_words(part)
        elif (mark := _MARK.fullmatch(part)) and mark[3] in CONCEPTS:
            pieces.append(Piece(tuple(split_words(mark[1])), mark[3], mark[2] or ADD, mark[4]))
        else:
            raise InputError(f"{part!r} is not a mark with a known label, in {line!r}")
    return tuple(piece for piece in pieces if piece.words)


def read_examples(folder: Path) -> list[Example]:
    lines = [line for path in sorted(folder.glob("*.txt")) for line in path.read_text("utf-8").splitlines()]
    return [example for line in lines if not line.startswith("//") and (example := read_example(line))]


def bare_words(text: str) -> Example:
    return tuple(Piece((word,)) for word in split_words(text))
