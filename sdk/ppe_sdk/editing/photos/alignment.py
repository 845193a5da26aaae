"""FFHQ's alignment. Photo coordinates are x right and y down, with pixel centres at whole numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np

from ppe_sdk.errors import InputError
from ppe_sdk.images.photo import Photo, on_white

# For each layout of landmarks, those of the left eye, the right eye and the mouth corners.
LAYOUTS = {
    5: ([0], [1], [3, 4]),
    68: (range(36, 42), range(42, 48), [48, 54]),
    98: (range(60, 68), range(68, 76), [76, 82]),
}
# A dimmer picture is brightened until its highlights reach this level, for the networks alone.
HIGHLIGHTS, MAX_GAIN = 200, 10.0
HIGHLIGHT_PERCENTILE, EXPOSURE_SAMPLES = 99, 64
# FFHQ's square has the larger of these multiples of the distance between the eyes, and of that from eyes to mouth.
# Its centre lies this share of the way from eyes to mouth.
SIDE_PER_EYE_DISTANCE, SIDE_PER_MOUTH_DISTANCE, CENTRE_BELOW_EYES = 4, 3.6, 0.1
# From brows to mouth, as shares of the side: the centre's height, half the width, half the height.
INNER_FACE = (0.58, 0.23, 0.28)
# Two frames show one face if their centres are nearer than this share of their side.
SAME_FACE_DISTANCE = 0.25
# A crop averages about this many of the photo's pixels along each side of one of its own.
SAMPLES_PER_PIXEL = 3


@dataclass(frozen=True)
class FaceFrame:
    """The square of a photo that a generator's picture covers. Points are complex numbers, x + iy."""

    centre: complex
    # From the middle of its left edge to that of its right.
    across: complex

    @classmethod
    def around(cls, landmarks: np.ndarray) -> "FaceFrame":
        points = landmarks @ np.array([1, 1j])
        left, right, mouth = (points[list(part)].mean() for part in LAYOUTS[len(points)])
        eyes = (left + right) / 2
        direction = (right - left) - 1j * (mouth - eyes)
        side = max(SIDE_PER_EYE_DISTANCE * abs(right - left), SIDE_PER_MOUTH_DISTANCE * abs(mouth - eyes))
        return cls(complex(eyes + CENTRE_BELOW_EYES * (mouth - eyes)), complex(side * np.exp(1j * np.angle(direction))))

    @classmethod
    def whole(cls, pixels: np.ndarray) -> "FaceFrame":
        """The smallest upright one that holds the picture."""
        height, width = pixels.shape[:2]
        return cls(complex(width - 1, height - 1) / 2, complex(max(width, height)))

    @property
    def side(self) -> float:
        return abs(self.across)

    def shows_same_face(self, other: "FaceFrame") -> bool:
        return abs(self.centre - other.centre) < SAME_FACE_DISTANCE * max(self.side, other.side)

    def grid(self, shape: tuple[int, ...], side: float) -> tuple[list[int], float]:
        """The shape of a coarser copy of the picture in which this frame has at most this side, and that side."""
        scale = min(side / self.side, 1)
        return [max(round(length * scale), 1) for length in shape], scale * self.side

    def turned(self, degrees: float) -> "FaceFrame":
        return FaceFrame(self.centre, complex(self.across * np.exp(1j * np.radians(degrees))))

    def scaled(self, factor: float) -> "FaceFrame":
        return FaceFrame(self.centre, self.across * factor)

    def resized(self, factor: float) -> "FaceFrame":
        """The same square in a copy of the photo that is `factor` times as large."""
        return FaceFrame((self.centre + 0.5 + 0.5j) * factor - 0.5 - 0.5j, self.across * factor)

    def moved(self, shift: complex, turn: complex) -> "FaceFrame":
        """`shift` is in its own axes, as shares of its side."""
        return FaceFrame(self.centre + shift * self.across, self.across * turn)

    def places(self, shape: Sequence[int]) -> np.ndarray:
        """Where the pixels of a photo of this shape lie: complex, in its own axes and sides, from its centre."""
        return ((np.arange(shape[1]) + 1j * np.arange(shape[0])[:, None] - self.centre) / self.across).astype(
            np.complex64
        )

    def matrix(self, size: int) -> np.ndarray:
        """[2,3], from the pixels of a crop of this size to the photo's."""
        step = self.across / size
        origin = self.centre - step * (size - 1) / 2 * (1 + 1j)
        return np.array([[step.real, -step.imag, origin.real], [step.imag, step.real, origin.imag]])

    def bounds(self, shape: tuple[int, ...], margin: float = 0) -> tuple[slice, slice]:
        """The rows and columns of a photo of this shape that it touches."""
        reach = (abs(self.across.real) + abs(self.across.imag)) / 2 + margin

        def span(middle: float, length: int) -> slice:
            start, stop = np.clip([np.floor(middle - reach), np.ceil(middle + reach) + 1], 0, length)
            return slice(int(start), int(stop))

        return span(self.centre.imag, shape[0]), span(self.centre.real, shape[1])

    def crop(self, pixels: np.ndarray, size: int, border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
        """[size, size, channels]. Its cost follows `size`, however large the photo or the frame."""
        step = self.side / size
        rows, columns = self.bounds(pixels.shape, 3 * step)
        # Samples a few pixels of each cell and averages them, then turns.
        stride = max(int(step / SAMPLES_PER_PIXEL), 1)
        part = pixels[
            rows.start + stride // 2 : rows.stop : stride, columns.start + stride // 2 : columns.stop : stride
        ]
        if part.size == 0:
            return np.zeros((size, size, *pixels.shape[2:]), pixels.dtype)
        shrink = max(min(round(step / stride), *part.shape[:2]), 1)
        height, width = part.shape[0] // shrink, part.shape[1] // shrink
        part = cv2.resize(part[: height * shrink, : width * shrink], (width, height), interpolation=cv2.INTER_AREA)
        matrix = self.matrix(size)
        matrix[:, 2] -= np.array([columns.start, rows.start]) + stride // 2 + stride * (shrink - 1) / 2
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(part, matrix / (stride * shrink), (size, size), flags=flags, borderMode=border)

    def inside(self, shape: tuple[int, ...], size: int) -> np.ndarray:
        """Float32 [size, size]: 1 where the crop shows the photo, and 0 past its edge."""
        matrix, steps = self.matrix(size).astype(np.float32), np.arange(size, dtype=np.float32)
        x, y = (across * steps + (down * steps + start)[:, None] for across, down, start in matrix)
        return ((x >= -0.5) & (x <= shape[1] - 0.5) & (y >= -0.5) & (y <= shape[0] - 0.5)).astype(np.float32)


def read_landmarks(landmarks: Any) -> np.ndarray:
    try:
        points = np.asarray(landmarks, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"landmarks must be numbers: {error}") from error
    if points.shape[1:] != (2,) or len(points) not in LAYOUTS or not np.isfinite(points).all():
        raise InputError(f"landmarks must be 5, 68 or 98 finite (x, y) pairs in pixels, not {list(points.shape)}")
    return points


def exposure_gain(pixels: np.ndarray) -> float:
    stride = len(pixels) // EXPOSURE_SAMPLES + 1
    highlights = np.percentile(pixels[::stride, ::stride].max(2), HIGHLIGHT_PERCENTILE)
    return float(np.clip(HIGHLIGHTS / max(highlights, 1), 1, MAX_GAIN))


def aligned_crop(photo: Photo, frame: FaceFrame, size: int) -> tuple[np.ndarray, float]:
    """As the networks should see it, and the gain by which it was brightened."""
    crop = frame.crop(photo.pixels, size)
    if photo.alpha is not None:
        crop = np.asarray(on_white(Photo(crop, frame.crop(photo.alpha, size)).image()))
    gain = exposure_gain(crop)
    return cv2.convertScaleAbs(crop, alpha=gain), gain


@cache
def inner_face(size: int) -> np.ndarray:
    """Float32 [size, size]: 1 from brows to mouth, fading to 0 at the hair and ears."""
    places = (np.arange(size, dtype=np.float32) + 0.5) / size
    y, width, height = INNER_FACE
    squared_radius = np.square((places - 0.5) / width) + np.square((places[:, None] - y) / height)
    return np.exp(-np.square(squared_radius))
