"""From what a caller asks for to the colours, mappers and directions that do it."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ppe_sdk.bundle import arrayfile
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.clip.tokenizer import Tokenizer, clean_text
from ppe_sdk.editing.catalogue import EditCatalogue, plan_of_direction
from ppe_sdk.editing.colours.requests import read_colour_request
from ppe_sdk.editing.instant.atlas import Atlas
from ppe_sdk.editing.instant.solver import InstantSolver
from ppe_sdk.editing.parsing.parts import Part
from ppe_sdk.editing.plan import EditPlan, single_step
from ppe_sdk.editing.request_parser import Clause, parse_request
from ppe_sdk.errors import BundleError, ModelError

PLAN_CACHE_SIZE = 4096


class Planner:
    """A text gets the user's own mapper or direction, else a colour, else the shipped direction, else the instant edit.

    On a generated face a shipped direction comes before a colour, since there the generator draws it whole.
    """

    def __init__(self, bundle: Bundle, instant: InstantSolver | None, tokenizer: Tokenizer) -> None:
        self._bundle, self.trained = bundle, EditCatalogue(bundle)
        self._plan_text = lru_cache(PLAN_CACHE_SIZE)(_TextPlanner(bundle, self.trained, instant, tokenizer).plan)

    def plan(self, edit: str | Path, instant: bool, generated: bool) -> EditPlan:
        if isinstance(edit, str):
            return self._plan_text(clean_text(edit), instant, generated)
        if arrayfile.kind_of(edit) == "mapper":
            raise ModelError(f"{edit} is a mapper: fuse it with `ppe build --mapper {edit}`, then edit by its text")
        return plan_of_direction(edit, self._bundle)


@dataclass(frozen=True)
class _TextPlanner:
    """Apart from `Planner`, so that the cache there does not refer to its own holder."""

    bundle: Bundle
    trained: EditCatalogue
    instant: InstantSolver | None
    tokenizer: Tokenizer

    def plan(self, text: str, instant_only: bool, generated: bool) -> EditPlan:
        self.tokenizer.encode(text)  # Refuses a text that is too long, even if each of its clauses is not.
        if not instant_only and self.trained.find(text) and (whole := self._known(text, generated)):
            return whole
        clauses = parse_request(text)
        if not instant_only:
            clauses = [single for clause in clauses for single in self._apart(clause)]
        known = [None if instant_only else self._known(clause.attribute, generated) for clause in clauses]
        is_drawn = not all(plan and plan.colours for plan in known)
        if self.instant is not None and is_drawn and (len(clauses) > 1 or not all(known)):
            targets = self.instant.target_encoder.encode([clause.attribute for clause in clauses])
            protected = tuple(targets[0].prediction.names)
            plans = [
                plan or single_step(target.attribute, "instant", self.instant.direction(target), protected)
                for plan, target in zip(known, targets, strict=True)
            ]
        elif all(known):
            plans = list(filter(None, known))
            protected = tuple(dict.fromkeys(name for plan in plans for name in plan.protected))
        else:
            names = "" if instant_only else ", ".join(self.trained.kinds)
            raise BundleError(f"{Atlas.missing(self.bundle)}{names and f'; without one it knows only: {names}'}")
        scaled = [plan.scaled(clause.amount) for plan, clause in zip(plans, clauses, strict=True)]
        return EditPlan(tuple(step for plan in scaled for step in plan.steps), protected)

    def _apart(self, clause: Clause) -> list[Clause]:
        """A colour is a step of its own: "long blond hair" is two."""
        request = None if self.trained.find(clause.attribute) else read_colour_request(clause.attribute)
        if request and request.recolouring.part == Part.BEARD and clause.amount <= -1:
            return [Clause(request.noun, clause.amount)]  # In "shave the grey beard", the colour only describes it.
        if request is None or not request.shapes:
            return [clause]
        return [Clause(attribute, clause.amount) for attribute in (*request.shapes, request.text)]

    def _known(self, attribute: str, generated: bool) -> EditPlan | None:
        request = read_colour_request(attribute)
        trained = self.trained.find(attribute) or (self.trained.find(request.text) if request else None)
        if request is None or (trained and (generated or self.trained.is_users_own(trained.listed[0].text))):
            return trained
        return single_step(request.text, "colour", request.recolouring, ())
