"""Where the parser is often wrong about hair, so that the matte should go by the picture."""

import numpy as np

from ppe_sdk.editing.photos.alignment import FaceFrame
from ppe_sdk.editing.photos.image_ops import luma, scaled_to, smoothstep, softened, spread

GRID = 100


def hair_leeway(hair: np.ndarray, skin: np.ndarray, frame: FaceFrame) -> np.ndarray:
    """From 0 to 1, on a coarser grid: at thin hair, at gaps near the outline, and at doubtful tufts."""
    scale = min(GRID / frame.side, 1)
    shape, frame = [max(round(length * scale), 1) for length in hair.shape], frame.resized(scale)
    hair, skin, places, side = scaled_to(hair, shape), scaled_to(skin, shape), frame.places(shape), frame.side
    thin = hair * np.minimum(1.5 * softened(skin, 0.03 * side), 1) ** 2 * (places.imag < 0.1)
    gaps = hair * np.minimum(1.5 * softened(1 - hair - skin, 0.04 * side), 1).clip(0) ** 2
    tufts = 0.5 * smoothstep(softened(hair, 0.005 * side), 0.05, 0.3) * (1 - hair)
    return np.max([thin, gaps, tufts], 0)


def foreign_things(pixels: np.ndarray, alpha: np.ndarray, frame: FaceFrame) -> np.ndarray:
    """From 0 to 1: earrings, lobes and gaps. Below the eyes, they are far brighter than the hair round about."""
    grey, side = softened(luma(pixels), 0.002 * frame.side), frame.side
    logs = np.log(grey + 20)
    around = spread(logs[..., None], alpha**4, 0.04 * side)[..., 0]
    shape = [max(round(length * min(GRID / side, 1)), 1) for length in alpha.shape]
    low = smoothstep(frame.resized(shape[0] / len(alpha)).places(shape).imag, -0.08, 0.02)
    return smoothstep(logs - around, 0.7, 1.0) * smoothstep(grey, 70, 110) * scaled_to(low, alpha.shape)
