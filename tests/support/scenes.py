import cv2
import numpy as np
from PIL import Image, ImageDraw


def scene(size, *placed):
    """Faces on a mottled wall. Each is (pixels, side, left, top)."""
    wall = Image.fromarray(np.random.default_rng(0).integers(100, 150, (6, 8, 3), np.uint8)).resize(size, Image.BICUBIC)
    for pixels, side, left, top in placed:
        wall.paste(Image.fromarray(pixels).resize((side, side), Image.LANCZOS), (left, top))
    return np.array(wall)


def grown(where, pixels):
    change = cv2.dilate if pixels > 0 else cv2.erode
    return change(where.astype(np.uint8), np.ones((2 * abs(pixels) + 1,) * 2)) > 0


def changed_centre(before, after):
    """The (x, y) of the middle of what plainly changed."""
    rows, columns = np.nonzero(np.abs(after.astype(int) - before).max(2) > 0.12 * before.max())
    assert len(rows) > 10
    return np.array([np.median(columns), np.median(rows)])


def drawn_apple(size=448):
    """Red and shaded, with a dimple, a stalk and a leaf."""
    y, x = np.mgrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j]
    y = y - 0.12
    radius = np.hypot(x * (1 + 0.15 * y), y * 1.05) + 0.16 * np.exp(-((x / 0.16) ** 2)) * np.abs(y) * (
        1 - 0.5 * np.sign(y)
    )
    light = 0.95 - 0.5 * np.hypot(x + 0.25, y + 0.3) + 0.9 * np.exp(-((x + 0.3) ** 2 + (y + 0.35) ** 2) / 0.01)
    skin = np.dstack([235 * light, 45 * light**3, 40 * light**3])
    image = Image.fromarray(np.where((radius < 0.7)[..., None], skin, 235).clip(0, 255).astype(np.uint8))
    draw = ImageDraw.Draw(image)
    draw.line([0.5 * size, 0.31 * size, 0.52 * size, 0.12 * size], "#53351b", size // 40)
    draw.ellipse([0.52 * size, 0.12 * size, 0.74 * size, 0.21 * size], "#3f8f2f")
    return image
