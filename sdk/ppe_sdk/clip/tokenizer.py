"""CLIP's tokenizer, without torch."""

import html
import json
import reprlib
from pathlib import Path
from typing import Any

import ftfy
import regex
import tokenizers
from tokenizers import models, pre_tokenizers

from ppe_sdk.bundle.layout import TOKENIZER
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.errors import InputError
from ppe_sdk.pacing import pause

MAX_CHARACTERS = 10_000
# CLIP splits off English contractions, runs of letters, single digits, and runs of anything else but space.
WORDS = regex.compile(r"(?i)'(?:s|t|re|ve|m|ll|d)|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+")
END_OF_WORD = "</w>"
# The vocabulary spells each byte as one visible character: itself, or else the next from 256 on.
_INVISIBLE = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
_BYTE_SPELLINGS = {byte: 256 + place for place, byte in enumerate(_INVISIBLE) if byte != ord(" ")}


def clean_text(text: str) -> str:
    """The text as CLIP reads it: repaired, unescaped, in lower case and with single spaces."""
    if not isinstance(text, str):
        raise InputError(f"a text must be a string, not {type(text).__name__}")
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"the text has {len(text):,} characters, far more than the 77 tokens that CLIP reads")
    pause()
    cleaned = " ".join(html.unescape(html.unescape(ftfy.fix_text(text))).split()).lower()
    if not cleaned:
        raise InputError("the text is empty")
    return cleaned


class Tokenizer:
    """Only the merging is left to `tokenizers`. The rest of its interface, and its files, differ between the release
    that `transformers` needs and the newest one."""

    def __init__(self, path: Path, context_length: int) -> None:
        stored = json.loads(path.read_bytes())["model"]
        vocabulary, merges = stored["vocab"], list(map(tuple, stored["merges"]))
        merger: Any = tokenizers.Tokenizer(models.BPE(vocabulary, merges, end_of_word_suffix=END_OF_WORD))
        merger.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
        self._merger = merger.compile() if hasattr(merger, "compile") else merger
        self._start, self._end = vocabulary["<start_of_text>"], vocabulary["<end_of_text>"]
        self._context_length = context_length

    @classmethod
    def of(cls, bundle: Bundle) -> "Tokenizer":
        return cls(bundle.file(TOKENIZER), bundle.manifest.clip.context_length)

    def encode(self, text: str) -> list[int]:
        """Token ids between the start and end marks. A mark spelled out in the text is read as plain text."""
        words = " ".join(WORDS.findall(clean_text(text))).encode().decode("latin-1").translate(_BYTE_SPELLINGS)
        tokens = [self._start, *self._merger.encode(words).ids, self._end]
        if len(tokens) > self._context_length:
            raise InputError(
                f"the text {reprlib.repr(text)} has {len(tokens)} tokens, and CLIP reads at most {self._context_length}"
            )
        return tokens
