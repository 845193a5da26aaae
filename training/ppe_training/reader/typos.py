"""Slips of the finger."""

from dataclasses import replace
from random import Random

from ppe_training.reader.examples import Example

KEYS, VOWELS = ("qwertyuiop", "asdfghjkl", "zxcvbnm"), "aeiou"
SHORTEST = 4


def mistyped(example: Example, random: Random) -> Example:
    """With a slip in one word, or now and then in more."""
    place = random.choices(range(len(example)), [len(piece.text) ** 2 / len(piece.words) for piece in example])[0]
    words = list(example[place].words)
    which = random.randrange(len(words))
    words[which] = _slip(words[which], random)
    example = (*example[:place], replace(example[place], words=tuple(words)), *example[place + 1 :])
    return mistyped(example, random) if len(example) > 2 and random.random() < 0.2 else example


def _slip(word: str, random: Random) -> str:
    """Two letters are swapped, or one is left out, doubled or replaced."""
    if len(word) < SHORTEST or not word.isalpha():
        return word
    cut = random.randrange(1, len(word) - 1)
    first, second = word[cut], word[cut + 1]
    row = next((row for row in KEYS if first in row), first)
    near = row[max(row.index(first) - 1, 0) :][:3] + VOWELS * (first in VOWELS)
    middle = random.choice([second + first, second, first, 2 * first + second, random.choice(near) + second])
    return word[:cut] + middle + word[cut + 2 :]
