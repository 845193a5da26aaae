"""How a JPEG was compressed. Compressed in the same way again, the blocks that an edit left alone hardly change."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, JpegImagePlugin

# Pillow's numbers for 4:4:4, 4:2:2 and 4:2:0, and the width and height of the blocks that each is coded in.
BLOCK_SIZES = {0: (8, 8), 1: (16, 8), 2: (16, 16)}
UPRIGHT = 1
# For each EXIF orientation: what turns the upright picture back into the stored one, and the stored axes that it flips.
STORED = {
    2: (Image.Transpose.FLIP_LEFT_RIGHT, (0,)),
    3: (Image.Transpose.ROTATE_180, (0, 1)),
    4: (Image.Transpose.FLIP_TOP_BOTTOM, (1,)),
    5: (Image.Transpose.TRANSPOSE, ()),
    6: (Image.Transpose.ROTATE_90, (1,)),
    7: (Image.Transpose.TRANSVERSE, (0, 1)),
    8: (Image.Transpose.ROTATE_270, (0,)),
}
SIDEWAYS = (5, 6, 7, 8)


@dataclass(frozen=True)
class JpegEncoding:
    # The 64 quantisation steps of each channel.
    tables: list[list[int]]
    subsampling: int
    # The EXIF orientation to store it in. It is upright wherever its blocks survive being turned.
    orientation: int

    def __post_init__(self) -> None:
        steps = np.array(self.tables)
        has_tables = steps.shape[1:] == (64,) and steps.dtype.kind == "i" and 0 < steps.min() <= steps.max() < 2**15
        if not (has_tables and self.subsampling in BLOCK_SIZES and self.orientation in (UPRIGHT, *STORED)):
            raise ValueError("its JPEG settings are out of range")

    @classmethod
    def of(cls, image: JpegImagePlugin.JpegImageFile, orientation: int) -> "JpegEncoding":
        """`image` is as it is stored, not yet upright."""
        tables = np.array([image.quantization[table] for *_, table in image.layer[:3]]).clip(1, 2**15 - 1)
        if len(tables) == 3 and np.array_equal(tables[1], tables[2]):
            tables = tables[:2]
        subsampling = max(JpegImagePlugin.get_sampling(image), 0)
        if orientation not in STORED:
            orientation = UPRIGHT
        elif _blocks_survive(image.size, BLOCK_SIZES[subsampling], orientation):
            tables = tables.reshape(-1, 8, 8).swapaxes(1, 2).reshape(-1, 64) if orientation in SIDEWAYS else tables
            orientation = UPRIGHT
        return cls(tables.tolist(), subsampling, orientation)

    def as_stored(self, upright: Image.Image) -> Image.Image:
        return upright if self.orientation == UPRIGHT else upright.transpose(STORED[self.orientation][0])


def _blocks_survive(size: tuple[int, int], block: tuple[int, int], orientation: int) -> bool:
    """Blocks are counted from the top left, so a flipped side must hold a whole number of them."""
    if orientation in SIDEWAYS and block[0] != block[1]:
        return False
    return all(size[axis] % block[axis] == 0 for axis in STORED[orientation][1])
