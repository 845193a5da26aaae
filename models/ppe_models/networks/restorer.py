"""The restorer, which takes a thing off a face, on the photo's own pixels.

Pictures are RGB [B,3,S,S] from 0 to 1, with S a multiple of 32.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ppe_sdk.editing.restoring.tasks import Task

CONDITION_WIDTH = 64
# What the layers of these names first multiply their input's spread by. With torch's default, it fades with depth.
FIRST_GAINS = {"first": 2**0.5, "second": 0.3, "narrow": 0.3, "head": 0}


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = nn.Conv2d(width, width, 3, padding=1), nn.Conv2d(width, width, 3, padding=1)
        self.film = nn.Linear(CONDITION_WIDTH, 2 * width)

    def forward(self, x: Tensor, condition: Tensor) -> Tensor:
        gain, bias = self.film(condition)[..., None, None].chunk(2, 1)
        return x + self.second(F.silu(torch.addcmul(bias, self.first(x), 1 + gain.tanh())))


class Restorer(nn.Module):
    """A U-Net from half size down, steered by its task. It has no norm, so a crop gives what the whole gives.

    It sees the picture, the log of its lightness, noise and each pixel's place. It gives the logit of a gate, which is
    where the thing lies, and a change.
    """

    def __init__(self, widths: Sequence[int] = (48, 96, 160, 192, 224)) -> None:
        super().__init__()
        self.condition = nn.Sequential(
            nn.Linear(len(Task), CONDITION_WIDTH), nn.SiLU(), nn.Linear(CONDITION_WIDTH, CONDITION_WIDTH), nn.SiLU()
        )
        self.stem = nn.Conv2d(7, widths[0], 4, 2, 1)
        self.down, self.up = (nn.ModuleList(_Block(width) for width in widths) for _ in range(2))
        self.halve = nn.ModuleList(nn.Conv2d(fine, coarse, 2, 2) for fine, coarse in pairwise(widths))
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairwise(widths))
        self.head = nn.Conv2d(widths[0], 4 * 4, 3, padding=1)
        for name, layer in self.named_modules():
            if isinstance(layer, nn.Conv2d):
                gain = next((gain for part, gain in FIRST_GAINS.items() if part in name), 1)
                nn.init.normal_(layer.weight, std=gain / layer.weight[0].numel() ** 0.5)
                nn.init.zeros_(layer.bias)  # type: ignore[arg-type]

    def lower_precision(self, dtype: torch.dtype) -> Self:
        return self.to(dtype)

    def forward(self, picture: Tensor, noise: Tensor, places: Tensor, task: Tensor) -> tuple[Tensor, Tensor]:
        """`places` holds each pixel's x and y, in sides of the face's frame from its centre. `task` is one-hot."""
        dtype, logs = self.stem.bias.dtype, (picture.mean(1, keepdim=True).clamp_min(0) + 0.04).log()  # type: ignore[union-attr]
        x = torch.cat([4 * picture - 2, 1.5 * logs + 1.5, 0.5 * noise, 4 * places], 1)
        x, condition = self.stem(x.to(dtype)), self.condition(3 * task.to(dtype))
        skips = []
        for level, block in enumerate(self.down):
            x = block(self.halve[level - 1](x) if level else x, condition)
            skips.append(x)
        for level in reversed(range(len(skips))):
            if level < len(self.narrow):
                x = skips[level] + F.interpolate(self.narrow[level](x), scale_factor=2, mode="bilinear").to(x.dtype)
            x = self.up[level](x, condition)
        result = F.pixel_shuffle(self.head(x), 2).float()
        return result[:, :1] - 1, 0.25 * result[:, 1:]
