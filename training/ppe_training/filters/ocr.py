"""Reading a picture with Tesseract."""

import io
import shutil
import subprocess
from difflib import SequenceMatcher

import numpy as np
from PIL import Image

from ppe_sdk.errors import BackendError


def has_tesseract() -> bool:
    return shutil.which("tesseract") is not None


def letters_read(picture: np.ndarray, word: str) -> tuple[str, int]:
    """The string that Tesseract reads which is most like the word, and the longest run of letters that they share."""
    Image.fromarray(picture).save(encoded := io.BytesIO(), "PNG")
    found: list[str] = []
    for layout in ("11", "6"):  # Scattered text, and one block of it.
        done = subprocess.run(
            ["tesseract", "-", "-", "--psm", layout], input=encoded.getvalue(), capture_output=True, check=False
        )
        if done.returncode:
            raise BackendError(f"Tesseract failed: {done.stderr.decode(errors='replace').strip()}")
        found += done.stdout.decode(errors="replace").lower().split()
    shared = {text: SequenceMatcher(None, text, word).find_longest_match().size for text in found}
    return max(shared.items(), key=lambda pair: pair[1], default=("", 0))
