"""The colour of dyed hair at each lightness and place."""

import cv2
import numpy as np

from ppe_sdk.editing.colours.canvas import Canvas
from ppe_sdk.editing.colours.hair.strands import Strands
from ppe_sdk.editing.colours.palette import to_rgb
from ppe_sdk.editing.photos.image_ops import LUMA, luma, scaled_to, smoothstep, softened, spread

# The hues of natural hair, in CIELAB degrees, lie about this. They turn towards gold as they get lighter, by so many
# degrees for each step of L, and no further than gold.
NATURAL_HUE, NATURAL_SPREAD, TURN, GOLD = 58, 30, 0.62, 80
# What the shadows of fair hair gain in a and b, and the share of that for grey hair.
SHADOW_GLOW, GREY_GLOW = (2.5, 3.2), 0.4
# How much the chroma varies from strand to strand, and from lock to lock.
STRAND_VARIATION, LOCK_VARIATION = 0.04, 0.07
# The shares that are kept of how the old colour varied from place to place, and taken from the skin close by.
OWN_TINTS, SKIN_GLOW = 0.05, 0.6


def coloured(canvas: Canvas, lightness: np.ndarray, target: np.ndarray, strands: Strands | None) -> np.ndarray:
    """float32 RGB."""
    levels = cv2.merge([cv2.convertScaleAbs(np.maximum(lightness, 0))] * 3)
    colours = cv2.LUT(levels, _ramp(target)[:, None])
    if strands is not None:
        paler = np.float32(STRAND_VARIATION) * strands.fine + np.float32(LOCK_VARIATION) * strands.locks
        colours += cv2.merge([paler] * 3) * (levels - colours)
    return colours + _tints(canvas, lightness, to_rgb(target))


def _ramp(target: np.ndarray) -> np.ndarray:
    """float32 [256,3]: the colour at each level. It fades in the shadows, and towards the light's own in the sheen."""
    middle, chroma, hue = target[0], np.hypot(*target[1:]), np.degrees(np.arctan2(target[2], target[1]))
    steps = np.linspace(0, 100, 101)

    def richness(lightness: np.ndarray) -> np.ndarray:
        return (1 - np.exp(-(lightness + 1) / 24)) * (1 - (lightness / 103) ** 5)

    chromas = chroma * np.minimum(richness(steps) / richness(middle), 1.4)
    chromas /= 1 + np.square(np.maximum(steps - middle, 0) / 70)
    is_natural = np.exp(-(((hue - NATURAL_HUE) / NATURAL_SPREAD) ** 4))
    turn = TURN * is_natural * (steps - middle)
    hues = np.radians(hue + np.where(turn < 0, 0.6 * turn, np.minimum(turn, 0.7 * max(GOLD - hue, 0))))
    # Light reaches the shadows of fair hair through other hairs and off the skin, and is warmed on its way.
    is_fair = smoothstep(middle, 35, 55) * np.clip(is_natural * chroma / 15, GREY_GLOW * (0.5 < chroma < 8), 1)
    glow = np.outer(is_fair * smoothstep(middle - steps, 0, 28) * richness(steps) / richness(middle), SHADOW_GLOW)
    colours = to_rgb(np.column_stack([steps, chromas[:, None] * np.stack([np.cos(hues), np.sin(hues)], 1) + glow]))
    levels = np.maximum.accumulate(colours @ LUMA)
    return np.stack([np.interp(np.arange(256), levels, channel) for channel in colours.T], 1).astype(np.float32)


def _tints(canvas: Canvas, lightness: np.ndarray, colour: np.ndarray) -> np.ndarray:
    shape, side = canvas.grid(100)
    old, weights = scaled_to(canvas.foreground, shape), scaled_to(canvas.alpha, shape)
    grey = luma(old)[..., None]
    own = spread((old - grey) / (np.abs(grey) + 40), weights, 2)
    own -= (own * weights[..., None]).sum((0, 1)) / (weights.sum() + 1e-6)
    towards_skin = canvas.light.skin / (canvas.light.skin @ LUMA + 30) - colour / (colour @ LUMA + 30)
    glow = softened(scaled_to(canvas.skin, shape), 0.03 * side)[..., None] * (towards_skin - towards_skin @ LUMA)
    tints = OWN_TINTS * own.clip(-0.25, 0.25) + SKIN_GLOW * glow.astype(np.float32)
    return scaled_to(tints * scaled_to(lightness, shape)[..., None], lightness.shape)
