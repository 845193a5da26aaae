"""The zones of a head that a step may concern, each from 0 to 1. Lengths are shares of the generator's square."""

from collections.abc import Callable

import numpy as np

from ppe_sdk.editing.parsing.parts import EYES, FEATURES, MOUTH, Part
from ppe_sdk.editing.photos.image_ops import smoothstep
from ppe_sdk.editing.photos.optical_flow import FLOW_SIZE
from ppe_sdk.editing.photos.sighting import Sighting, filled, near, places

Zone = Callable[[Sighting], np.ndarray]

FACE = (Part.SKIN, *FEATURES)
FADE = 0.035
# The brows stand in for closed eyes, which lie this far below them.
BROW_DROP = round(0.05 * FLOW_SIZE)


def eyes(seen: Sighting) -> np.ndarray:
    return near(seen.shown((*EYES, Part.GLASSES)) | np.roll(seen.shown([Part.BROWS]), BROW_DROP, 0), 0.095, FADE)


def brows(seen: Sighting) -> np.ndarray:
    return seen.near([Part.BROWS], 0.035, FADE)


def lips(seen: Sighting) -> np.ndarray:
    return seen.near(MOUTH, 0.02, FADE)


def jaw(seen: Sighting) -> np.ndarray:
    return seen.near((*MOUTH, Part.BEARD), 0.3, FADE) * smoothstep(places()[1], -0.03, 0.05)


def face(seen: Sighting) -> np.ndarray:
    """With the neck."""
    return (1 - near(~seen.shown(FACE), 0, 0.015)) * (1 - ears(seen)) * (1 - seen.near([Part.HAIR], 0.015, 0.04))


def above_jaw(seen: Sighting) -> np.ndarray:
    """The parser does not tell the jaw from the neck, so this ends well before it."""
    x, y = places()
    return face(seen) * (1 - smoothstep(np.hypot(x / 0.27, y.clip(0) / 0.4), 0.62, 0.85) * smoothstep(y, 0.05, 0.18))


def below_eyes(seen: Sighting) -> np.ndarray:
    return face(seen) * smoothstep(places()[1], -0.015, 0.07) * (1 - seen.near([Part.GLASSES], 0.005, 0.03))


def skin(seen: Sighting) -> np.ndarray:
    return seen.near(FACE, 0, 0.015)


def hair(seen: Sighting) -> np.ndarray:
    """Wherever hair could lie: all but the area that the eyes and the mouth span."""
    return 1 - near(filled(seen.shown((*EYES, *MOUTH))), 0, 0.025)


def own_hair(seen: Sighting) -> np.ndarray:
    return seen.near([Part.HAIR], 0.025, 0.025) * hair(seen)


def forehead(seen: Sighting) -> np.ndarray:
    """With the hair that falls on it."""
    x, y = places()
    temples = smoothstep(x, 0.2, 0.26) * smoothstep(y, -0.22, -0.12)
    zone = seen.near(FACE, 0.06, 0.08) * (1 - smoothstep(y, -0.06, 0.0)) * (1 - temples) * hair(seen)
    return zone * (1 - seen.near([Part.BACKDROP], 0.004, 0.025))


def ears(seen: Sighting) -> np.ndarray:
    """And where earrings hang. On a turned head, the features have moved away from the ear that shows."""
    y, features = places()[1], seen.near((*EYES, *MOUTH, Part.BROWS), 0.14, 0.03)
    outline = near(~seen.shown(FACE), 0.04, 0.02)
    beside = smoothstep(places()[0], 0.2, 0.24) * (1 - features) * outline
    return beside * smoothstep(y, -0.06, -0.02) * (1 - smoothstep(y, 0.26, 0.3))
