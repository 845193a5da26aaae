"""Where the parser is often wrong about hair, so that the matte should go by the picture."""

import cv2
import numpy as np

from ppe_sdk.editing.photos.alignment import FaceFrame
from ppe_sdk.editing.photos.image_ops import LUMA, luma, scaled_to, smoothstep, softened, spread

# The sides of the face's frame at which zones are worked out, and at which things in the hair are sought.
GRID, THINGS_GRID = 100, 320
# From the logs of red, green and blue to lightness, to red against green, and to yellow against blue.
OPPONENTS = np.array([LUMA, (0.72, -1.0, 0.28), (0.5, 0.5, -1.0)], np.float32)


def hair_leeway(hair: np.ndarray, skin: np.ndarray, frame: FaceFrame) -> np.ndarray:
    """From 0 to 1, on a coarser grid: at thin hair, at gaps near the outline, and at doubtful tufts."""
    places, side = _coarse_places(frame, hair.shape), min(frame.side, GRID)
    hair, skin = scaled_to(hair, places.shape), scaled_to(skin, places.shape)
    thin = hair * np.minimum(1.5 * softened(skin, 0.03 * side), 1) ** 2 * (places.imag < 0.1)
    gaps = hair * np.minimum(1.5 * softened(1 - hair - skin, 0.04 * side), 1).clip(0) ** 2
    tufts = 0.5 * smoothstep(softened(hair, 0.005 * side), 0.05, 0.3) * (1 - hair)
    return np.max([thin, gaps, tufts], 0)


def foreign_things(pixels: np.ndarray, alpha: np.ndarray, frame: FaceFrame) -> np.ndarray:
    """From 0 to 1: earrings, lobes, collars and gaps. Below the eyes, they are unlike the hair round about."""
    full, (shape, side) = alpha.shape, frame.grid(alpha.shape, THINGS_GRID)
    alpha = scaled_to(alpha, shape)
    smooth = softened(scaled_to(pixels, shape), 0.002 * side)
    logs = cv2.transform(np.log(smooth + 20), OPPONENTS)
    away = logs - spread(logs, alpha**4, 0.05 * side)
    brighter = smoothstep(away[..., 0], 0.7, 1.0) * smoothstep(luma(smooth), 70, 110)
    # Hair varies most from pale to golden, and little from red to green.
    other_hue = smoothstep(np.hypot(away[..., 1], np.float32(0.45) * away[..., 2]), 0.2, 0.32)
    low = smoothstep(_coarse_places(frame, full).imag, -0.06, 0.03)
    return scaled_to(np.maximum(brighter, other_hue) * scaled_to(low, shape), full)


def ears(skin: np.ndarray, frame: FaceFrame) -> np.ndarray:
    """From 0 to 1. A shaded ear is as dark as the hair above it, so there the parser knows better than the picture."""
    places = _coarse_places(frame, skin.shape)
    beside = smoothstep(np.abs(places.real), 0.19, 0.23) * smoothstep(places.imag, -0.13, -0.07)
    return scaled_to(beside, skin.shape) * smoothstep(skin, 0.45, 0.9)


def _coarse_places(frame: FaceFrame, shape: tuple[int, ...]) -> np.ndarray:
    coarse = frame.grid(shape, GRID)[0]
    return frame.resized(coarse[0] / shape[0]).places(coarse)
