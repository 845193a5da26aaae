"""The two kinds of edit that are trained. Each turns latents into edited styles, and tells how large its change is."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ppe_sdk.aims import Aim
from ppe_sdk.direction import Direction, TrainedDirection
from ppe_training.checkpoints.mappers import MapperCheckpoint
from ppe_training.networks.mapper import LEVELS, RATE, Mapper, layer_names
from ppe_training.rig import Rig

# Of a new mapper's last layers, so that training starts from nearly no change.
QUIET_START = 0.05
# Each step moves every channel of a direction this share of a full step towards zero, so that few stay in use.
SHRINKAGE = 0.1


class Learner(nn.Module, ABC):
    @abstractmethod
    def edit(self, latents: Tensor) -> tuple[Tensor, Tensor]: ...

    def after_step(self, rate: float) -> None:
        """`rate` is the learning rate of that step."""

    @abstractmethod
    def encode(self, aim: Aim, record: Mapping[str, Any]) -> bytes: ...


class MapperLearner(Learner):
    """The paper's three levels. The fine one stops at the last row that the preview shows."""

    def __init__(self, rig: Rig, seed: int) -> None:
        super().__init__()
        self._rig, random = rig, torch.Generator().manual_seed(seed)
        reach, width = rig.preview.reach, rig.info.latent_width
        state = {}
        for names in (layer_names(group) for group, (start, _) in LEVELS.items() if start < reach):
            for name in names:
                weight = torch.randn(width, width, generator=random) / RATE
                state[f"{name}.weight"] = weight * (QUIET_START if name == names[-1] else 1)
                state[f"{name}.bias"] = torch.zeros(width)
        self.mapper = Mapper(state, reach).to(rig.device)

    def edit(self, latents: Tensor) -> tuple[Tensor, Tensor]:
        change = self.mapper(latents)
        return self._rig.generator.styles(latents + change), change.square().mean()

    def encode(self, aim: Aim, record: Mapping[str, Any]) -> bytes:
        state = {name: tensor.detach().cpu() for name, tensor in self.mapper.state().items()}
        label = self._rig.info.label
        return MapperCheckpoint(aim.look, state, aim.prediction.names, label, self.mapper.reach, record).encode()


class DirectionLearner(Learner):
    """Each channel is learnt in a unit that costs the same, so costly ones move slowly."""

    def __init__(self, rig: Rig, start: Direction, costs: np.ndarray) -> None:
        super().__init__()
        self._rig = rig
        self._units = rig.spread[: len(costs)] * torch.from_numpy(costs).to(rig.device).rsqrt()
        offsets = torch.zeros(len(costs))
        offsets[torch.from_numpy(start.channels).long()] = torch.from_numpy(start.offsets)
        self.amounts = nn.Parameter(offsets.to(rig.device) / self._units.clamp_min(1e-12))

    def edit(self, latents: Tensor) -> tuple[Tensor, Tensor]:
        offsets = F.pad(self.amounts * self._units, (0, self._rig.info.style_width - len(self.amounts)))
        return self._rig.generator.styles(latents) + offsets, self.amounts.square().mean()

    def after_step(self, rate: float) -> None:
        self.amounts.data.copy_(F.softshrink(self.amounts.data, SHRINKAGE * rate))

    def encode(self, aim: Aim, record: Mapping[str, Any]) -> bytes:
        offsets = (self.amounts.detach() * self._units).cpu().numpy()
        direction = Direction(np.flatnonzero(offsets), offsets[offsets != 0])
        return TrainedDirection(aim.look, direction, tuple(aim.prediction.names), record).encode(self._rig.info)
