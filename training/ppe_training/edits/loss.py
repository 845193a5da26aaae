"""Equation 8, with the further terms that a direction uses."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ppe_sdk.editing.instant.predict import EntanglementPredictor
from ppe_sdk.editing.instant.targets import EditTarget
from ppe_training.edits.colour_loss import ColourLoss
from ppe_training.edits.regions import inside
from ppe_training.frozen_models import FrozenModels

# How much of the running mean of each attribute's change is kept from step to step.
MEMORY = 0.85
# On the pixel scale of -1 to 1.
PLAIN_CHANGE = 0.03


@dataclass(frozen=True)
class Coefficients:
    """The defaults are the paper's. The CLIP term's coefficient is 1."""

    l2: float = 0.8
    identity: float = 0.1
    entanglement: float = 100.0
    # On the rest of the vocabulary, as a share of `entanglement`.
    others: float = 0.0
    # The share of these two terms that punishes an attribute's mean change over faces, not each face's own.
    pooled: float = 0.0
    pixels: float = 0.0
    backdrop: float = 0.0
    # On the pixels outside the edit's region.
    outside: float = 0.0
    tint: float = 0.0
    # Whether a change in cosine counts in units of its range over the image set, as in equation 12.
    relative: bool = False
    # A face pulls less as its effect nears this, so that those which lag behind count most.
    goal: float = math.inf


class Features(NamedTuple):
    pictures: Tensor
    embeddings: Tensor
    identities: Tensor


def extract_features(models: FrozenModels, styles: Tensor) -> Features:
    pictures = models.preview(styles)
    return Features(pictures, models.embed(pictures), models.identity(pictures))


class Loss:
    def __init__(
        self,
        models: FrozenModels,
        predictor: EntanglementPredictor,
        target: EditTarget,
        coefficients: Coefficients,
        region: str = "whole",
        tint: ColourLoss | None = None,
    ) -> None:
        self._tint, kept = (
            tint,
            torch.from_numpy(~inside([region], models.preview.size)).to(models.device, torch.float32),
        )
        self._outside = kept / kept.mean().clamp_min(1e-6)
        self._coefficients, self._backdrop = coefficients, models.backdrop / models.backdrop.mean()
        protected, others = target.prediction.protected, target.prediction.others
        texts = np.vstack([target.vector, predictor.vectors[protected + others]])
        units = predictor.ranges(texts) if coefficients.relative else np.ones(len(texts), np.float32)
        self._texts = torch.from_numpy(texts / units[:, None]).to(models.device)
        shares = [1 / len(protected) for _ in protected] + [coefficients.others / len(others) for _ in others]
        self._weights = coefficients.entanglement * torch.tensor(shares, device=models.device)
        # Part of a run's saved state.
        self.mean_change = torch.zeros_like(self._weights)

    def __call__(self, before: Features, after: Features, size: Tensor) -> Tensor:
        """`size` is the L2 term before its coefficient."""
        coefficients = self._coefficients
        moved = (after.embeddings - before.embeddings) @ self._texts.T
        effect, dragged = moved[:, 0], moved[:, 1:]
        self.mean_change.lerp_(dragged.detach().mean(0), 1 - MEMORY)
        # The second has the gradient of the mean's square.
        squares = torch.lerp(dragged.square(), 2 * self.mean_change * dragged, coefficients.pooled)
        repainted = (after.pictures - before.pictures).abs().mean(1)
        # Past a plain change, more costs little: a strong change in one place is wanted, a faint one everywhere is not.
        stray = PLAIN_CHANGE * torch.log1p(repainted / PLAIN_CHANGE)
        goal = coefficients.goal
        shortfall = -effect if math.isinf(goal) else (goal - effect).relu().square() / goal
        return (
            shortfall.mean()
            + coefficients.l2 * size
            + coefficients.identity * (1 - (after.identities * before.identities).sum(1)).mean()
            + (squares @ self._weights).mean()
            + coefficients.pixels * stray.mean()
            + coefficients.backdrop * (repainted * self._backdrop).mean()
            + coefficients.outside * (repainted * self._outside).mean()
            + (coefficients.tint * self._tint(after.pictures) if self._tint else 0)
        )
