"""The upright box of a picture that holds a part, at the size at which it is worked on."""

from dataclasses import dataclass

import cv2
import numpy as np

from ppe_sdk.editing.photos.alignment import FaceFrame
from ppe_sdk.editing.photos.image_ops import luma, scaled_to

# A larger box is worked on at about this many pixels.
WORKING_PIXELS = 450_000
# A change is carried to a larger box in strips of about this many pixels, which stay in the cache.
STRIP_PIXELS = 60_000
# How the change follows detail that the working copy lacks: the variance of noise in levels, and the slope's range.
NOISE, SLOPE_RANGE = 12.0, (-1.0, 0.8)


@dataclass(frozen=True)
class Patch:
    rows: slice
    columns: slice
    # Of the working copy.
    shape: tuple[int, int]

    @classmethod
    def around(cls, points: np.ndarray, margin: float, picture: np.ndarray, most: int = WORKING_PIXELS) -> "Patch":
        """`points` are [N,2], as x and y."""
        size = np.array(picture.shape[1::-1])
        left, top = np.clip(points.min(0) - margin, 0, size - 1).astype(int)
        right, bottom = np.clip(points.max(0) + margin + 1, (left + 1, top + 1), size).astype(int)
        scale = min((most / ((right - left) * (bottom - top))) ** 0.5, 1)
        shape = (max(round((bottom - top) * scale), 1), max(round((right - left) * scale), 1))
        return cls(slice(top, bottom), slice(left, right), shape)

    @property
    def steps(self) -> tuple[float, float]:
        """How many of the picture's rows and columns make one of the working copy's."""
        return (self.rows.stop - self.rows.start) / self.shape[0], (
            self.columns.stop - self.columns.start
        ) / self.shape[1]

    @property
    def matrix(self) -> np.ndarray:
        """[2,3], from the working copy's pixels to the picture's."""
        down, across = self.steps
        return np.array(
            [[across, 0, self.columns.start + (across - 1) / 2], [0, down, self.rows.start + (down - 1) / 2]]
        )

    def frame_of(self, face: FaceFrame) -> FaceFrame:
        """In the working copy's pixels."""
        corner = complex(self.columns.start, self.rows.start)
        return FaceFrame(face.centre - corner, face.across).resized(1 / self.steps[0])

    def read(self, picture: np.ndarray) -> np.ndarray:
        return scaled_to(picture[self.rows, self.columns], self.shape).astype(np.float32)

    def add(self, change: np.ndarray, read: np.ndarray, picture: np.ndarray) -> None:
        """In place. `change` was worked out for the pixels that `read` gave."""
        box = picture[self.rows, self.columns]
        if box.shape[:2] == self.shape:
            box[:] = cv2.add(box, change, dtype=cv2.CV_8U)
            return
        # Nearby, the change is taken to be linear in lightness. So a strand finer than the working copy is dyed too.
        grey, changed = luma(read), luma(change)
        mean = cv2.blur(grey, (3, 3))
        covariance = cv2.blur(grey * changed, (3, 3)) - mean * cv2.blur(changed, (3, 3))
        slope = (covariance / (cv2.blur(grey * grey, (3, 3)) - mean * mean + NOISE)).clip(*SLOPE_RANGE)
        slope *= changed != 0
        height = max(STRIP_PIXELS // box.shape[1], 1)
        for top in range(0, len(box), height):
            strip = box[top : top + height]
            own_slope, own_grey, own = (self.enlarged(field, top, 0, strip.shape) for field in (slope, grey, change))
            strip[:] = cv2.add(strip, own + cv2.merge([own_slope * (luma(strip) - own_grey)] * 3), dtype=cv2.CV_8U)

    def enlarged(self, field: np.ndarray, top: int, left: int, shape: tuple[int, ...]) -> np.ndarray:
        """A field of the working copy, at these pixels of the box."""
        down, across = self.steps
        matrix = np.array([[1 / across, 0, (left + 0.5) / across - 0.5], [0, 1 / down, (top + 0.5) / down - 0.5]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(field, matrix, shape[1::-1], None, flags, cv2.BORDER_REPLICATE)
