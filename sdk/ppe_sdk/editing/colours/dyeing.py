"""Giving hair a colour, with the dyer."""

import cv2
import numpy as np

from ppe_sdk.editing.colours.canvas import Canvas
from ppe_sdk.editing.colours.palette import to_rgb
from ppe_sdk.editing.parsing.views import PADDING
from ppe_sdk.editing.photo_engines import DYE_SIZE
from ppe_sdk.editing.photos.image_ops import smoothstep
from ppe_sdk.runtimes.engine import Engine


def dye_hair(canvas: Canvas, target: np.ndarray, dyer: Engine) -> np.ndarray:
    """The change that gives the hair this middle colour, in CIELAB."""
    height, width = canvas.chance.shape
    old, new = np.square(np.sqrt(canvas.samples(canvas.pixels) / 255 + 1e-3).mean(0)), to_rgb(target) / 255
    result = dyer.run(
        pixels=_squared(canvas.pixels, PADDING),
        chances=_squared(255 * cv2.merge([canvas.chance, canvas.skin, canvas.barred]), 0),
        colours=np.array([[old, new]], np.float32),
    )["result"][0, :height, :width]
    change = result[..., :3] - canvas.pixels
    return change * (1 - smoothstep(canvas.barred, 0.15, 0.5))[..., None]


def _squared(levels: np.ndarray, fill: int) -> np.ndarray:
    """A batch of one, with these in its top left corner."""
    square = np.full((1, DYE_SIZE, DYE_SIZE, 3), fill, np.uint8)
    square[0, : len(levels), : levels.shape[1]] = cv2.convertScaleAbs(levels)
    return square
