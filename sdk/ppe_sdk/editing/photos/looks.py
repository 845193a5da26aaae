"""The looks that have a name: what each concerns of a person, what hinders it, and how the parser tells it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ppe_sdk.editing.parsing.parts import EYES, MOUTH, Part
from ppe_sdk.editing.photos import zones
from ppe_sdk.editing.photos.sighting import Parts, Sighting, places
from ppe_sdk.editing.photos.zones import Zone
from ppe_sdk.editing.plan import Step
from ppe_sdk.editing.requests.names import canonical_name

# Says why a look cannot be drawn on this person, or nothing.
Obstacle = Callable[[Sighting], str]

PAST_THE_SQUARE = "the hair runs past the square that the generator draws"
CROWN, MOST_MISSHAPEN, MOST_LEFT_OVER = -0.14, 0.04, 0.1
LEVEL_CORNERS = 0.025
OPEN_MOUTH = (Part.MOUTH, Part.TEETH)
WORN = (Part.GLASSES, Part.HEAD_COVERING)


@dataclass(frozen=True)
class Gauge:
    """An area, which rises with the look. Areas are shares of the generator's square."""

    measure: Callable[[Sighting], float]
    # From which a drawing has the look, and from which a photo has it already.
    enough: float
    already: float = float("inf")
    # A drawing that has the look, but by less than this margin, is tried once more.
    margin: float = 0


@dataclass(frozen=True)
class Look:
    zones: tuple[Zone, ...]
    # The photo's own parts that stay.
    held: Parts = (*EYES, *OPEN_MOUTH, *WORN)
    # The parts that it may draw over the backdrop and clothes; and whether hair may leave them.
    brings: Parts = ()
    cuts: bool = False
    # The parts whose old shape must leave no trace.
    redraws: Parts = ()
    # If it is only a thing that is put on: how far about that, and within it, the photo may change.
    reach: float | None = None
    # If it only shades the photo's own skin: the size of the finest detail that it brings.
    shading: float | None = None
    # Of the step's strength, what a photo is first tried with.
    strength: float = 1
    obstacles: tuple[Obstacle, ...] = ()
    # Says why a drawing cannot be used on a photo, or nothing.
    flaw: Callable[[Sighting, Sighting], str] = lambda photo, drawing: ""
    gauge: Gauge | None = None


def _hidden_mouth(seen: Sighting) -> str:
    return "the mouth is covered or out of the picture" * (seen.area((*MOUTH, Part.BEARD)) < 6e-4)


def _covered_head(seen: Sighting) -> str:
    return "the head is covered" * (seen.area([Part.HEAD_COVERING]) > 0.03)


def _no_hair(seen: Sighting) -> str:
    return "no hair can be seen" * (seen.area([Part.HAIR]) < 0.01)


def _cropped(seen: Sighting) -> str:
    return "the hair is too short or too thin" * (seen.area([Part.HAIR]) < 0.07)


def _hidden_neck(seen: Sighting) -> str:
    return "the hair hides too much of the ears and the neck" * (_low_hair(seen) > 0.02)


def _old_hair_shows(photo: Sighting, drawing: Sighting) -> str:
    left = photo.area([Part.HAIR], drawing.near([Part.HAIR], 0.004, 0.004) < 0.5) + photo.hair_beyond
    return "the old hair would show beside the new" * (left > MOST_LEFT_OVER * photo.area([Part.HAIR]))


def _misshapen(photo: Sighting, drawing: Sighting) -> str:
    return "the skull comes out misshapen" * (_off_ellipse(drawing) > MOST_MISSHAPEN)


def _hair_beyond(most: float) -> Obstacle:
    return lambda seen: PAST_THE_SQUARE * (seen.hair_beyond > most)


def _area(*parts: Part) -> Callable[[Sighting], float]:
    return lambda seen: seen.area(parts)


def _unsmiling(seen: Sighting) -> float:
    """0 for a shut mouth whose corners are not raised, and less for any other."""
    rows, columns = np.nonzero(seen.shown(MOUTH))
    out = np.abs(columns - columns.mean()) / max(np.ptp(columns), 1) if len(rows) else rows
    lift = (rows.mean() - rows[out > 0.35].mean()) / np.ptp(columns) if (out > 0.35).any() else 1
    return -max(seen.area(OPEN_MOUTH) - 2e-4, 0) - min(0.01 * max(lift - LEVEL_CORNERS, 0), 1e-4)


def _low_hair(seen: Sighting) -> float:
    return seen.area([Part.HAIR], places()[1] > 0.17)


def _length(seen: Sighting) -> float:
    """Of hair below the jaw, on the side that has less."""
    below = seen.shown([Part.HAIR]) & (places()[1] > 0.38)
    return min(float(side.sum() / below.size) for side in np.hsplit(below, 2))


def _off_ellipse(seen: Sighting) -> float:
    """How far the outline of the crown strays from an ellipse."""
    head = seen.shown((Part.HAIR, Part.SKIN)) & (places()[1] < CROWN)
    if not head.any():
        return 1
    rows, columns = np.flatnonzero(head.any(1)), np.flatnonzero(head[head.any(1)][-1])
    y, x = np.indices(head.shape)
    across, up = (x - columns.mean()) / (len(columns) / 2), (y - rows[-1]) / len(rows)
    return float((head != (np.abs(across) ** 2.2 + np.abs(up) ** 2.2 < 1) & (y <= rows[-1])).sum() / head.sum())


