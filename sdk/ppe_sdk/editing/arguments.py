"""The arguments of an edit, checked in the same way by `Editor` and by `Client`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ppe_sdk.editing.photos.face import Face
from ppe_sdk.errors import InputError
from ppe_sdk.images.photo import Encoded, Photo, Picture, is_file_object

# One text or trained direction's file, or several with a strength for each.
Edits = str | Path | Mapping[str, float] | Mapping[Path, float] | Mapping[str | Path, float]
# A picture, an inverted face, or a float latent [rows, width].
Source = Picture | Face

MAX_STRENGTH = 10.0
MAX_STACKED = 32
LEAST_SIZE = 16


def is_picture(source: Any) -> bool:
    if isinstance(source, np.ndarray):
        return source.dtype in (np.uint8, np.uint16) or source.shape[2:] in ((1,), (3,), (4,))
    return isinstance(source, str | Encoded | os.PathLike | Image.Image | Photo) or is_file_object(source)


def check_no_face_choice(face: Any, aligned: bool, landmarks: Any) -> None:
    if face is not None or aligned or landmarks is not None:
        raise InputError("face, aligned and landmarks are for pictures, not for latents or inverted faces")


def check_size(size: Any) -> None:
    if size is not None and not (isinstance(size, Integral) and LEAST_SIZE <= int(size) < 2**31):
        raise InputError(f"size is the longer side of a preview in pixels, from {LEAST_SIZE} up, not {size!r}")


def weighted_edits(edits: Edits, strength: float) -> list[tuple[str | Path, float]]:
    pairs: list = list(edits.items()) if isinstance(edits, Mapping) else [(edits, 1.0)]
    if not 0 < len(pairs) <= MAX_STACKED:
        raise InputError(f"give 1 to {MAX_STACKED} texts for a face, not {len(pairs)}")
    for edit, _ in pairs:
        if not isinstance(edit, str | Path):
            raise InputError(f"an edit is a text, or the Path of a trained direction, not {type(edit).__name__}")
    return [(edit, _strength(_strength(strength) * _strength(amount))) for edit, amount in pairs]


def stack_edits(pairs: Iterable[tuple[str, float]]) -> dict[str, float]:
    """Texts with their strengths, as `edit` takes them. A text that is given twice gets the sum."""
    edits: dict[str, float] = {}
    for text, strength in pairs:
        edits[text] = edits.get(text, 0.0) + strength
    return edits


def batch_rows(sources: Any, edits: Any, strength: Any) -> list[tuple[Any, Edits, float]]:
    """`edits` and `strength` are each one for all sources, or a list of one for each."""
    is_one = isinstance(sources, str | Encoded) or is_file_object(sources) or getattr(sources, "ndim", 3) < 3
    if is_one or not hasattr(sources, "__iter__"):
        found = f"shape {list(sources.shape)}" if hasattr(sources, "shape") else f"one {type(sources).__name__}"
        raise InputError(f"a batch is a list of pictures or faces, or latents of shape [N, rows, width], not {found}")
    sources = list(sources)
    columns = [sources]
    for value, what in ((edits, "edits"), (strength, "strengths")):
        value = value.tolist() if isinstance(value, np.ndarray) else value
        if isinstance(value, str | bytes) or not isinstance(value, Sequence):
            value = [value] * len(sources)
        if len(value) != len(sources):
            raise InputError(
                f"there are {len(sources)} faces but {len(value)} {what}: give one for all, or one for each"
            )
        columns.append(value)
    return list(zip(*columns, strict=True))


def _strength(value: Any) -> float:
    if not isinstance(value, Real) or not -MAX_STRENGTH <= value <= MAX_STRENGTH:  # type: ignore[operator]
        raise InputError(f"a strength must be a number from -{MAX_STRENGTH:g} to {MAX_STRENGTH:g}, not {value!r}")
    return float(value)
