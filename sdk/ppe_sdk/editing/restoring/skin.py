"""Retouching the skin. Lengths are in sides of the face's frame, and contrasts in the logs of levels."""

import cv2
import numpy as np

from ppe_sdk.editing.parsing.parts import EYES, FEATURES, MOUTH, Part
from ppe_sdk.editing.photos.alignment import FaceFrame
from ppe_sdk.editing.photos.image_ops import luma, resized, smoothstep, softened, spread
from ppe_sdk.editing.restoring.logs import to_levels, to_logs
from ppe_sdk.editing.restoring.square import Square

WHOLE_FACE = FaceFrame(0.08j, 0.9)
# Detail finer than the first is pores, which stay. That up to the second is unevenness, and the rest is shading.
PORES, UNEVENNESS = 0.002, 0.013
# Unevenness is taken out by this share, unless it has so much contrast that it is the edge of a feature.
SMOOTHING, EDGE = 0.66, 0.2
# The radii of spots, and the contrasts between which one begins to count.
SPOT_RADII, SPOT_RANGE = (0.003, 0.0055, 0.009), (0.011, 0.02)
# From the logs of red, green and blue to how pale a place is: both blood and melanin absorb green.
PALENESS = np.array([[-0.45, 1.2, 0.1]], np.float32)
# A place is lined as far as its gradients agree, through this range.
LINE_RANGE = (0.2, 0.5)
# So much of the photo's finest detail goes with a line or a spot.
DETAIL_LOST = 0.6


def remove_blemishes(square: Square, strength: float) -> None:
    plain, side = _plain_skin(square), square.pixel_side
    logs = to_logs(square.after)
    paleness, spots = cv2.transform(logs, PALENESS), np.zeros_like(plain)
    for radius in SPOT_RADII:
        found = smoothstep(_hollowness(paleness, max(0.8 * radius * side, 1)), *SPOT_RANGE) * (plain > 0.8)
        spots = np.maximum(spots, np.minimum(4 * softened(found, radius * side), 1))
    around = spread(logs, plain * (1 - spots) ** 4, 0.006 * side)
    healed = to_levels(logs + around - softened(logs, max(0.7 * PORES * side, 0.4)))
    square.change((healed - square.after) * spots[..., None], min(strength, 1) * plain, DETAIL_LOST * spots)


def smooth_skin(square: Square, strength: float) -> None:
    remove_blemishes(square, strength)
    plain, side = _plain_skin(square), square.pixel_side
    logs = to_logs(square.after)
    fine = softened(logs, max(PORES * side, 0.5))
    uneven = fine - spread(fine, plain, UNEVENNESS * side)
    kept = smoothstep(softened(np.abs(luma(uneven)), 0.006 * side), 0.2 * EDGE, EDGE)
    taken = min(SMOOTHING * strength, 1) * (1 - 0.75 * kept)[..., None] * uneven
    square.change(to_levels(logs - taken) - square.after, plain, 0)


def soften_lines(square: Square, strength: float) -> None:
    """A line is filled to the level of the skin on either side of it, and the ridge beside it is lowered."""
    plain, side = _plain_skin(square), square.pixel_side
    logs = to_logs(square.after)
    fine = softened(logs, max(0.6 * PORES * side, 0.5))
    uneven = fine - spread(fine, plain, UNEVENNESS * side)
    gradients = [cv2.Sobel(luma(uneven), -1, *orders) for orders in ((1, 0), (0, 1))]
    xx, yy, xy = (softened(gradients[a] * gradients[b], 0.008 * side) for a, b in ((0, 0), (1, 1), (0, 1)))
    # Pores run every way, and lines one way.
    lined = smoothstep(np.hypot(xx - yy, 2 * xy) / (xx + yy + 1e-3), *LINE_RANGE)
    lined = np.minimum(1.5 * softened(lined, 0.008 * side), 1)
    deep = smoothstep(softened(np.abs(luma(uneven)), 0.006 * side), 0.4 * EDGE, 1.3 * EDGE)
    taken = min(strength, 1.15) * (0.25 + 0.6 * lined) * (1 - 0.6 * deep)
    square.change(to_levels(logs - taken[..., None] * uneven) - square.after, plain, 0.4 * DETAIL_LOST * lined)


def _hollowness(field: np.ndarray, sigma: float) -> np.ndarray:
    """Its curvature in the direction that has least, so that a line or an edge has none."""
    smooth = softened(field, sigma)
    xx, yy, xy = (cv2.Sobel(smooth, -1, *orders, scale=sigma**2 / 4) for orders in ((2, 0), (0, 2), (1, 1)))
    return (xx + yy) / 2 - 1.5 * np.hypot((xx - yy) / 2, xy)


def _bare_skin(square: Square) -> np.ndarray:
    skin, features = square.chances([Part.SKIN], FEATURES)
    away = square.places - WHOLE_FACE.centre
    within = 1 - smoothstep(np.maximum(np.abs(away.real), np.abs(away.imag)), 0.39, 0.445)
    return within * smoothstep(skin, 0.5, 0.9) * (1 - smoothstep(softened(features, 0.003 * square.side), 0.1, 0.5))


def _plain_skin(square: Square) -> np.ndarray:
    """At the pixels' size. It leaves out the lines that are the face's shape: lids, nostrils, ears and outline."""
    face, eyes, mouth = square.chances((Part.SKIN, *FEATURES), EYES, MOUTH)
    places, side = square.places, square.side
    lids = smoothstep(softened(np.maximum(eyes, np.roll(eyes, -round(0.018 * side), 0)), 0.009 * side), 0.02, 0.25)
    corners = smoothstep(softened(mouth, 0.007 * side), 0.02, 0.25)
    between = np.average(places, weights=eyes + 1e-9), np.average(places, weights=mouth + 1e-9)
    away = places - (0.4 * between[0] + 0.6 * between[1]) if min(eyes.max(), mouth.max()) > 0.5 else places - 0.13j
    nostrils = 1 - smoothstep(np.hypot(away.real / 0.095, away.imag / 0.05), 0.8, 1.25)
    inner = smoothstep(softened(face, 0.014 * side), 0.75, 0.98)
    plain = _bare_skin(square) * inner * (1 - lids) * (1 - corners) * (1 - nostrils)
    return resized(plain.astype(np.float32), len(square.after))
