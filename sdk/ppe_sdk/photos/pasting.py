"""Applying a change to the photo at the photo's own size. Only the pixels under its mask are read or written."""

import cv2
import numpy as np

from ppe_sdk.photos.alignment import Frame
from ppe_sdk.photos.carry import Change

TILE = 512


def paste(change: Change, frame: Frame, pixels: np.ndarray) -> None:
    """In place."""
    rows, columns = frame.bounds(pixels.shape)
    across = frame.across
    shift = cv2.transform(change.shift, np.array([[across.real, -across.imag], [across.imag, across.real]]))
    fields = np.dstack([shift, 1 - change.kept, change.mask])
    reach = int(np.abs(shift).max()) + 3
    finished = []  # Written last, since a tile reads past its own edge.
    for top in range(rows.start, rows.stop, TILE):
        for left in range(columns.start, columns.stop, TILE):
            tile = pixels[top : min(top + TILE, rows.stop), left : min(left + TILE, columns.stop)]
            placed = _placed(fields, frame, top, left, tile.shape)
            x, y, width, height = cv2.boundingRect((placed[..., 3] > 0).astype(np.uint8))
            if width == 0:
                continue
            tile, placed = tile[y : y + height, x : x + width], placed[y : y + height, x : x + width]
            y, x = top + y, left + x
            above, before = min(reach, y), min(reach, x)
            around = pixels[y - above : y + height + reach, x - before : x + width + reach]
            places = placed[..., :2] + np.array([before, above], np.float32)
            moved = cv2.remap(around, places, None, cv2.INTER_CUBIC | cv2.WARP_RELATIVE_MAP, None, cv2.BORDER_REPLICATE)
            values = moved * (1 - placed[..., 2:3]) + _placed(change.added, frame, y, x, tile.shape)
            finished.append((tile, (values + 0.5).clip(0, 255).astype(np.uint8), placed[..., 3:] > 0))
    for tile, values, where in finished:
        np.copyto(tile, values, where=where)


def _placed(field: np.ndarray, frame: Frame, top: int, left: int, shape: tuple[int, ...]) -> np.ndarray:
    """A field of the aligned frame, sampled at these pixels of the photo. It is 0 outside the frame."""
    matrix = frame.matrix(len(field))
    matrix[:, 2] -= (left, top)
    return cv2.warpAffine(field, matrix, shape[1::-1], flags=cv2.INTER_LINEAR)
