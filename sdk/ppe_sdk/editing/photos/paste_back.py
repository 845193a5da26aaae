"""Applying a layer to the photo at the photo's own size. Only the pixels under its mask are read or written."""

from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from ppe_sdk.editing.photos.alignment import FaceFrame

TILE = 512
# The pixels that cubic interpolation reads past a shift.
INTERPOLATION_MARGIN = 3


@dataclass(frozen=True, eq=False)
class Layer:
    """In the aligned frame: result = kept × (photo at place + shift) + added. Each is float32, at a size of its own."""

    # [S,S,2] as shares of the side; [S,S] from 0 to 1; and [S,S,3] in 8-bit levels.
    shift: np.ndarray
    kept: np.ndarray
    added: np.ndarray
    # [S,S]: 0 where there is no change at all.
    mask: np.ndarray


def paste(layer: Layer, frame: FaceFrame, pixels: np.ndarray) -> None:
    """In place."""
    rows, columns = frame.bounds(pixels.shape)
    across = frame.across
    shift = cv2.transform(layer.shift, np.array([[across.real, -across.imag], [across.imag, across.real]]))
    fields = np.dstack([shift, 1 - layer.kept, layer.mask])
    margin = int(np.abs(shift).max()) + INTERPOLATION_MARGIN
    finished = []  # Written last, since a tile reads past its own edge.
    for top, left in product(range(rows.start, rows.stop, TILE), range(columns.start, columns.stop, TILE)):
        tile = pixels[top : min(top + TILE, rows.stop), left : min(left + TILE, columns.stop)]
        placed = _placed(fields, frame, top, left, tile.shape)
        x, y, width, height = cv2.boundingRect((placed[..., 3] > 0).astype(np.uint8))
        if width == 0:
            continue
        masked = np.s_[y : y + height, x : x + width]
        tile_shift, replaced, mask = np.split(placed[masked], [2, 3], axis=2)
        moved = _shifted(pixels, top + y, left + x, tile_shift, margin)
        values = moved * (1 - replaced) + _placed(layer.added, frame, top + y, left + x, mask.shape)
        finished.append((tile[masked], (values + 0.5).clip(0, 255).astype(np.uint8), mask > 0))
    for tile, values, where in finished:
        np.copyto(tile, values, where=where)


def _shifted(pixels: np.ndarray, top: int, left: int, shift: np.ndarray, margin: int) -> np.ndarray:
    """The photo's pixels from this corner on, each read from its own place plus `shift`."""
    height, width = shift.shape[:2]
    above, before = min(margin, top), min(margin, left)
    around = pixels[top - above : top + height + margin, left - before : left + width + margin]
    places = shift + np.array([before, above], np.float32)
    return cv2.remap(around, places, None, cv2.INTER_CUBIC | cv2.WARP_RELATIVE_MAP, None, cv2.BORDER_REPLICATE)


def _placed(field: np.ndarray, frame: FaceFrame, top: int, left: int, shape: tuple[int, ...]) -> np.ndarray:
    """A field of the aligned frame, sampled at these pixels of the photo. It is 0 outside the frame."""
    matrix = frame.matrix(len(field))
    matrix[:, 2] -= (left, top)
    return cv2.warpAffine(field, matrix, shape[1::-1], flags=cv2.INTER_LINEAR)
