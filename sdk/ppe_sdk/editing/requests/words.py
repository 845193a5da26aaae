"""Cutting a text into words, and finding each in the tagger's lexicon, however it was typed."""

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from string import ascii_lowercase

import regex

# The entries that stand for a word that is not known, a hex code, and the name of one of the user's own edits.
UNKNOWN, HEX, OWN_NAME = "<unknown>", "<hex>", "<name>"
# A number is known by the greatest of these that it reaches: as an age, each is another case.
NUMBERS = (0, 1, 5, 13, 26, 55, 101)
# Where a text has two ages, what matters is which is the higher.
LOWER, HIGHER = "<lower>", "<higher>"
STAND_INS = (UNKNOWN, HEX, OWN_NAME, LOWER, HIGHER, *map(str, NUMBERS))

# A sign counts where it does not join two words. Emoji are left out.
_TOKEN = regex.compile(r"#\w*|\d{1,9}|[\p{L}\p{M}]+|->|(?<!\w)-|[,.;:!?&+/%(=\\]")
_SAME_AS = {r"['’`]": "", r"[❌🚫⛔✖]": " no ", r"[→➡]|=>|(?<!-)>": " -> ", r"[–—]": " , ", r"([,.!?])\1+": r"\1"}
_UNIT = regex.compile(r"%|per|(?:years?|yrs?)\b(?! old$)")
_PREFIXES, _SUFFIXES = ("un", "de", "non", "anti"), ("less", "free")
# How likely each slip is, beside a stray letter.
SWAPPED, LEFT_OUT, DOUBLED, REPLACED = 10, 4, 10, 0.5
LEAST_MENDED, LEAST_ALIKE, LONGEST_WORD = 3, 0.8, 24


@dataclass(frozen=True)
class Word:
    # As it was meant, and its entry in the lexicon.
    text: str
    entry: str
    # Whether it was typed in another way.
    is_mended: bool = False


def split_words(text: str) -> list[str]:
    for pattern, replacement in _SAME_AS.items():
        text = regex.sub(pattern, replacement, text)
    return _TOKEN.findall(text)


def with_ages_compared(words: Sequence[Word]) -> list[Word]:
    texts = [word.text for word in words]
    ages = {
        int(text): place
        for place, text in enumerate(texts)
        if text.isdecimal() and 5 <= int(text) <= 100 and not _UNIT.match(" ".join(texts[place + 1 : place + 3]))
    }
    entries = {ages[min(ages)]: LOWER, ages[max(ages)]: HIGHER} if len(ages) == 2 else {}
    return [replace(word, entry=entries.get(place, word.entry)) for place, word in enumerate(words)]


class Lexicon:
    """`counts` says how often training saw each word. A typo is mended only to a word that it saw."""

    def __init__(self, entries: Sequence[str], counts: Sequence[int]) -> None:
        self.rows = {entry: row for row, entry in enumerate(entries)}
        self._counts = {entry: count for entry, count in zip(entries, counts, strict=True) if count and entry.isalpha()}
        self._by_initial: dict[str, list[str]] = {}
        for entry in self._counts:
            self._by_initial.setdefault(entry[0], []).append(entry)

    def look_up(self, typed: str) -> list[Word]:
        """Two words, if a space was left out."""
        if typed.startswith("#"):
            return [Word(typed, HEX)]
        if typed.isdecimal():
            return [Word(typed, str(max(number for number in NUMBERS if number <= int(typed))))]
        if typed in self.rows:
            return [Word(typed, typed)]
        if meant := self._mended(regex.sub(r"(.)\1\1+", r"\1\1", typed)):
            return [Word(word, word, True) for word in meant]
        return [Word(typed, single if (single := typed.removesuffix("s")) in self.rows else UNKNOWN)]

    def _mended(self, typed: str) -> Sequence[str]:
        if not LEAST_MENDED <= len(typed) <= LONGEST_WORD:
            return ()
        halves = [(typed[:cut], typed[cut:]) for cut in range(1, len(typed))]
        halves = [pair for pair in halves if all(word in self._counts for word in pair)]
        # "Unsmiling" is no slip for "smiling".
        if negated := [pair for pair in halves if pair[0] in _PREFIXES or pair[1] in _SUFFIXES]:
            return negated[0]
        chances = {word: odds * self._counts[word] for word, odds in _one_slip_from(typed) if word in self._counts}
        if typed in self._counts or chances:
            return [typed if typed in self._counts else max(chances, key=chances.__getitem__)]
        if whole := [pair for pair in halves if min(map(len, pair)) > 1 and max(map(len, pair)) > 3]:
            return max(whole, key=lambda pair: min(self._counts[word] for word in pair))
        return difflib.get_close_matches(typed, self._by_initial.get(typed[0], ()), 1, LEAST_ALIKE)


def _one_slip_from(typed: str) -> Iterator[tuple[str, float]]:
    """What may have been meant, with the odds of that slip. The likelier slips come last."""
    cuts = [(typed[:cut], typed[cut:]) for cut in range(len(typed) + 1)]
    yield from ((start + letter + rest[1:], REPLACED) for start, rest in cuts[1:-1] for letter in ascii_lowercase)
    yield from ((start + rest[1:], DOUBLED if rest[0] in start[-1:] + rest[1:2] else 1) for start, rest in cuts[:-1])
    yield from ((start + letter + rest, LEFT_OUT) for start, rest in cuts for letter in ascii_lowercase)
    yield from ((start + rest[1] + rest[0] + rest[2:], SWAPPED) for start, rest in cuts[:-2])
