import numpy as np
from PIL import Image


def scene(size, *placed):
    """Faces on a mottled wall. Each is (pixels, side, left, top)."""
    wall = Image.fromarray(np.random.default_rng(0).integers(100, 150, (6, 8, 3), np.uint8)).resize(size, Image.BICUBIC)
    for pixels, side, left, top in placed:
        wall.paste(Image.fromarray(pixels).resize((side, side), Image.LANCZOS), (left, top))
    return np.array(wall)


def changed_centre(before, after):
    """The (x, y) of the middle of what plainly changed."""
    rows, columns = np.nonzero(np.abs(after.astype(int) - before).max(2) > 0.12 * before.max())
    assert len(rows) > 10
    return np.array([np.median(columns), np.median(rows)])
