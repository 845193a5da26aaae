"""The two kinds of edit that are trained. Each turns latents into edited styles, and tells how large its change is."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ppe_models.checkpoints.mappers import MapperCheckpoint
from ppe_models.networks.mapper import LEVELS, RATE, Mapper, layer_names
from ppe_sdk.editing.direction import AttributeProbe, Direction, TrainedDirection
from ppe_sdk.editing.instant.targets import EditTarget
from ppe_sdk.editing.latents import TRUNCATION
from ppe_training.frozen_models import FrozenModels

# Of a new mapper's last layers, so that training starts from nearly no change.
QUIET_START = 0.05
# A mapper's biases learn what all faces share. At the weights' pace they would need tens of thousands of steps.
BIAS_LR_MULTIPLIER = 60.0
# A direction's channel moves by at least this share of its starting value for a unit of correction.
FADING = 0.5
PROBE_FIT_FACES = 1024


class Learner(nn.Module, ABC):
    @abstractmethod
    def edit(self, latents: Tensor) -> tuple[Tensor, Tensor]: ...

    def groups(self) -> list[dict[str, Any]]:
        """For the optimiser. `lr_multiplier` multiplies the learning rate."""
        return [{"params": list(self.parameters()), "lr_multiplier": 1.0}]

    @abstractmethod
    def encode(self, target: EditTarget, record: Mapping[str, Any]) -> bytes: ...


class MapperLearner(Learner):
    """The paper's three levels. The fine one stops at the last row that the preview shows."""

    def __init__(self, models: FrozenModels, seed: int) -> None:
        super().__init__()
        self._models, random = models, torch.Generator().manual_seed(seed)
        reach, width = models.preview.reach, models.info.latent_width
        state = {}
        for names in (layer_names(group) for group, (start, _) in LEVELS.items() if start < reach):
            for name in names:
                weight = torch.randn(width, width, generator=random) / RATE
                state[f"{name}.weight"] = weight * (QUIET_START if name == names[-1] else 1)
                state[f"{name}.bias"] = torch.zeros(width)
        self.mapper = Mapper(state, reach).to(models.device)

    def edit(self, latents: Tensor) -> tuple[Tensor, Tensor]:
        change = self.mapper(latents)
        return self._models.generator.styles(latents + change), change.square().mean()

    def groups(self) -> list[dict[str, Any]]:
        tensors = list(self.parameters())
        return [
            {"params": tensors[0::2], "lr_multiplier": 1.0},
            {"params": tensors[1::2], "lr_multiplier": BIAS_LR_MULTIPLIER},
        ]

    def encode(self, target: EditTarget, record: Mapping[str, Any]) -> bytes:
        state = {name: tensor.detach().cpu() for name, tensor in self.mapper.state().items()}
        label = self._models.info.label
        return MapperCheckpoint(
            target.attribute, state, target.prediction.names, label, self.mapper.reach, record
        ).encode()


class DirectionLearner(Learner):
    """Learns a correction to each channel of a start.

    Costly channels move slowly, except that any can fade out within a run.
    """

    def __init__(
        self, models: FrozenModels, start: Direction, costs: np.ndarray, adaptation: float, presence: float
    ) -> None:
        super().__init__()
        self._models = models
        self._channels = torch.from_numpy(start.channels).long().to(models.device)
        self._start = torch.from_numpy(start.offsets).to(models.device)
        channel_std, cost = (
            models.channel_std[self._channels],
            torch.from_numpy(costs[start.channels]).to(models.device),
        )
        self._units = torch.hypot(channel_std * cost.rsqrt(), FADING * self._start)
        self._probe = self._fit_probe(self._start * cost / channel_std.square().clamp_min(1e-12), adaptation)
        self._probe = replace(self._probe, presence=presence * adaptation or None)
        self.corrections = nn.Parameter(torch.zeros_like(self._start))

    def _fit_probe(self, weights: Tensor, adaptation: float) -> AttributeProbe:
        """How far along the start a face lies, as `adaptation` times its standard score. Styles are linear in W+."""
        faces = self._models.faces(PROBE_FIT_FACES, 3, TRUNCATION).clone().requires_grad_()
        scores = self._models.generator.styles(faces)[:, self._channels] @ weights
        gradient = torch.autograd.grad(scores[0], faces)[0][0] * adaptation / scores.detach().std().clamp_min(1e-12)
        return AttributeProbe(gradient.cpu().numpy(), -float((gradient * faces.detach().mean(0)).sum()))

    def _offsets(self) -> Tensor:
        return self._start + self.corrections * self._units

    def edit(self, latents: Tensor) -> tuple[Tensor, Tensor]:
        offsets = self._start.new_zeros(self._models.info.style_width).index_put((self._channels,), self._offsets())
        amounts = 1 - torch.from_numpy(self._probe.score(latents.cpu().numpy())).to(offsets)
        return self._models.generator.styles(latents) + amounts[:, None] * offsets, self.corrections.square().mean()

    def encode(self, target: EditTarget, record: Mapping[str, Any]) -> bytes:
        direction = Direction(self._channels.cpu().numpy(), self._offsets().detach().cpu().numpy(), self._probe)
        return TrainedDirection(target.attribute, direction, tuple(target.prediction.names), record).encode(
            self._models.info
        )
