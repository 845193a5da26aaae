"""Retouching the skin. Lengths are in sides of the face's frame, and contrasts in the logs of levels."""

import cv2
import numpy as np

from ppe_sdk.editing.parsing.parts import EYES, FEATURES, MOUTH, Part
from ppe_sdk.editing.photos.alignment import FaceFrame
from ppe_sdk.editing.photos.image_ops import coherence, luma, resized, smoothstep, softened, spread
from ppe_sdk.editing.photos.logs import to_levels, to_logs
from ppe_sdk.editing.restoring.complexion import missing_grain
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
LINE_RANGE, FINE_LINE_RANGE, LINE_WIDTH = (0.25, 0.55), (0.25, 0.6), 0.01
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
    plain, side = _plain_skin(square) * _off_contours(square), square.pixel_side
    logs = to_logs(square.after)
    fine = softened(logs, max(PORES * side, 0.5))
    uneven = fine - spread(fine, plain, UNEVENNESS * side)
    kept = smoothstep(softened(np.abs(luma(uneven)), 0.006 * side), 0.2 * EDGE, EDGE)
    taken = min(SMOOTHING * strength, 1) * (1 - 0.75 * kept)[..., None] * uneven
    square.change(to_levels(logs - taken) - square.after, plain, 0)


def soften_lines(square: Square, strength: float) -> None:
    """A line is filled to the level of the skin on either side of it, and the ridge beside it is lowered."""
    plain, side = _plain_skin(square) * _off_contours(square), square.pixel_side
    logs = to_logs(square.after)
    smooth = softened(logs, PORES * side)
    fine, broad = logs - smooth, smooth - spread(smooth, plain, LINE_WIDTH * side)
    is_fine, is_broad = (
        np.minimum(1.5 * softened(smoothstep(coherence(luma(band), 0.007 * side), *limits), 0.004 * side), 1)
        for band, limits in ((softened(fine, 0.6), FINE_LINE_RANGE), (broad, LINE_RANGE))
    )
    deep = smoothstep(softened(np.abs(luma(broad)), 0.006 * side), 0.4 * EDGE, 1.3 * EDGE)
    taken = (0.65 * is_fine)[..., None] * fine + ((0.1 + 0.68 * is_broad) * (1 - 0.35 * deep))[..., None] * broad
    filled = logs - min(strength, 1.15) * taken
    grain = is_broad[..., None] * missing_grain(luma(filled), luma(logs), plain * (1 - is_fine), plain * is_broad, side)
    square.change(to_levels(filled + grain) - square.after, plain, DETAIL_LOST * is_fine)


def _hollowness(field: np.ndarray, sigma: float) -> np.ndarray:
    """Its curvature in the direction that has least, so that a line or an edge has none."""
    smooth = softened(field, sigma)
    xx, yy, xy = (cv2.Sobel(smooth, -1, *orders, scale=sigma**2 / 4) for orders in ((2, 0), (0, 2), (1, 1)))
    return (xx + yy) / 2 - 1.5 * np.hypot((xx - yy) / 2, xy)


def _off_contours(square: Square) -> np.ndarray:
    """The jaw and the sides of the nose are lines too, but they give the face its shape."""
    x, y = square.places.real, square.places.imag
    eyes, mouth = square.chances(EYES, MOUTH)
    middle = np.average(x, weights=eyes / (eyes.sum() + 1e-9) + 2 * mouth / (mouth.sum() + 1e-9) + 1e-12)
    nose = 1 - smoothstep(np.hypot((x - middle) / 0.075, (y - 0.07) / 0.11), 0.7, 1.15)
    jaw = smoothstep(square.jaw_radius(), 0.66, 0.84) * smoothstep(y, 0.14, 0.26)
    return resized(((1 - 0.85 * nose) * (1 - 0.9 * jaw)).astype(np.float32), len(square.after))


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
