"""From what a caller asks for to the mappers and directions that do it."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from ppe_sdk import arrayfile
from ppe_sdk.atlas import Atlas
from ppe_sdk.bundle import Bundle
from ppe_sdk.direction import PREFIX, Direction, TrainedDirection
from ppe_sdk.errors import BundleError, ModelError
from ppe_sdk.instant import InstantEdits
from ppe_sdk.tokenizer import Tokenizer, clean
from ppe_sdk.wording import name_of, read_clauses

REMEMBERED_TEXTS = 4096


@dataclass(frozen=True)
class Step:
    """One change that an edit made."""

    text: str
    # "mapper", "trained" or "instant".
    kind: str
    strength: float


@dataclass(frozen=True, eq=False)
class Plan:
    # With each step, its direction, or its mapper's place in the edit engine.
    steps: tuple[tuple[Step, Direction | int], ...]
    protected: tuple[str, ...]

    def scaled(self, factor: float) -> "Plan":
        steps = tuple((replace(step, strength=factor * step.strength), means) for step, means in self.steps)
        return Plan(steps, self.protected)

    def totals(self) -> dict[Direction | int, float]:
        totals: dict[Direction | int, float] = {}
        for step, means in self.steps:
            totals[means] = totals.get(means, 0.0) + step.strength
        return totals


def _single(text: str, kind: str, means: Direction | int, protected: tuple[str, ...]) -> Plan:
    return Plan(((Step(text, kind, 1.0), means),), protected)


class Planner:
    """A text gets the mapper that it names, else the trained direction, else the instant edit."""

    def __init__(self, bundle: Bundle, instant: InstantEdits | None, tokenizer: Tokenizer | None = None) -> None:
        self._bundle, self._instant, self._tokenizer = bundle, instant, tokenizer or Tokenizer.of(bundle)
        self._named: dict[str, Plan] = {}
        for name in bundle.manifest.files:
            if name.startswith(PREFIX):
                plan = self._read(bundle.file(name))
                self._named[name_of(plan.steps[0][0].text)] = plan
        for place, mapper in enumerate(bundle.manifest.mappers):
            self._named[name_of(mapper.text)] = _single(mapper.text, "mapper", place, tuple(mapper.protected))
        self._plan_text = lru_cache(REMEMBERED_TEXTS)(self._work_out)

    @property
    def named(self) -> dict[str, str]:
        return {step.text: step.kind for plan in self._named.values() for step, _ in plan.steps}

    def plan(self, edit: str | Path, instant: bool) -> Plan:
        if isinstance(edit, str):
            return self._plan_text(clean(edit), instant)
        if arrayfile.kind_of(edit) == "mapper":
            raise ModelError(f"{edit} is a mapper: fuse it with `ppe build --mapper {edit}`, then edit by its text")
        return self._read(edit)

    def _read(self, path: Path) -> Plan:
        trained = TrainedDirection.read(path, self._bundle.generator)
        return _single(trained.text, "trained", trained.direction, trained.protected)

    def _work_out(self, text: str, instant: bool) -> Plan:
        self._tokenizer.encode(text)  # Refuses a text that is too long, even if each of its clauses is not.
        named = {} if instant else self._named
        if whole := named.get(name_of(text)):
            return whole
        clauses = read_clauses(text)
        known = [named.get(name_of(clause.look)) for clause in clauses]
        if not all(known) or (len(clauses) > 1 and self._instant is not None):
            if self._instant is None:
                names = f"; without one it knows only: {', '.join(self.named)}" if named else ""
                raise BundleError(f"{Atlas.missing(self._bundle)}{names}")
            aims = self._instant.aimer.aims([clause.look for clause in clauses])
            protected = tuple(aims[0].prediction.names)
            known = [
                plan or _single(aim.look, "instant", self._instant.direction(aim), protected)
                for plan, aim in zip(known, aims, strict=True)
            ]
        else:
            protected = tuple(dict.fromkeys(name for plan in known if plan for name in plan.protected))
        plans = [plan.scaled(clause.amount) for plan, clause in zip(known, clauses, strict=True) if plan]
        return Plan(tuple(step for plan in plans for step in plan.steps), protected)
