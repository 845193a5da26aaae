"""Giving skin that the restorer drew the person's own colour and grain. Lengths are in sides of the face's frame."""

from itertools import pairwise

import numpy as np

from ppe_sdk.editing.photos.image_ops import luma, resized, smoothstep, softened, spread
from ppe_sdk.editing.photos.logs import to_levels, to_logs

# Colours are compared over these blurs: that of the new skin, and that of the person's own nearby.
NEW_BLUR, OWN_BLUR = 0.035, 0.05
# New skin is at most this much lighter than the person's own, in the logs of levels. A jaw is lit less than a cheek.
MOST_LIGHTER = -0.04
# It takes this share of their hue, since cheeks are redder than a jaw.
HUE_SHARE = 0.7
GHOST_BLUR, GHOST_SHARE = 0.007, 0.8
# Grain lies between each of these blurs and the next.
GRAIN_BLURS = (0.0008, 0.002, 0.005)


def like_own_skin(drawn: np.ndarray, photo: np.ndarray, own: np.ndarray, is_new: np.ndarray, side: float) -> np.ndarray:
    """The restorer leans towards the average skin, and draws it smooth. `own` is where the photo shows the person's."""
    own = resized(own.astype(np.float32), len(photo))
    if (own > 0.5).sum() < (0.05 * side) ** 2:
        return drawn
    logs, before = to_logs(drawn), to_logs(photo)
    off = spread(logs, is_new**2, NEW_BLUR * side) - spread(before, own, OWN_BLUR * side)
    lighter = luma(off)
    change = HUE_SHARE * (lighter[..., None] - off) - np.maximum(lighter - MOST_LIGHTER, 0)[..., None]
    grain = missing_grain(luma(logs), luma(before), own, is_new, side)
    return to_levels(logs + is_new[..., None] * (change + grain))


def without_ghosts(drawn: np.ndarray, is_new: np.ndarray, flat: np.ndarray, side: float) -> np.ndarray:
    """Where a thin thing was, the restorer leaves a pale or yellow trace. That takes the hue on either side of it,
    and the lightness too where the skin is `flat`."""
    logs, trace = to_logs(drawn), smoothstep(softened(is_new, 0.004 * side), 0.1, 0.5)
    beside = spread(logs, (1 - trace) ** 4, GHOST_BLUR * side)
    change = beside - softened(logs, 0.4 * GHOST_BLUR * side)
    change -= ((1 - flat) * luma(change))[..., None]
    return to_levels(logs + GHOST_SHARE * trace[..., None] * change)


def missing_grain(drawn: np.ndarray, photo: np.ndarray, own: np.ndarray, is_new: np.ndarray, side: float) -> np.ndarray:
    grain, random = np.zeros_like(drawn), np.random.default_rng(0)
    for fine, coarse in pairwise(GRAIN_BLURS):
        noise, has, should = (
            softened(field, fine * side) - softened(field, coarse * side)
            for field in (random.standard_normal(drawn.shape, np.float32), drawn, photo)
        )
        if (is_new > 0.5).any() and (own > 0.5).any():
            lacking = np.median(np.square(should[own > 0.5])) - np.median(np.square(has[is_new > 0.5]))
            grain += noise * np.sqrt(max(lacking, 0) / np.median(np.square(noise)))
    return grain[..., None]
