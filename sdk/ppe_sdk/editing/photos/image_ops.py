"""Small operations on square pictures and masks."""

import cv2
import numpy as np

# A wide blur is done at the size at which its sigma is this many pixels, or at the least size.
BLUR_PIXELS, LEAST_BLUR_SIZE = 2, 8


def resized(pixels: np.ndarray, size: int) -> np.ndarray:
    return cv2.resize(pixels, (size, size), interpolation=cv2.INTER_AREA if size < len(pixels) else cv2.INTER_LINEAR)


def blurred(field: np.ndarray, sigma: float) -> np.ndarray:
    """`sigma` is a share of the side. A wide blur is done at a smaller size."""
    size = len(field)
    small = min(size, max(round(BLUR_PIXELS / sigma), LEAST_BLUR_SIZE))
    if 2 * small > size:
        return cv2.GaussianBlur(field, (0, 0), sigma * size)
    return resized(cv2.GaussianBlur(resized(field, small), (0, 0), sigma * small), size)


def smoothstep(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """0 up to `low`, and 1 from `high`."""
    share = np.clip((values - low) / (high - low), 0, 1)
    return share * share * (3 - 2 * share)


def dilated(mask: np.ndarray, width: int) -> np.ndarray:
    """By a disc that is so many pixels wide."""
    return cv2.dilate(mask, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width)))


def colour_distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The root mean square over the channels."""
    return np.sqrt(cv2.transform(np.square(first - second), np.full((1, 3), 1 / 3, np.float32)))
