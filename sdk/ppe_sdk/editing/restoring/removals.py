"""Taking off glasses and facial hair. Lengths are in sides of the face's frame."""

from collections.abc import Callable

import numpy as np

from ppe_sdk.editing.parsing.parts import EYES, Part
from ppe_sdk.editing.photos.alignment import FaceFrame
from ppe_sdk.editing.photos.image_ops import resized, smoothstep, softened
from ppe_sdk.editing.restoring.complexion import like_own_skin, without_ghosts
from ppe_sdk.editing.restoring.square import Square
from ppe_sdk.editing.restoring.tasks import Task

EYE_BAND, JAW = FaceFrame(0j, 0.8), FaceFrame(0.3j, 0.8)
# The areas under which a face has no glasses or beard. The parser sees thin rims only here and there.
LEAST_GLASSES, LEAST_BEARD = 1.5e-4, 2.5e-3
# Half of a thin moustache. Less than this may be stubble or a shadow, which the restorer would only smear.
CLEAR_BEARD = 0.01
# The eyes lie about here, on either side. Dark lenses cover this share of them.
EYE, EYE_RADIUS, HIDDEN_EYES = 0.122 - 0.026j, 0.035, 0.5
# Below this there is no chin to bring back, but a neck and clothes. A long beard has this much area there.
CHIN, LONG_BEARD = 0.56, 4e-3
# In the logs of red, green and blue.
JAW_SHADOW = np.array([0.28, 0.36, 0.4], np.float32)


def remove_glasses(square: Square, strength: float) -> None:
    glasses, eyes, others = square.chances([Part.GLASSES], EYES, [Part.OTHER_PEOPLE])
    x, y = np.abs(square.places.real), square.places.imag
    if glasses[np.abs(x + 1j * y - EYE) < EYE_RADIUS].mean() > HIDDEN_EYES:
        raise square.failure("the glasses cannot be taken off", "their dark lenses hide the eyes")
    band = (1 - smoothstep(x, 0.34, 0.39)) * smoothstep(y, -0.2, -0.16) * (1 - smoothstep(y, 0.15, 0.2))
    if square.area(glasses * band) < LEAST_GLASSES:
        return
    own_eyes = smoothstep(softened(eyes, 0.004 * square.side), 0.4, 0.9)
    change, gate = square.restored(Task.GLASSES)
    rims = smoothstep(softened(glasses, 0.006 * square.side), 0.03, 0.2) * (1 - smoothstep(x, 0.21, 0.25))
    cheeks = smoothstep(y, 0.01, 0.04) * smoothstep(x, 0.06, 0.1)
    rims, cheeks = (resized(field, len(gate)) for field in (rims, cheeks))
    change = without_ghosts(square.after + change, gate * rims, cheeks, square.pixel_side) - square.after
    square.change(change, min(strength, 1) * band * (1 - own_eyes) * (1 - others), gate)


def remove_beard(square: Square, strength: float, part: Callable[[np.ndarray], np.ndarray] = np.ones_like) -> None:
    """`part` says how far each place is meant."""
    beard, skin, mouth, others = square.chances(
        [Part.BEARD], [Part.SKIN], [Part.MOUTH, Part.TEETH], [Part.OTHER_PEOPLE]
    )
    x, y, meant = np.abs(square.places.real), square.places.imag, part(square.places).real
    if square.area(beard * meant * (y > CHIN)) > LONG_BEARD:
        raise square.failure("the beard cannot be taken off", "it is so long that it hides the neck and clothes")
    if square.area(beard * meant) < LEAST_BEARD:
        return
    if square.area(beard) < CLEAR_BEARD:
        raise square.failure("the beard cannot be taken off", "there is too little of it to be told from the skin")
    jaw = smoothstep(y + 0.6 * x, 0.08, 0.15) * (1 - smoothstep(y, 0.62, 0.68)) * (1 - smoothstep(x, 0.34, 0.39))
    near = np.maximum(smoothstep(softened(beard, 0.012 * square.side), 0.01, 0.15), skin)
    change, gate = square.restored(Task.BEARD)
    broad_beard = softened(beard, 0.02 * square.side)
    own_skin = smoothstep(skin, 0.8, 0.98) * (1 - smoothstep(broad_beard, 0.01, 0.08))
    own_skin *= smoothstep(y, 0.02, 0.06) * (1 - smoothstep(y, 0.3, 0.4))
    shaven = like_own_skin(square.after + change, square.after, own_skin, gate, square.pixel_side)
    shade = resized(_under_jaw(square) * smoothstep(broad_beard, 0.3, 0.8), len(shaven))
    shaven *= np.exp(-(shade * gate)[..., None] * JAW_SHADOW)
    square.change(shaven - square.after, min(strength, 1) * meant * jaw * near * (1 - mouth) * (1 - others), gate)


def _under_jaw(square: Square) -> np.ndarray:
    """The restorer draws no outline of a jaw that a full beard hid, so it gets a shadow where one usually lies."""
    radius = square.jaw_radius()
    turning_away = 0.3 * smoothstep(radius, 0.75, 0.98) + 0.7 * smoothstep(radius, 0.94, 1.04)
    return (
        turning_away * (1 - 0.6 * smoothstep(radius, 1.04, 1.35)) * smoothstep(square.places.imag, 0.13, 0.33)
    ).astype(np.float32)


def upper_lip(places: np.ndarray) -> np.ndarray:
    return (1 - smoothstep(places.imag, 0.235, 0.27)) * (1 - smoothstep(np.abs(places.real), 0.15, 0.19))
