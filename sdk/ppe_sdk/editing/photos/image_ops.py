"""Small operations on pictures and masks."""

from collections.abc import Sequence

import cv2
import numpy as np

# A wide blur is done at the size at which its sigma is this many pixels, or at the least size.
BLUR_PIXELS, LEAST_BLUR_SIZE = 2, 8
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def resized(pixels: np.ndarray, size: int) -> np.ndarray:
    return cv2.resize(pixels, (size, size), interpolation=cv2.INTER_AREA if size < len(pixels) else cv2.INTER_LINEAR)


def blurred(field: np.ndarray, sigma: float) -> np.ndarray:
    """`sigma` is a share of the side. A wide blur is done at a smaller size."""
    size = len(field)
    small = min(size, max(round(BLUR_PIXELS / sigma), LEAST_BLUR_SIZE))
    if 2 * small > size:
        return cv2.GaussianBlur(field, (0, 0), sigma * size)
    return resized(cv2.GaussianBlur(resized(field, small), (0, 0), sigma * small), size)


def smoothstep(values: np.ndarray | np.floating | float, low: float, high: float) -> np.ndarray:
    """0 up to `low`, and 1 from `high`."""
    share = np.clip((values - low) / (high - low), 0, 1)
    return share * share * (3 - 2 * share)


def dilated(mask: np.ndarray, width: int) -> np.ndarray:
    """By a disc that is so many pixels wide."""
    return cv2.dilate(mask, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width)))


def colour_distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The root mean square over the channels."""
    return np.sqrt(cv2.transform(np.square(first - second), np.full((1, 3), 1 / 3, np.float32)))


def scaled_to(field: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """Averaged if it shrinks by half or more, and interpolated otherwise."""
    if field.shape[:2] == tuple(shape):
        return field
    factor = min(field.shape[0] // shape[0], field.shape[1] // shape[1])
    if factor >= 2 and field.shape[:2] != (factor * shape[0], factor * shape[1]):  # Whole factors are much quicker.
        field = cv2.resize(field, (factor * shape[1], factor * shape[0]))
    return cv2.resize(field, tuple(shape[::-1]), interpolation=cv2.INTER_AREA if factor >= 2 else cv2.INTER_LINEAR)


def luma(pixels: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def softened(field: np.ndarray, sigma: float) -> np.ndarray:
    """As `blurred`, for any shape, with `sigma` in pixels."""
    if sigma < 2 * BLUR_PIXELS:
        return cv2.GaussianBlur(field, (2 * int(2.5 * sigma + 1) + 1,) * 2, sigma)
    small = [max(round(length * BLUR_PIXELS / sigma), 1) for length in field.shape[:2]]
    return scaled_to(softened(scaled_to(field, small), BLUR_PIXELS), field.shape[:2])


def spread(values: np.ndarray, weights: np.ndarray, sigma: float) -> np.ndarray:
    """The weighted mean of `values` [H,W,C] near each pixel. Where there is no weight, it is that of further away."""
    small = [max(round(length * min(BLUR_PIXELS / sigma, 1)), 1) for length in weights.shape]
    weights = weights[..., None] + np.float32(1e-9)
    sums = cv2.merge([scaled_to(values * weights, small), scaled_to(weights[..., 0], small)])
    sigma = min(sigma, BLUR_PIXELS)
    sums = softened(sums, sigma) + 0.02 * softened(sums, 4 * sigma) + 1e-4 * sums.mean((0, 1))
    return scaled_to(sums[..., :-1] / sums[..., -1:], weights.shape[:2]).reshape(values.shape)


def coherence(field: np.ndarray, sigma: float) -> np.ndarray:
    """From 0 to 1: how far its gradients nearby agree. Pores and spots run every way, and lines one way."""
    gradients = [cv2.Sobel(field, -1, *orders) for orders in ((1, 0), (0, 1))]
    xx, yy, xy = (softened(gradients[a] * gradients[b], sigma) for a, b in ((0, 0), (1, 1), (0, 1)))
    return np.hypot(xx - yy, 2 * xy) / (xx + yy + 1e-3)


def shrunk(pixels: np.ndarray, scale: float) -> np.ndarray:
    height, width = (max(round(length * scale), 1) for length in pixels.shape[:2])
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
