"""Where a picture holds writing, as the spotter sees it."""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np
from PIL import Image

MAX_TILES = 8
# Writing is a patch of likely cells, one of which is sure.
LIKELY_PROBABILITY, SURE_PROBABILITY = 0.5, 0.9


@dataclass(frozen=True, eq=False)
class Writing:
    grid: np.ndarray = field(repr=False)
    """float32 [rows, columns] over the whole picture: how likely each cell is to hold writing."""

    @property
    def amount(self) -> float:
        """The share of the picture's cells that hold writing."""
        return float(self._cells.mean())

    @property
    def score(self) -> float:
        """How likely the likeliest cell is: the figure to rank pictures by."""
        return float(self.grid.max())

    @cached_property
    def boxes(self) -> list[tuple[float, float, float, float]]:
        """(left, top, right, bottom) as shares of the width and height, largest first."""
        rows, columns = self.grid.shape
        found = cv2.connectedComponentsWithStats(self._cells.astype(np.uint8))[2][1:].tolist()
        found.sort(key=lambda stats: -stats[cv2.CC_STAT_AREA])
        return [(x / columns, y / rows, (x + width) / columns, (y + height) / rows) for x, y, width, height, _ in found]

    @cached_property
    def _cells(self) -> np.ndarray:
        patches = cv2.connectedComponents((self.grid > LIKELY_PROBABILITY).astype(np.uint8))[1]
        return np.isin(patches, patches[self.grid > SURE_PROBABILITY])

    def __repr__(self) -> str:
        return f"Writing(amount={self.amount:.3f}, score={self.score:.3f}, boxes={len(self.boxes)})"


def resize_to_tiles(image: Image.Image, size: int) -> np.ndarray:
    """The whole picture, squeezed a little into a row or a column of squares."""
    width, height = image.size
    across, down = (int(np.clip(round(ratio), 1, MAX_TILES)) for ratio in (width / height, height / width))
    return np.asarray(image.resize((across * size, down * size), Image.Resampling.BICUBIC))


def split_into_tiles(pixels: np.ndarray, size: int) -> np.ndarray:
    """[down, across, size, size, 3]."""
    return pixels.reshape(len(pixels) // size, size, -1, size, 3).swapaxes(1, 2)