def _bangs(seen: Sighting) -> float:
    x, y = places()
    return seen.area([Part.HAIR], (x < 0.12) & (y > -0.22) & (y < -0.12))


def _bare_crown(seen: Sighting) -> float:
    x, y = places()
    return -seen.area([Part.HAIR], (y < -0.25) & (x < 0.2) | (y > 0.1))


def _dark_lenses(seen: Sighting) -> float:
    return seen.area([Part.GLASSES]) - 10 * seen.area(EYES)


_SKIN = Look((zones.skin,))
_AGE = Look((zones.face,), (*EYES, *MOUTH, *WORN), shading=0)
# The generator's lines are not the photo's, so taking them away would draw pale ones. A retouch does that part.
_YOUTH = replace(_AGE, zones=(zones.above_jaw,), shading=0.007)
_SMILE = Look((zones.below_eyes,), (*EYES, *WORN), redraws=MOUTH, obstacles=(_hidden_mouth,))
_MOOD = Look((zones.face,), WORN)
_EYES, _BROWS = Look((zones.eyes,), WORN), Look((zones.brows,))
_GLASSES = Look((zones.eyes,), (*EYES, Part.HEAD_COVERING), [Part.GLASSES], reach=0.006)
_BEARD = Look((zones.jaw,), (*OPEN_MOUTH, *WORN), [Part.BEARD], reach=0.02, obstacles=(_hidden_mouth,))
_SHAVEN = Look((zones.jaw,))
_HAIR = Look((zones.hair,), brings=[Part.HAIR], obstacles=(_covered_head,))
_TEXTURE = replace(
    _HAIR,
    zones=(zones.own_hair,),
    redraws=[Part.HAIR],
    flaw=_old_hair_shows,
    obstacles=(_covered_head, _no_hair, _cropped, _hair_beyond(0.03)),
)
_CUT = replace(_HAIR, cuts=True, obstacles=(_covered_head, _hair_beyond(0.001), _hidden_neck))
_SHORT = replace(_CUT, gauge=Gauge(lambda seen: -_low_hair(seen), -0.008, -0.008))
_LONG = replace(_HAIR, obstacles=(_covered_head, _no_hair, _cropped), gauge=Gauge(_length, 0.008, 0.012))
_BANGS = replace(_HAIR, zones=(zones.forehead,), obstacles=(_covered_head, _no_hair, _cropped))

# For each attribute, less of it and more of it.
LOOKS: dict[str, tuple[Look, Look]] = {
    "smiling": (
        replace(_SMILE, gauge=Gauge(_unsmiling, -5e-4, 0)),
        replace(_SMILE, strength=0.8, gauge=Gauge(_area(Part.TEETH), 1.2e-3)),
    ),
    "with glasses": (_EYES, replace(_GLASSES, gauge=Gauge(_area(Part.GLASSES), 0.012, 6e-4, margin=0.007))),
    "sunglasses": (_EYES, replace(_GLASSES, held=(Part.HEAD_COVERING,), gauge=Gauge(_dark_lenses, 0.025, 0.025))),
    "beard": (_SHAVEN, replace(_BEARD, gauge=Gauge(_area(Part.BEARD), 0.05, 0.06, margin=0.045))),
    "goatee": (_SHAVEN, replace(_BEARD, gauge=Gauge(_area(Part.BEARD), 0.01))),
    "mustache": (_SHAVEN, replace(_BEARD, gauge=Gauge(_area(Part.BEARD), 0.003))),
    "with bangs": (_BANGS, replace(_BANGS, gauge=Gauge(_bangs, 0.01, 0.016))),
    "bald": (_HAIR, replace(_CUT, flaw=_misshapen, gauge=Gauge(_bare_crown, -0.002, -0.002))),
    "short hair": (_LONG, _SHORT),
    "long hair": (_SHORT, _LONG),
    **dict.fromkeys(("curly hair", "wavy hair", "straight hair"), (_TEXTURE, _TEXTURE)),
    **dict.fromkeys(("older", "with wrinkles"), (_YOUTH, _AGE)),
    "younger": (_AGE, _YOUTH),
    **dict.fromkeys(("pale", "tan skin"), (_SKIN, _SKIN)),
    **dict.fromkeys(("sad", "angry"), (_MOOD, _MOOD)),
    **dict.fromkeys(("thick eyebrows", "arched eyebrows"), (_BROWS, _BROWS)),
    "closed eyes": (_EYES, _EYES),
    "double chin": (Look((zones.jaw,)),) * 2,
    "with makeup": (Look((zones.face,)),) * 2,
    "with lipstick": (Look((zones.lips,), obstacles=(_hidden_mouth,)),) * 2,
    "with earrings": (Look((zones.ears,), brings=[Part.CLOTHES, Part.BACKDROP]),) * 2,
}
_BY_NAME = {canonical_name(attribute): looks for attribute, looks in LOOKS.items()}


def look_of(step: Step) -> Look | None:
    looks = _BY_NAME.get(canonical_name(step.text))
    return looks[step.strength > 0] if looks else None
