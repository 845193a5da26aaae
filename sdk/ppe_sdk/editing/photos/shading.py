"""An age or an expression as light and shade on the photo's own skin. Blurs are shares of the side."""

import numpy as np

from ppe_sdk.editing.photos.image_ops import blurred, coherence, luma, resized, smoothstep, spread
from ppe_sdk.editing.photos.logs import to_logs

# What is broader than the first stays the photo's. What is finer than the second is a line or a spot.
TONE_BLUR, LINE_BLUR = 0.05, 0.01
# The generator's spots look like dirt, so only this share is taken of what is no line, by this range of coherence.
SPOT_SHARE, LINE_RANGE = 0.4, (0.25, 0.6)
# In the logs of levels.
MOST_LIGHT, MOST_SHADE = 0.12, 0.36
# The generator's lines are fainter than a photo's.
AGE_GAIN = 1.3
# Where lines are added, the person's own deepen by this share.
OWN_LINES, OWN_LINE_BLUR = 0.45, 0.0018
FOLD_WIDTH, FOLD_FILL = 0.016, 0.7
# Shade on skin is redder than the skin.
SHADE_COLOUR = np.array([0.8, 1.06, 1.2], np.float32)


def shading_change(
    photo: np.ndarray, before: np.ndarray, after: np.ndarray, allowed: np.ndarray, finest: float
) -> np.ndarray:
    """[S,S,3]: the share of itself that each pixel gains. The two renders lie on each other, and on the photo."""
    size, weights = len(photo), resized(allowed, len(photo))
    own, old, new = (to_logs(luma(one).astype(np.float32)) for one in (photo, before, after))
    change = new - old - spread((new - old)[..., None], weights, TONE_BLUR * size)[..., 0]
    if finest:
        change = blurred(change, finest)
    else:
        lines = change - blurred(change, LINE_BLUR)
        change -= (1 - SPOT_SHARE) * (1 - _lined(lines)) * lines
        own_lines = blurred(own, OWN_LINE_BLUR) - blurred(own, LINE_BLUR)
        amount = smoothstep(np.average(np.abs(lines), weights=weights + 1e-6), 0, 0.025)
        change *= AGE_GAIN
        change += OWN_LINES * amount * _lined(own_lines) * own_lines.clip(-0.15, 0.05)
    limit = np.where(change > 0, np.float32(MOST_LIGHT), np.float32(MOST_SHADE))
    return np.expm1((limit * np.tanh(change / limit) * weights)[..., None] * SHADE_COLOUR).astype(np.float32)


def without_folds(photo: np.ndarray, where: np.ndarray) -> np.ndarray:
    """As `shading_change`: what fills the photo's own folds, and leaves its pores."""
    weights, logs = resized(where, len(photo)), blurred(to_logs(photo.astype(np.float32)), OWN_LINE_BLUR)
    folds = logs - spread(logs, weights, FOLD_WIDTH * len(photo))
    return np.expm1(-FOLD_FILL * weights[..., None] * folds)


def _lined(field: np.ndarray) -> np.ndarray:
    return smoothstep(coherence(blurred(field, OWN_LINE_BLUR), LINE_BLUR * len(field)), *LINE_RANGE)
