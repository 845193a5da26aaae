"""What a request comes to: its steps, and the operator that makes each."""

from dataclasses import dataclass, replace

from ppe_sdk.editing.direction import Direction


@dataclass(frozen=True)
class Step:
    """One change that an edit made."""

    text: str
    # "mapper", "trained" or "instant".
    kind: str
    strength: float


# What makes a step: a direction, or a mapper by its place in the edit engine.
Operator = Direction | int


@dataclass(frozen=True, eq=False)
class EditPlan:
    steps: tuple[tuple[Step, Operator], ...]
    protected: tuple[str, ...]

    def scaled(self, factor: float) -> "EditPlan":
        steps = tuple((replace(step, strength=factor * step.strength), operator) for step, operator in self.steps)
        return EditPlan(steps, self.protected)

    def totals(self) -> dict[Operator, float]:
        totals: dict[Operator, float] = {}
        for step, operator in self.steps:
            totals[operator] = totals.get(operator, 0.0) + step.strength
        return totals


def single_step(text: str, kind: str, operator: Operator, protected: tuple[str, ...]) -> EditPlan:
    return EditPlan(((Step(text, kind, 1.0), operator),), protected)
