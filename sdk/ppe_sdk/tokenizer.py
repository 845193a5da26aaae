"""CLIP's tokenizer, without torch."""

import html
import reprlib
from pathlib import Path

import ftfy
import tokenizers

from ppe_sdk.bundle import TOKENIZER, Bundle
from ppe_sdk.errors import InputError

MAX_CHARACTERS = 10_000


def clean(text: str) -> str:
    """The text as CLIP reads it: repaired, unescaped, in lower case and with single spaces."""
    if not isinstance(text, str):
        raise InputError(f"a text must be a string, not {type(text).__name__}")
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"the text has {len(text):,} characters, far more than the 77 tokens that CLIP reads")
    cleaned = " ".join(html.unescape(html.unescape(ftfy.fix_text(text))).split()).lower()
    if not cleaned:
        raise InputError("the text is empty")
    return cleaned


class Tokenizer:
    def __init__(self, path: Path, context_length: int) -> None:
        self._pieces = tokenizers.Tokenizer.from_file(path).compile()
        self._start, self._end = (self._pieces.token_to_id(f"<{mark}_of_text>") for mark in ("start", "end"))
        self._context_length = context_length

    @classmethod
    def of(cls, bundle: Bundle) -> "Tokenizer":
        return cls(bundle.file(TOKENIZER), bundle.manifest.clip.context_length)

    def encode(self, text: str) -> list[int]:
        """Token ids between the start and end marks. A mark spelled out in the text is read as plain text."""
        tokens = [self._start, *self._pieces.encode(clean(text)).ids, self._end]
        if len(tokens) > self._context_length:
            raise InputError(
                f"the text {reprlib.repr(text)} has {len(tokens)} tokens, and CLIP reads at most {self._context_length}"
            )
        return tokens  # type: ignore[return-value]
