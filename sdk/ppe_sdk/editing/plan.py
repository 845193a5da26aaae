"""What a request comes to: its steps, and the operator that makes each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ppe_sdk.editing.colours.recolouring import Recolouring
from ppe_sdk.editing.direction import Direction
from ppe_sdk.editing.requests.people import one_person


@dataclass(frozen=True)
class Step:
    """One change that an edit made."""

    text: str
    # "colour", "mapper", "trained" or "instant".
    kind: str
    strength: float


# What makes a step: a direction, a mapper by its place in the edit engine, or a colour.
Operator = Direction | int | Recolouring


@dataclass(frozen=True, eq=False)
class EditPlan:
    steps: tuple[tuple[Step, Operator], ...]
    protected: tuple[str, ...]
    # As in a `Request`.
    kept: tuple[str, ...] = ()
    person: str = ""

    @classmethod
    def joined(cls, plans: Sequence["EditPlan"]) -> "EditPlan":
        protected = dict.fromkeys(name for plan in plans for name in plan.protected)
        kept = dict.fromkeys(name for plan in plans for name in plan.kept)
        person = one_person([plan.person for plan in plans])
        return cls(tuple(step for plan in plans for step in plan.steps), tuple(protected), tuple(kept), person)

    def scaled(self, factor: float) -> "EditPlan":
        steps = tuple((replace(step, strength=factor * step.strength), operator) for step, operator in self.steps)
        return replace(self, steps=steps)

    @property
    def listed(self) -> tuple[Step, ...]:
        return tuple(step for step, _ in self.steps)

    @property
    def drawn_steps(self) -> list[Step]:
        """Those that the generator makes."""
        return [step for step, operator in self.steps if not isinstance(operator, Recolouring)]

    @property
    def drawings(self) -> dict[Direction | int, float]:
        """The generator's operators, each with its total strength."""
        return {operator: total for operator, total in self._totals() if not isinstance(operator, Recolouring)}

    @property
    def colours(self) -> dict[Recolouring, float]:
        return {operator: total for operator, total in self._totals() if isinstance(operator, Recolouring)}

    def _totals(self) -> list[tuple[Operator, float]]:
        totals: dict[Operator, float] = {}
        for step, operator in self.steps:
            totals[operator] = totals.get(operator, 0.0) + step.strength
        return [(operator, total) for operator, total in totals.items() if total]


def single_step(text: str, kind: str, operator: Operator, protected: tuple[str, ...]) -> EditPlan:
    return EditPlan(((Step(text, kind, 1.0), operator),), protected)
