"""How dyed hair ends: strand by strand against the backdrop, and thinning out into the skin."""

import cv2
import numpy as np

from ppe_sdk.editing.colours.canvas import Canvas
from ppe_sdk.editing.colours.hair.lightness import Lift
from ppe_sdk.editing.colours.hair.strands import Strands, combed
from ppe_sdk.editing.photos.image_ops import LUMA, luma, smoothstep, softened

HAIRLINE = 0.013


def blended_change(canvas: Canvas, colours: np.ndarray, lift: Lift, strands: Strands) -> np.ndarray:
    """The change to the pixels when the hair takes these colours."""
    side, alpha, hairline = canvas.side, canvas.alpha, canvas.near_skin(HAIRLINE)
    # Where the matte could not tell hair from what lies behind, its edge is a blur or a jagged line.
    vague = np.maximum(1 - canvas.certainty, np.float32(0.7) * lift.darker * hairline) * max(lift.lighter, lift.darker)
    alpha = alpha + vague * (combed(softened(alpha, 0.002 * side), strands.run, 0.04 * side) - alpha)
    # Dark hair's shadow on the skin is not hair.
    alpha *= 1 - np.float32(0.8) * lift.lighter * hairline * (1 - alpha)
    # Shaded skin is as dark as hair, and the picture cannot tell them apart. Left alone, either passes for a shadow.
    alpha *= 1 - lift.lighter * hairline * (1 - canvas.certainty) * (1 - smoothstep(canvas.chance, 0.55, 0.97))
    ragged = np.float32(0.4) * vague + np.float32(0.4) * lift.lighter * hairline
    alpha = (alpha + alpha * (1 - alpha) * strands.fine * ragged).clip(0, 1)
    if lift.darker:
        colours = _with_scalp(canvas, colours, lift.darker * hairline, strands)
    return cv2.merge([alpha] * 3) * (colours - canvas.foreground)


def _with_scalp(canvas: Canvas, colours: np.ndarray, hairline: np.ndarray, strands: Strands) -> np.ndarray:
    """Skin is hard to see between fair hairs, and plain between dark ones. It shows where the photo is lighter."""
    grey = luma(canvas.pixels) + 10
    grain = grey / softened(grey, 0.006 * canvas.side) - 1
    bare = np.float32(0.55) * hairline * np.minimum(grey / np.float32(canvas.light.skin @ LUMA + 10), 1)
    bare = (bare + bare * (1 - bare) * (np.float32(0.55) * strands.fine + 5 * grain)).clip(0, 1)
    return cv2.blendLinear(np.float32(0.72) * canvas.skin_colours, colours, bare, 1 - bare)
