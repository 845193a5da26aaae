"""The tokenizers of CLIP and of SigLIP 2, without torch."""

import html
import json
import reprlib
import string
from collections.abc import Sequence
from typing import Any

import ftfy
import numpy as np
import regex
import tokenizers
from tokenizers import models, pre_tokenizers

from ppe_sdk.bundle.layout import TOKENIZER
from ppe_sdk.bundle.manifest import SIGLIP, ClipInfo
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.errors import InputError
from ppe_sdk.pacing import pause

MAX_CHARACTERS = 10_000
# CLIP splits off English contractions, runs of letters, single digits, and runs of anything else but space.
WORDS = regex.compile(r"(?i)'(?:s|t|re|ve|m|ll|d)|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+")
END_OF_WORD = "</w>"
# Its vocabulary spells each byte as one visible character: itself, or else the next from 256 on.
_INVISIBLE = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
_BYTE_SPELLINGS = {byte: 256 + place for place, byte in enumerate(_INVISIBLE) if byte != ord(" ")}
# SigLIP reads no ASCII punctuation, and spells a space so.
_NO_PUNCTUATION, _SPACE = str.maketrans("_", " ", string.punctuation.replace("_", "")), "▁"


def clean_text(text: str, truncate: bool = False) -> str:
    """The text as CLIP reads it: repaired, unescaped, in lower case and with single spaces."""
    if not isinstance(text, str):
        raise InputError(f"a text must be a string, not {type(text).__name__}")
    if len(text) > MAX_CHARACTERS:
        if not truncate:
            raise InputError(f"the text has {len(text):,} characters, far more than the tokens that the model reads")
        text = " ".join(text.split(maxsplit=MAX_CHARACTERS))[:MAX_CHARACTERS]
    pause()
    cleaned = " ".join(html.unescape(html.unescape(ftfy.fix_text(text))).split()).lower()
    if not cleaned:
        raise InputError("the text is empty")
    return cleaned


class Tokenizer:
    """Only the merging is left to `tokenizers`. The rest of its interface, and its files, differ between the release
    that `transformers` needs and the newest one."""

    def __init__(self, stored: bytes, clip: ClipInfo) -> None:
        model = json.loads(stored)["model"]
        vocabulary, merges = model["vocab"], list(map(tuple, model["merges"]))
        self._is_siglip, self._context_length = clip.family == SIGLIP, clip.context_length
        settings: dict[str, Any] = {"end_of_word_suffix": END_OF_WORD}
        if self._is_siglip:
            settings = {"byte_fallback": True, "unk_token": "<unk>"}
            self._start, self._end = [], vocabulary["<eos>"]
        else:
            self._start, self._end = [vocabulary["<start_of_text>"]], vocabulary["<end_of_text>"]
        merger: Any = tokenizers.Tokenizer(models.BPE(vocabulary, merges, **settings))
        merger.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
        self._merger = merger.compile() if hasattr(merger, "compile") else merger

    @classmethod
    def of(cls, bundle: Bundle) -> "Tokenizer":
        return cls(bundle.file(TOKENIZER).read_bytes(), bundle.manifest.clip)

    def encode(self, text: str, truncate: bool = False) -> list[int]:
        """Token ids with the start and end marks. A mark spelled out in the text is read as plain text."""
        cleaned = clean_text(text, truncate)
        if self._is_siglip:
            words = _SPACE.join(cleaned.translate(_NO_PUNCTUATION).split())
        else:
            words = " ".join(WORDS.findall(cleaned)).encode().decode("latin-1").translate(_BYTE_SPELLINGS)
        tokens = self._start + self._merger.encode(words).ids
        if len(tokens) >= self._context_length and not truncate:
            raise InputError(
                f"the text {reprlib.repr(text)} has {len(tokens) + 1} tokens, "
                f"and the model reads at most {self._context_length}"
            )
        return [*tokens[: self._context_length - 1], self._end]

    def padded_length(self, length: int) -> int:
        """SigLIP attends to the padding too, so it needs all of it."""
        return self._context_length if self._is_siglip else length

    def padded(self, encoded: Sequence[list[int]]) -> np.ndarray:
        """int32 [N,T], as the text tower takes them."""
        rows = np.zeros((len(encoded), self.padded_length(max(map(len, encoded)))), np.int32)
        for row, tokens in zip(rows, encoded, strict=True):
            row[: len(tokens)] = tokens
        return rows
