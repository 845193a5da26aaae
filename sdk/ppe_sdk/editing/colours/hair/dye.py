"""Giving hair a colour: first its new lightness, then a colour for each lightness, then its edges."""

import numpy as np

from ppe_sdk.editing.colours.canvas import Canvas
from ppe_sdk.editing.colours.hair.edges import blended_change
from ppe_sdk.editing.colours.hair.lightness import Lift, new_lightness
from ppe_sdk.editing.colours.hair.pigment import coloured
from ppe_sdk.editing.colours.hair.strands import Strands


def dye_hair(canvas: Canvas, target: np.ndarray, exact: bool = True) -> np.ndarray:
    """The change that gives the hair this middle colour, in CIELAB. Unless `exact`, its shadows may stay darker."""
    lift, strands = Lift.of(canvas, target), Strands.of(canvas)
    lightness = new_lightness(canvas, lift, strands, exact)
    return blended_change(canvas, coloured(canvas, lightness, target, strands), lift, strands)


def dye_short_hair(canvas: Canvas, target: np.ndarray) -> np.ndarray:
    """For brows and beards, which have no locks."""
    return canvas.replaced(coloured(canvas, new_lightness(canvas, Lift.of(canvas, target), None, True), target, None))
