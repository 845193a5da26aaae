"""From what a caller asks for to the retouches, mappers and directions that do it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from ppe_sdk.bundle import arrayfile
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.clip.tokenizer import Tokenizer, clean_text
from ppe_sdk.editing.catalogue import EditCatalogue, plan_of_direction
from ppe_sdk.editing.colours.requests import read_colour_request
from ppe_sdk.editing.instant.atlas import Atlas
from ppe_sdk.editing.instant.solver import InstantSolver
from ppe_sdk.editing.plan import EditPlan, single_step
from ppe_sdk.editing.requests.names import canonical_name
from ppe_sdk.editing.requests.reader import read_as_given, read_request
from ppe_sdk.editing.requests.request import Clause, Request
from ppe_sdk.editing.restoring.restoration import find_restoration
from ppe_sdk.errors import BundleError, ModelError

PLAN_CACHE_SIZE = 4096
# A photo keeps its own fine detail, so an age takes this much of a step for wrinkles with it. True is more of it.
WRINKLES = {("older", True): 0.55, ("younger", False): 0.55, ("younger", True): -0.9, ("older", False): -0.9}


class Planner:
    """A text gets the user's own mapper or direction, else a retouch, else the shipped direction, else is instant.

    On a generated face a shipped direction comes before a retouch, since there the generator draws it whole.
    """

    def __init__(self, bundle: Bundle, instant: InstantSolver | None, tokenizer: Tokenizer) -> None:
        self._bundle, self.trained = bundle, EditCatalogue(bundle)
        texts = _TextPlanner(bundle, self.trained, instant, tokenizer)
        self._plan_text = lru_cache(PLAN_CACHE_SIZE)(texts.plan)
        self._changed_by = lru_cache(PLAN_CACHE_SIZE)(texts.changed_by)

    def plan(self, edits: Sequence[tuple[str | Path, float]], instant: bool, generated: bool) -> EditPlan:
        """For edits that are stacked, each with its strength."""
        plan = EditPlan.joined(
            [self._plan_one(edit, amount < 0, instant, generated).scaled(amount) for edit, amount in edits]
        )
        if not plan.protected:
            return plan
        # What one step holds still, another may change.
        texts = tuple(step.text for step in plan.listed)
        changed = self._changed_by(texts) if len(texts) > 1 else {canonical_name(texts[0])}
        kept = [name for name in plan.kept if canonical_name(name) not in map(canonical_name, texts)]
        held = [name for name in plan.protected if canonical_name(name) not in changed]
        return replace(plan, protected=tuple(dict.fromkeys([*kept, *held])))

    def _plan_one(self, edit: str | Path, reverse: bool, instant: bool, generated: bool) -> EditPlan:
        if isinstance(edit, str):
            return self._plan_text(clean_text(edit), reverse, instant, generated)
        if arrayfile.kind_of(edit) == "mapper":
            raise ModelError(f"{edit} is a mapper: fuse it with `ppe build --mapper {edit}`, then edit by its text")
        return plan_of_direction(edit, self._bundle)


@dataclass(frozen=True)
class _TextPlanner:
    """Apart from `Planner`, so that the caches there do not refer to their own holder."""

    bundle: Bundle
    trained: EditCatalogue
    instant: InstantSolver | None
    tokenizer: Tokenizer

    def plan(self, text: str, reverse: bool, instant_only: bool, generated: bool) -> EditPlan:
        self.tokenizer.encode(text)  # Refuses a text that is too long, even if each of its clauses is not.
        request = read_as_given(text) if instant_only else self._read(text)
        known = [None if instant_only else self._known(clause, reverse, generated) for clause in request.clauses]
        plans = list(filter(None, known)) if all(known) else self._with_instant(request, known, instant_only)
        joined = EditPlan.joined([plan.scaled(one.amount) for plan, one in zip(plans, request.clauses, strict=True)])
        return replace(joined, protected=(*request.kept, *joined.protected), kept=request.kept, person=request.person)

    def changed_by(self, texts: tuple[str, ...]) -> set[str]:
        """The canonical names of these attributes, of their synonyms, and of their rivals."""
        names = list(texts)
        if self.instant is not None:
            encoder = self.instant.target_encoder
            names += encoder.predictor.freed_by(encoder.describe(texts))
        return set(map(canonical_name, names))

    def _read(self, text: str) -> Request:
        return Request((Clause(text),)) if self.trained.find(text) else read_request(text, self.trained.own_names)

    def _known(self, clause: Clause, reverse: bool, generated: bool) -> EditPlan | None:
        colour, trained = read_colour_request(clause.attribute), self.trained.find(clause.attribute)
        if trained and (generated or trained.listed[0].text in self.trained.own_names):
            return trained
        if colour:
            return single_step(colour.text, "colour", colour.recolouring, ())
        is_more = (clause.amount > 0) != reverse
        if restoration := find_restoration(clause.attribute, is_more):
            return single_step(restoration[0], "retouch", restoration[1], ())
        if trained and (share := WRINKLES.get((canonical_name(clause.attribute), is_more))):
            lines = self._known(Clause("with wrinkles", share), False, generated)
            return replace(trained, companions=lines.scaled(share if is_more else -share).steps if lines else ())
        return trained

    def _with_instant(self, request: Request, known: Sequence[EditPlan | None], instant_only: bool) -> list[EditPlan]:
        if self.instant is None:
            names = "" if instant_only else ", ".join(self.trained.kinds)
            raise BundleError(f"{Atlas.missing(self.bundle)}{names and f'; without one it knows only: {names}'}")
        attributes = [clause.attribute for clause in request.clauses]
        targets = self.instant.target_encoder.encode(attributes, kept=request.kept)
        protected = tuple(targets[0].prediction.names)
        return [
            plan or single_step(target.attribute, "instant", self.instant.direction(target), protected)
            for plan, target in zip(known, targets, strict=True)
        ]
