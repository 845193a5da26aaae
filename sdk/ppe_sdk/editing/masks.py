"""Masks: the one that limits an edit, the one of what it changed, and their files."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from ppe_sdk.editing.parsing.parts import Part
from ppe_sdk.editing.photos.image_ops import scaled_to
from ppe_sdk.errors import InputError
from ppe_sdk.files import atomic_write, check_apart, check_writable, local_path
from ppe_sdk.images.reading import read_picture

STRIP_ROWS = 256
PART_COLOURS = bytes.fromhex(
    "000000 f2c11d e0a189 2f8f3a ffffff 2458e0 d9252f 6b1f63 2a8296 9ff2ef 8a5220 7de04a d94fd0 8f8fe8"
)


def read_mask(mask: Any, shape: tuple[int, ...] | None = None) -> np.ndarray:
    """uint8 [H,W], from such an array, a boolean one, or a picture. 255 allows the whole change.

    One with no value past the parts' numbers, such as a mask of 0 and 1, allows it wherever it is not 0.
    """
    if not isinstance(mask, np.ndarray) or mask.ndim == 3:
        try:
            mask = np.asarray(read_picture(mask).convert("L"))
        except InputError as error:
            raise InputError(f"the mask cannot be used: {error}") from error
    if mask.ndim != 2 or mask.size == 0 or mask.dtype not in (np.uint8, np.bool_):
        raise InputError(f"a mask is a uint8 or boolean array [H,W], not {mask.dtype} {list(mask.shape)}")
    if shape and mask.shape != shape:
        raise InputError(f"the mask is {mask.shape[1]}×{mask.shape[0]}, and the upright picture {shape[1]}×{shape[0]}")
    return (mask > 0) * np.uint8(255) if mask.max() <= max(Part) else mask


def keep_within(mask: np.ndarray, before: np.ndarray, after: np.ndarray) -> None:
    """Takes `after` back towards `before`, in place. The mask may be that of a larger copy."""
    mask = scaled_to(mask, before.shape[:2])
    for top in range(0, len(mask), STRIP_ROWS):
        rows = slice(top, top + STRIP_ROWS)
        weights = mask[rows] / np.float32(255)
        after[rows] = cv2.blendLinear(after[rows], before[rows], weights, 1 - weights)


def changed_mask(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    return cv2.bitwise_not(cv2.inRange(cv2.absdiff(before, after), np.zeros(3), np.zeros(3)))


def check_mask_path(path: Path, others: Iterable[Path]) -> None:
    """Before any work. `others` are the files that it must not replace."""
    if path.suffix.lower() != ".png":
        raise InputError(f"a mask is written as a PNG, so {path} must end in .png")
    for other in others:
        if local_path(other).resolve() == local_path(path).resolve():
            raise InputError(f"the mask would replace {other}: give it another name")
        check_apart(other, path)
    check_writable(local_path(path))


def write_mask(mask: np.ndarray, path: Path) -> None:
    _write(Image.fromarray(mask), path)


def write_parts(parts: np.ndarray, path: Path) -> None:
    """Each pixel holds its part's number, and shows in a colour of its own."""
    image = Image.fromarray(parts)
    image.putpalette(PART_COLOURS)
    _write(image, path)


def _write(image: Image.Image, path: Path) -> None:
    with atomic_write(local_path(path)) as partial:
        image.save(partial, "PNG")
