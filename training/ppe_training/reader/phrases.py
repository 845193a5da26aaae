"""The frames, lists and kinds of words in data/requests/phrases.toml."""

import re
import tomllib
from dataclasses import replace
from pathlib import Path
from random import Random

from ppe_sdk.editing.requests.labels import ACTIONS, AMOUNTS
from ppe_sdk.editing.requests.words import split_words
from ppe_training.reader.examples import Example, Piece, bare_words, read_example


class Phrases:
    def __init__(self, path: Path) -> None:
        stored = tomllib.loads(path.read_text("utf-8"))
        # For each kind of words that can stand for one another, its members.
        self.kinds = {
            kind: [Piece(tuple(split_words(one)), concept) for concept, text in members.items() for one in _items(text)]
            for kind, members in stored["kinds"].items()
        }
        self.frames = _items(stored["frames"], "\n")
        self.lists = {name: list(map(read_example, _items(items, "|"))) for name, items in stored["lists"].items()}

    def examples(self) -> list[Example]:
        """Every word in it, for the lexicon."""
        listed = [example for examples in self.lists.values() for example in examples]
        framing = (bare_words(re.sub(r"\{.*?\}|\|.*?\]", " ", frame)) for frame in self.frames)
        return [*listed, *map(tuple, self.kinds.values()), *framing]

    def framed(self, random: Random) -> Example:
        """One of the frames, filled in."""
        frame = re.sub(r"\((.*?)\)", lambda choices: random.choice(choices[1].split("/")), random.choice(self.frames))
        pieces: list[Piece] = []
        for place, part in enumerate(re.split(r"[{}]", frame)):
            if place % 2 == 0:
                pieces += read_example(part)
                continue
            member = random.choice(self.kinds[part.strip("".join([*ACTIONS, *AMOUNTS]))])
            marked = replace(member, action=part[0], amount=part[-1] if part[-1] in AMOUNTS else "")
            pieces += [marked] if part[0] in ACTIONS else bare_words(member.text)
        return tuple(pieces)


def _items(text: str, separator: str = ",") -> list[str]:
    return [item.strip() for item in text.replace("\n", separator).split(separator) if item.strip()]
