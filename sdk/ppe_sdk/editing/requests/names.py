"""Telling whether two texts name one edit."""

import re

from ppe_sdk.clip.tokenizer import clean_text

# Words that name one thing, for finding a trained edit. The names of stored directions' files depend on them.
_SYNONYMS = {
    "gray": "grey",
    "blonde": "blond",
    "moustache": "mustache",
    "fringe": "bangs",
    "eyeglasses": "glasses",
    "spectacles": "glasses",
    "smile": "smiling",
    "make-up": "makeup",
    "bearded": "beard",
    "wrinkled": "wrinkles",
    "ginger": "red",
    "brows": "eyebrows",
    "tanned": "tan",
}


def canonical_name(text: str) -> str:
    """The same for texts that differ only in case, spacing, spelling or a leading "with" or "a"."""
    words = re.sub(r"^(?:(?:with|wearing|wear|an?) )+(?=\S)", "", clean_text(text).replace("_", " ").strip()).split()
    return "".join(_SYNONYMS.get(word, word) for word in words)
