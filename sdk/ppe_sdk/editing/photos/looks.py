"""The looks that have a name: what each concerns of a person, what hinders it, and how the parser tells it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ppe_sdk.editing.parsing.parts import EYES, MOUTH, Part
from ppe_sdk.editing.photos import zones
from ppe_sdk.editing.photos.sighting import Parts, Sighting, places
from ppe_sdk.editing.photos.zones import Zone
from ppe_sdk.editing.plan import Step
from ppe_sdk.editing.requests.names import canonical_name

# Says why a look cannot be drawn on this person, or nothing.
Obstacle = Callable[[Sighting], str]

PAST_THE_SQUARE = "the hair runs past the square that the generator draws"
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
    # Whether `enough` is what the drawing must have more than the photo.
    is_gain: bool = False

    def surplus(self, photo: Sighting, drawing: Sighting) -> float:
        return self.measure(drawing) - self.enough - (self.measure(photo) if self.is_gain else 0)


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
    # Whether the skin's broad colour stays the photo's.
    keeps_tone: bool = False
    obstacles: tuple[Obstacle, ...] = ()
    gauge: Gauge | None = None


def _hidden_mouth(seen: Sighting) -> str:
    return "the mouth is covered or out of the picture" * (seen.area((*MOUTH, Part.BEARD)) < 6e-4)


def _covered_head(seen: Sighting) -> str:
    return "the head is covered" * (seen.area([Part.HEAD_COVERING]) > 0.03)


def _no_hair(seen: Sighting) -> str:
    return "no hair can be seen" * (seen.area([Part.HAIR]) < 0.01)


def _hair_beyond(most: float) -> Obstacle:
    return lambda seen: PAST_THE_SQUARE * (seen.hair_beyond > most)


def _area(*parts: Part) -> Callable[[Sighting], float]:
    return lambda seen: seen.area(parts)


def _low_hair(seen: Sighting) -> float:
    return seen.area([Part.HAIR], places()[1] > 0.17)


def _length(seen: Sighting) -> float:
    """Hair that reaches the foot of the square is long, however little of it shows."""
    return seen.area([Part.HAIR], places()[1] > 0.05) + 40 * seen.area([Part.HAIR], places()[1] > 0.46)


def _bangs(seen: Sighting) -> float:
    x, y = places()
    return seen.area([Part.HAIR], (x < 0.12) & (y > -0.22) & (y < -0.12))


def _bare_crown(seen: Sighting) -> float:
    x, y = places()
    return -seen.area([Part.HAIR], (y < -0.25) & (x < 0.2) | (y > 0.1))


def _dark_lenses(seen: Sighting) -> float:
    return seen.area([Part.GLASSES]) - 10 * seen.area(EYES)


_SKIN = Look((zones.skin,))
_AGE = Look((zones.face,), (*EYES, *MOUTH, *WORN), keeps_tone=True)
_SMILE = Look((zones.below_eyes,), (*EYES, *WORN), redraws=MOUTH, obstacles=(_hidden_mouth,))
_MOOD = Look((zones.face,), WORN)
_EYES, _BROWS = Look((zones.eyes,), WORN), Look((zones.brows,))
_GLASSES = Look((zones.eyes,), (*EYES, Part.HEAD_COVERING), [Part.GLASSES], reach=0.006)
_BEARD = Look((zones.jaw,), (*OPEN_MOUTH, *WORN), [Part.BEARD], reach=0.02, obstacles=(_hidden_mouth,))
_SHAVEN = Look((zones.jaw,))
_HAIR = Look((zones.hair,), brings=[Part.HAIR], obstacles=(_covered_head,))
_TEXTURE = replace(
    _HAIR, zones=(zones.own_hair,), redraws=[Part.HAIR], obstacles=(_covered_head, _no_hair, _hair_beyond(0.03))
)
_CUT = replace(_HAIR, cuts=True, obstacles=(_covered_head, _hair_beyond(0.004)))
_SHORT = replace(_CUT, gauge=Gauge(lambda seen: -_low_hair(seen), -0.008, -0.008))
_LONG = replace(_HAIR, obstacles=(_covered_head, _no_hair), gauge=Gauge(_length, 0.02, 0.25, is_gain=True))
_BANGS = replace(_HAIR, zones=(zones.forehead,), obstacles=(_covered_head, _no_hair))

# For each attribute, less of it and more of it.
LOOKS: dict[str, tuple[Look, Look]] = {
    "smiling": (
        replace(_SMILE, gauge=Gauge(lambda seen: -seen.area(OPEN_MOUTH), -6e-4)),
        replace(_SMILE, gauge=Gauge(_area(Part.TEETH), 1.2e-3)),
    ),
    "with glasses": (_EYES, replace(_GLASSES, gauge=Gauge(_area(Part.GLASSES), 0.012, 6e-4, margin=0.007))),
    "sunglasses": (_EYES, replace(_GLASSES, held=(Part.HEAD_COVERING,), gauge=Gauge(_dark_lenses, 0.025, 0.025))),
    "beard": (_SHAVEN, replace(_BEARD, gauge=Gauge(_area(Part.BEARD), 0.05, 0.06, margin=0.045))),
    "goatee": (_SHAVEN, replace(_BEARD, gauge=Gauge(_area(Part.BEARD), 0.01))),
    "mustache": (_SHAVEN, replace(_BEARD, gauge=Gauge(_area(Part.BEARD), 0.003))),
    "with bangs": (_BANGS, replace(_BANGS, gauge=Gauge(_bangs, 0.01, 0.016))),
    "bald": (_HAIR, replace(_CUT, gauge=Gauge(_bare_crown, -0.002, -0.002))),
    "short hair": (_LONG, _SHORT),
    "long hair": (_SHORT, _LONG),
    **dict.fromkeys(("curly hair", "wavy hair", "straight hair"), (_TEXTURE, _TEXTURE)),
    **dict.fromkeys(("older", "younger", "with wrinkles"), (_AGE, _AGE)),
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
