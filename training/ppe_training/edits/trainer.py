"""The one training loop, for mappers and directions."""

import math
from dataclasses import asdict, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.clip.text_encoder import l2_normalise
from ppe_sdk.clip.tokenizer import clean_text
from ppe_sdk.editing.direction import Direction
from ppe_sdk.editing.instant.atlas import Atlas
from ppe_sdk.editing.instant.solver import InstantSolver
from ppe_sdk.editing.instant.targets import EditTarget, TargetEncoder
from ppe_sdk.editing.requests.reader import read_as_given
from ppe_sdk.errors import InputError
from ppe_sdk.files import write_bytes
from ppe_training.attribute_vocabulary import Vocabulary
from ppe_training.edits.colour_loss import ColourLoss
from ppe_training.edits.learners import DirectionLearner, Learner, MapperLearner
from ppe_training.edits.loss import Features, Loss, extract_features
from ppe_training.edits.recipe import Recipe
from ppe_training.edits.regions import regions_of
from ppe_training.frozen_models import FrozenModels
from ppe_training.optimisation import Schedule, batch_indices, optimise
from ppe_training.resuming import ResumeState

TRUNCATION = 0.8
BETAS = (0.8, 0.99)
FACE_CACHE_SIZE = 512
AVOIDANCE = 0.45
TINT_FACES, TINT_CHANNELS = 8, 100


def attribute_to_train(text: str) -> str:
    """Refuses a text that is read as several changes, or as less of something."""
    clauses = read_as_given(text).clauses
    if len(clauses) > 1 or clauses[0].amount < 0:
        attributes = " and ".join(repr(clause.attribute) for clause in clauses)
        raise InputError(
            f"an edit is trained towards one attribute: train {attributes}, and {text!r} will then use that"
        )
    return clauses[0].attribute


class EditTrainer:
    """Holds the networks and the unedited faces, which several edits can share."""

    def __init__(
        self, bundle: Bundle, models: FrozenModels, vocabulary: Vocabulary, latents: np.ndarray | None = None
    ) -> None:
        self._bundle, self._models, self._latents = bundle, models, latents
        self._target_encoder = TargetEncoder(models.embed_texts, vocabulary.hierarchy, vocabulary.images)
        self._data = (vocabulary.hierarchy, vocabulary.images, latents)
        self._face = lru_cache(FACE_CACHE_SIZE)(self._unedited_face)

    def train(self, text: str, recipe: Recipe, path: Path) -> None:
        """Writes the trained file. A run that was killed goes on from its last saved step."""
        attribute = attribute_to_train(text)
        target = replace(
            self._target_encoder.encode([clean_text(recipe.toward or attribute)], recipe.protected)[0],
            attribute=attribute,
        )
        if recipe.avoid:
            avoided = self._models.embed_texts([clean_text(recipe.avoid)])[0]
            target = replace(target, vector=l2_normalise(target.vector - AVOIDANCE * avoided))
        region = recipe.region or regions_of(attribute)[0]
        colour_loss = ColourLoss(region, recipe.colour) if recipe.colour else None
        learner = self._learner(target, recipe, colour_loss)
        run = ResumeState(self._models.key, *self._data, target.attribute, recipe)
        loss = Loss(self._models, self._target_encoder.predictor, target, recipe.coefficients, region, colour_loss)
        self._optimise(learner, loss, recipe, run, target.attribute)
        record: dict = asdict(recipe) | {"identity": self._models.identity.name, "clip": self._models.clip.name}
        record["coefficients"] = {key: value for key, value in record["coefficients"].items() if math.isfinite(value)}
        write_bytes(path, learner.encode(target, record))
        run.discard()

    @cached_property
    def _instant(self) -> InstantSolver:
        return InstantSolver(Atlas.of(self._bundle), self._target_encoder)

    def _learner(self, target: EditTarget, recipe: Recipe, colour_loss: ColourLoss | None) -> Learner:
        if recipe.kind == "mapper":
            return MapperLearner(self._models, recipe.seed)
        costs, instant = self._instant.costs, self._instant.direction(target, recipe.telltale)
        offsets = recipe.breadth * self._instant.mean_difference(target)
        offsets[instant.channels] += recipe.strength * instant.offsets
        channels = (
            np.flatnonzero(offsets)
            if colour_loss is None
            else np.union1d(offsets.nonzero(), self._colour_channels(colour_loss, costs))
        )
        return DirectionLearner(
            self._models, Direction(channels, offsets[channels]), costs, recipe.adaptation, recipe.presence
        )

    def _colour_channels(self, colour_loss: ColourLoss, costs: np.ndarray) -> np.ndarray:
        """The channels that bring the colour nearest at the least cost."""
        styles = self._models.generator.styles(self._models.faces(TINT_FACES, 4, TRUNCATION)).requires_grad_()
        gradient = (
            torch.autograd.grad(colour_loss(self._models.preview(styles)), styles)[0].sum(0) * self._models.channel_std
        )
        return np.argsort(-gradient[: len(costs)].abs().cpu().numpy() / costs**0.5)[:TINT_CHANNELS]

    def _optimise(self, learner: Learner, loss: Loss, recipe: Recipe, run: ResumeState, title: str) -> None:
        count = recipe.faces if self._latents is None else len(self._latents)

        def loss_at(step: int) -> Tensor:
            faces = [self._face(recipe.seed, row) for row in batch_indices(step, recipe.batch, count, recipe.seed)]
            latents, *before = (torch.cat(column) for column in zip(*faces, strict=True))
            styles, size = learner.edit(latents)
            return loss(Features(*before), extract_features(self._models, styles), size)

        schedule = Schedule(recipe.steps, recipe.rate, BETAS)
        optimise(title, learner.groups(), loss_at, schedule, run, {"mean change": loss.mean_change})

    def _unedited_face(self, seed: int, index: int) -> tuple[Tensor, ...]:
        if self._latents is None:
            latent = self._models.faces(1, (seed + 1) * 2**32 + index, TRUNCATION)
        else:
            latent = torch.tensor(self._latents[index : index + 1], device=self._models.device)
        return latent, *extract_features(self._models, self._models.generator.styles(latent))
