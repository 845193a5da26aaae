"""The one training loop, for mappers and directions."""

import math
from dataclasses import asdict, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ppe_sdk.aims import Aim, Aimer
from ppe_sdk.atlas import Atlas
from ppe_sdk.bundle import Bundle
from ppe_sdk.direction import Direction
from ppe_sdk.errors import InputError
from ppe_sdk.files import write_bytes
from ppe_sdk.instant import InstantEdits
from ppe_sdk.regions import regions_of
from ppe_sdk.text_encoder import unit_rows
from ppe_sdk.tokenizer import clean
from ppe_sdk.wording import read_clauses
from ppe_training.descent import Schedule, descend, rows_at
from ppe_training.edits.learners import DirectionLearner, Learner, MapperLearner
from ppe_training.edits.loss import Loss, View, view
from ppe_training.edits.recipe import Recipe
from ppe_training.edits.tint import Tint
from ppe_training.resuming import SavedRun
from ppe_training.rig import Rig
from ppe_training.vocabulary import Vocabulary

TRUNCATION = 0.8
BETAS = (0.8, 0.99)
REMEMBERED_FACES = 512
AVOIDANCE = 0.45
TINT_FACES, TINT_CHANNELS = 8, 100


def look_to_train(text: str) -> str:
    """Refuses a text that is read as several changes, or as less of something."""
    clauses = read_clauses(text)
    if len(clauses) > 1 or clauses[0].amount < 0:
        looks = " and ".join(repr(clause.look) for clause in clauses)
        raise InputError(f"an edit is trained towards one look: train {looks}, and {text!r} will then use that")
    return clauses[0].look


class Trainer:
    """Holds the networks and the unedited faces, which several edits can share."""

    def __init__(self, bundle: Bundle, rig: Rig, vocabulary: Vocabulary, latents: np.ndarray | None = None) -> None:
        self._bundle, self._rig, self._latents = bundle, rig, latents
        self._aimer = Aimer(rig.embed_texts, vocabulary.hierarchy, vocabulary.images)
        self._data = (vocabulary.hierarchy, vocabulary.images, latents)
        self._face = lru_cache(REMEMBERED_FACES)(self._look_at)

    def train(self, text: str, recipe: Recipe, path: Path) -> None:
        """Writes the trained file. A run that was killed goes on from its last saved step."""
        look = look_to_train(text)
        aim = replace(self._aimer.aims([clean(recipe.toward or look)], recipe.protected)[0], look=look)
        if recipe.avoid:
            avoided = self._rig.embed_texts([clean(recipe.avoid)])[0]
            aim = replace(aim, vector=unit_rows(aim.vector - AVOIDANCE * avoided))
        region = recipe.region or regions_of(look)[0]
        tint = Tint(region, recipe.colour) if recipe.colour else None
        learner = self._learner(aim, recipe, tint)
        run = SavedRun(self._rig.key, *self._data, aim.look, recipe)
        loss = Loss(self._rig, self._aimer.predictor, aim, recipe.coefficients, region, tint)
        self._optimise(learner, loss, recipe, run, aim.look)
        record: dict = asdict(recipe) | {"identity": self._rig.identity.name, "clip": self._rig.clip.name}
        record["coefficients"] = {key: value for key, value in record["coefficients"].items() if math.isfinite(value)}
        write_bytes(path, learner.encode(aim, record))
        run.discard()

    @cached_property
    def _instant(self) -> InstantEdits:
        return InstantEdits(Atlas.of(self._bundle), self._aimer)

    def _learner(self, aim: Aim, recipe: Recipe, tint: Tint | None) -> Learner:
        if recipe.kind == "mapper":
            return MapperLearner(self._rig, recipe.seed)
        costs, instant = self._instant.costs, self._instant.direction(aim, recipe.telltale)
        offsets = recipe.breadth * self._instant.broad(aim)
        offsets[instant.channels] += recipe.strength * instant.offsets
        channels = (
            np.flatnonzero(offsets) if tint is None else np.union1d(offsets.nonzero(), self._tinting(tint, costs))
        )
        return DirectionLearner(
            self._rig, Direction(channels, offsets[channels]), costs, recipe.adaptation, recipe.presence
        )

    def _tinting(self, tint: Tint, costs: np.ndarray) -> np.ndarray:
        """The channels that bring the colour nearest at the least cost."""
        styles = self._rig.generator.styles(self._rig.faces(TINT_FACES, 4, TRUNCATION)).requires_grad_()
        slope = torch.autograd.grad(tint(self._rig.preview(styles)), styles)[0].sum(0) * self._rig.spread
        return np.argsort(-slope[: len(costs)].abs().cpu().numpy() / costs**0.5)[:TINT_CHANNELS]

    def _optimise(self, learner: Learner, loss: Loss, recipe: Recipe, run: SavedRun, title: str) -> None:
        count = recipe.faces if self._latents is None else len(self._latents)

        def loss_at(step: int) -> Tensor:
            faces = [self._face(recipe.seed, row) for row in rows_at(step, recipe.batch, count, recipe.seed)]
            latents, *before = (torch.cat(column) for column in zip(*faces, strict=True))
            styles, size = learner.edit(latents)
            return loss(View(*before), view(self._rig, styles), size)

        schedule = Schedule(recipe.steps, recipe.rate, BETAS)
        descend(title, learner.groups(), loss_at, schedule, run, {"mean change": loss.mean_change})

    def _look_at(self, seed: int, index: int) -> tuple[Tensor, ...]:
        if self._latents is None:
            latent = self._rig.faces(1, (seed + 1) * 2**32 + index, TRUNCATION)
        else:
            latent = torch.tensor(self._latents[index : index + 1], device=self._rig.device)
        return latent, *view(self._rig, self._rig.generator.styles(latent))
