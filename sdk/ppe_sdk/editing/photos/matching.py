"""Giving what the generator drew the colours of the person's own hair and lips. Blurs are shares of the side."""

import cv2
import numpy as np

from ppe_sdk.editing.parsing.parts import Part
from ppe_sdk.editing.photos.image_ops import blurred, luma, resized, smoothstep, spread
from ppe_sdk.editing.photos.optical_flow import FLOW_SIZE
from ppe_sdk.editing.photos.sighting import Sighting
from ppe_sdk.errors import EditFailedError

LEAST_HAIR, HAIR_BLUR, EDGE_BLUR = 0.01, 0.07, 0.004
# Ratios of levels. Hair that would have to be lightened past the last comes out as flat paint.
LIGHTNESS_RANGE, HUE_RANGE, TOO_FAIR = (0.45, 1.4), (0.85, 1.18), 1.7
# Between these differences in levels, skin can be told from the hair that it shows through.
APART_RANGE = (25.0, 70.0)


def like_own_hair(drawn: np.ndarray, drawing: Sighting, photo: np.ndarray, seen: Sighting) -> np.ndarray:
    """The generator's hair drifts towards brown. Skin that shows between its strands stays."""
    if min(seen.area([Part.HAIR]), drawing.area([Part.HAIR])) < LEAST_HAIR:
        return drawn

    def nearby(picture: np.ndarray, where: Sighting, part: Part) -> np.ndarray:
        inner = blurred(where.chance([part]), 2 * EDGE_BLUR) ** 8
        return resized(spread(resized(picture, FLOW_SIZE).astype(np.float32), inner, HAIR_BLUR * FLOW_SIZE), len(drawn))

    wanted, found, skin = (
        nearby(photo, seen, Part.HAIR),
        *(nearby(drawn, drawing, one) for one in (Part.HAIR, Part.SKIN)),
    )
    gain, hair = (wanted + 10) / (found + 10), blurred(drawing.chance([Part.HAIR]), EDGE_BLUR)
    if np.average(resized(luma(gain), FLOW_SIZE), weights=hair * (1 - seen.chance([Part.HAIR])) + 1e-9) > TOO_FAIR:
        raise EditFailedError("the new hair comes out far too dark to match the rest")
    apart = np.square(skin - found).sum(2) + 1
    share = (((skin - drawn) * (skin - found)).sum(2) / apart).clip(0, 1)
    share = (1 + smoothstep(np.sqrt(apart), *APART_RANGE) * (share**2 - 1)) * resized(hair, len(drawn))
    # A change of hue is limited by itself, since too much of it turns the darkest strands blue.
    lighter = luma(gain)[..., None]
    return drawn * (lighter.clip(*LIGHTNESS_RANGE) * (gain / lighter).clip(*HUE_RANGE)) ** share[..., None]


def like_own_lips(drawn: np.ndarray, drawing: Sighting, photo: np.ndarray, seen: Sighting) -> np.ndarray:
    """The generator also turns the side teeth green or blue, which nothing in a mouth is."""
    wanted, found = (
        np.average(resized(picture, FLOW_SIZE), (0, 1), where.chance([Part.LIPS]) ** 2 + 1e-9) + 10
        for picture, where in ((photo, seen), (drawn, drawing))
    )
    outside = resized(1 - drawing.chance([Part.TEETH, Part.MOUTH]), len(drawn))[..., None]
    red, green, blue = cv2.split(drawn.astype(np.float32))
    green = np.minimum(green, 0.6 * red + 0.37 * np.minimum(blue, red))
    warm = cv2.merge([red, green, np.minimum(blue, 0.25 * red + 0.75 * green)])
    return warm + outside * (drawn * np.minimum(wanted / found, 1.15).astype(np.float32) - warm)
