"""What a request comes to: its steps, and the operator that makes each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ppe_sdk.editing.colours.recolouring import Recolouring
from ppe_sdk.editing.direction import Direction
from ppe_sdk.editing.requests.people import one_person
from ppe_sdk.editing.restoring.restoration import Restoration


@dataclass(frozen=True)
class Step:
    """One change that an edit made."""

    text: str
    # "colour", "retouch", "mapper", "trained" or "instant".
    kind: str
    strength: float


# What makes a step: for the generator, a direction or a mapper's place in the edit engine; or work on the pixels.
Drawing = Direction | int
Retouch = Restoration | Recolouring
Operator = Drawing | Retouch
# The kinds of the steps that a `Retouch` makes.
RETOUCH_KINDS = ("colour", "retouch")


@dataclass(frozen=True, eq=False)
class EditPlan:
    steps: tuple[tuple[Step, Operator], ...]
    protected: tuple[str, ...]
    # As in a `Request`.
    kept: tuple[str, ...] = ()
    person: str = ""
    # Further steps that go into making those, and are not listed.
    companions: tuple[tuple[Step, Operator], ...] = ()

    @classmethod
    def joined(cls, plans: Sequence["EditPlan"]) -> "EditPlan":
        protected = dict.fromkeys(name for plan in plans for name in plan.protected)
        kept = dict.fromkeys(name for plan in plans for name in plan.kept)
        person = one_person([plan.person for plan in plans])
        steps = tuple(step for plan in plans for step in plan.steps)
        companions = tuple(step for plan in plans for step in plan.companions)
        return cls(steps, tuple(protected), tuple(kept), person, companions)

    def scaled(self, factor: float) -> "EditPlan":
        steps, companions = (
            tuple((replace(step, strength=factor * step.strength), operator) for step, operator in pairs)
            for pairs in (self.steps, self.companions)
        )
        return replace(self, steps=steps, companions=companions)

    @property
    def listed(self) -> tuple[Step, ...]:
        return tuple(step for step, _ in self.steps)

    @property
    def drawn_steps(self) -> list[Step]:
        """Those that the generator makes."""
        return [step for step, operator in self.steps if not isinstance(operator, Retouch)]

    @property
    def drawings(self) -> dict[Drawing, float]:
        """The generator's operators, each with its total strength."""
        return {operator: step.strength for step, operator in self.totalled if not isinstance(operator, Retouch)}

    @property
    def retouches(self) -> dict[Retouch, float]:
        """Likewise. Colours come last."""
        ordered = sorted(self.totalled, key=lambda pair: isinstance(pair[1], Recolouring))
        return {operator: step.strength for step, operator in ordered if isinstance(operator, Retouch)}

    @property
    def totalled(self) -> list[tuple[Step, Operator]]:
        """One step for each operator, unless its strengths cancel."""
        totals: dict[Operator, Step] = {}
        for step, operator in self.steps + self.companions:
            totals[operator] = replace(
                step, strength=step.strength + (totals[operator].strength if operator in totals else 0)
            )
        return [(step, operator) for operator, step in totals.items() if step.strength]


def single_step(text: str, kind: str, operator: Operator, protected: tuple[str, ...]) -> EditPlan:
    return EditPlan(((Step(text, kind, 1.0), operator),), protected)
