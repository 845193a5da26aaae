"""Having the generator draw a plan on one person: only what they lack, and as strongly as they need."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from ppe_sdk.editing.parsing.parts import Part
from ppe_sdk.editing.photos.looks import PAST_THE_SQUARE, Look, look_of
from ppe_sdk.editing.photos.sighting import Sighting, places
from ppe_sdk.editing.plan import EditPlan, Retouch, Step
from ppe_sdk.errors import EditFailedError

# A step that does not take is drawn again at these multiples of its strength.
BOOSTS = (1.3, 1.7)
# A weaker step asks for a part of the look, which no gauge can tell from none.
WHOLE = 0.9
CUT_OFF = 1e-3


@dataclass(frozen=True, eq=False)
class Draft:
    picture: np.ndarray
    seen: Sighting
    # None for a step that has no name of ours.
    looks: list[Look | None]


def draw(plan: EditPlan, photo: Sighting, name: str, render: Callable[[EditPlan], Draft]) -> Draft | None:
    """None if the person has it all already. `name` says who they are."""
    steps = [(step, operator) for step, operator in plan.totalled if not isinstance(operator, Retouch)]
    steps = [(step, operator) for step, operator in steps if not _is_had(step, photo)]
    looks = [(step, look) for step, _ in steps if (look := look_of(step))]
    _refuse(name, ((step, obstacle(photo)) for step, look in looks for obstacle in look.obstacles))
    if not steps:
        return None
    tried = [(_boosted(step, 1), operator) for step, operator in steps]
    for attempt in range(len(BOOSTS) + 1):
        draft = render(EditPlan(tuple(tried), ()))
        _refuse(name, ((step, PAST_THE_SQUARE * _is_cut_off(look, photo, draft.seen)) for step, look in looks))
        lacking = [place for place, (step, _) in enumerate(steps) if _is_faint(step, draft.seen, attempt == 0)]
        if not lacking:
            _refuse(name, ((step, look.flaw(photo, draft.seen)) for step, look in looks))
            return draft
        for place in lacking * (attempt < len(BOOSTS)):
            step, operator = steps[place]
            tried[place] = (_boosted(step, BOOSTS[attempt]), operator)
    raise EditFailedError(f"{_asked(steps[lacking[0]][0])} did not take on {name}: the generator cannot draw it there")


def _refuse(name: str, causes: Iterable[tuple[Step, str]]) -> None:
    """For the first cause that is not empty."""
    for step, cause in causes:
        if cause:
            raise EditFailedError(f"{_asked(step)} cannot be drawn on {name}: {cause}")


def _boosted(step: Step, boost: float) -> Step:
    look = look_of(step)
    return replace(step, strength=boost * step.strength * (look.strength if look else 1))


def _is_had(step: Step, photo: Sighting) -> bool:
    look = look_of(step)
    return bool(look and look.gauge and look.gauge.measure(photo) >= look.gauge.already)


def _is_faint(step: Step, drawing: Sighting, with_margin: bool) -> bool:
    if (look := look_of(step)) is None or look.gauge is None or abs(step.strength) < WHOLE:
        return False
    return look.gauge.measure(drawing) < look.gauge.enough + with_margin * look.gauge.margin


def _is_cut_off(look: Look, photo: Sighting, drawing: Sighting) -> bool:
    """New hair would end in a straight line at the square's edge."""
    if Part.HAIR not in look.brings:
        return False
    x, y = places()
    zone = np.max([one(photo) for one in look.zones], 0) > 0.5
    return (
        drawing.area([Part.HAIR], zone & (np.maximum(x, y) > 0.47) & (photo.near([Part.HAIR], 0.02, 0.01) == 0))
        > CUT_OFF
    )


def _asked(step: Step) -> str:
    return repr(step.text) if step.strength > 0 else f"the reverse of {step.text!r}"
