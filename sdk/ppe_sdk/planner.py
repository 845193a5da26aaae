"""From what a caller asks for to the mappers and directions that do it."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from ppe_sdk import arrayfile
from ppe_sdk.atlas import Atlas
from ppe_sdk.bundle import Bundle, mapper_file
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


def _read_direction(path: Path, bundle: Bundle) -> Plan:
    trained = TrainedDirection.read(path, bundle.generator)
    return _single(trained.text, "trained", trained.direction, trained.protected)


class TrainedEdits:
    """A bundle's directions and mappers, by the texts that name them. A mapper comes before a direction."""

    def __init__(self, bundle: Bundle) -> None:
        found = {
            name: _read_direction(bundle.file(name), bundle)
            for name in bundle.manifest.files
            if name.startswith(PREFIX)
        }
        for place, mapper in enumerate(bundle.manifest.mappers):
            found[mapper_file(place)] = _single(mapper.text, "mapper", place, tuple(mapper.protected))
        self._plans: dict[str, Plan] = {}
        # For each edit's own text: its kind, and the SHA-256 of its file.
        self.kinds: dict[str, str] = {}
        self.digests: dict[str, str] = {}
        for file, plan in found.items():
            ((step, _),) = plan.steps
            if replaced := self.find(step.text):
                del self.kinds[replaced.steps[0][0].text]
            self._plans[name_of(step.text)] = plan
            self.kinds[step.text], self.digests[step.text] = step.kind, bundle.digest(file)

    def find(self, text: str) -> Plan | None:
        return self._plans.get(name_of(text))


class Planner:
    """A text gets the mapper that it names, else the trained direction, else the instant edit."""

    def __init__(self, bundle: Bundle, instant: InstantEdits | None, tokenizer: Tokenizer) -> None:
        self._bundle, self.trained = bundle, TrainedEdits(bundle)
        self._plan_text = lru_cache(REMEMBERED_TEXTS)(_TextPlanner(bundle, self.trained, instant, tokenizer).plan)

    def plan(self, edit: str | Path, instant: bool) -> Plan:
        if isinstance(edit, str):
            return self._plan_text(clean(edit), instant)
        if arrayfile.kind_of(edit) == "mapper":
            raise ModelError(f"{edit} is a mapper: fuse it with `ppe build --mapper {edit}`, then edit by its text")
        return _read_direction(edit, self._bundle)


@dataclass(frozen=True)
class _TextPlanner:
    """Apart from `Planner`, so that the cache there does not refer to its own holder."""

    bundle: Bundle
    trained: TrainedEdits
    instant: InstantEdits | None
    tokenizer: Tokenizer

    def plan(self, text: str, instant_only: bool) -> Plan:
        self.tokenizer.encode(text)  # Refuses a text that is too long, even if each of its clauses is not.
        if not instant_only and (whole := self.trained.find(text)):
            return whole
        clauses = read_clauses(text)
        known = [None if instant_only else self.trained.find(clause.look) for clause in clauses]
        if self.instant is not None and (len(clauses) > 1 or not all(known)):
            aims = self.instant.aimer.aims([clause.look for clause in clauses])
            protected = tuple(aims[0].prediction.names)
            plans = [
                plan or _single(aim.look, "instant", self.instant.direction(aim), protected)
                for plan, aim in zip(known, aims, strict=True)
            ]
        elif all(known):
            plans = list(filter(None, known))
            protected = tuple(dict.fromkeys(name for plan in plans for name in plan.protected))
        else:
            names = "" if instant_only else ", ".join(self.trained.kinds)
            raise BundleError(f"{Atlas.missing(self.bundle)}{names and f'; without one it knows only: {names}'}")
        scaled = [plan.scaled(clause.amount) for plan, clause in zip(plans, clauses, strict=True)]
        return Plan(tuple(step for plan in scaled for step in plan.steps), protected)
