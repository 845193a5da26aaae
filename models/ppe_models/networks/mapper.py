"""StyleCLIP's latent mapper (Patashnik et al. 2021), which PPE trains too."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ppe_models.networks.generator import GAIN, activate

# The published name of each group of latent rows, and where it starts and stops.
Groups = dict[str, tuple[int, int | None]]

LEVELS: Groups = {"course_mapping": (0, 4), "medium_mapping": (4, 8), "fine_mapping": (8, None)}
SINGLE: Groups = {"mapping": (0, None)}
LAYERS = 4
RATE = 0.01
STEP = 0.1


def layer_names(group: str) -> list[str]:
    return [f"{group}.mapping.{i + 1}" for i in range(LAYERS)]


def groups_of(state: Mapping[str, Tensor]) -> Groups:
    present = {key.partition(".")[0] for key in state}
    return SINGLE if "mapping" in present else {group: rows for group, rows in LEVELS.items() if group in present}


class Mapper(nn.Module):
    """W+ [B,L,W] to the change that an edit of strength 1 adds. Rows from `reach` on are left as they are."""

    def __init__(self, state: Mapping[str, Tensor], reach: int | None = None) -> None:
        super().__init__()
        self.groups, self.reach, self.names = groups_of(state), reach, list(state)
        self.tensors = nn.ParameterList(nn.Parameter(tensor.clone()) for tensor in state.values())

    def state(self) -> dict[str, Tensor]:
        return dict(zip(self.names, self.tensors, strict=True))

    def forward(self, latents: Tensor) -> Tensor:
        state, rows = self.state(), latents.shape[1]
        change = None
        for group, (start, stop) in self.groups.items():
            x = latents[:, start:stop]
            # Across the rows, not along them: the published mappers were trained so.
            x = x * torch.rsqrt(x.square().mean(1, keepdim=True) + 1e-8)
            x = x[:, : (self.reach or rows) - start]
            for name in layer_names(group):
                weight, bias = state[f"{name}.weight"], state[f"{name}.bias"]
                x = GAIN * activate(F.linear(x * (RATE / math.sqrt(weight.shape[1])), weight, RATE * bias))
            x = F.pad(x, (0, 0, start, rows - start - x.shape[1]))
            change = x if change is None else change + x
        assert change is not None
        return STEP * change
