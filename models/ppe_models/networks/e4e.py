"""e4e (Tov et al. 2021) and pSp, which differ only in how their heads are summed."""

from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ppe_models.networks.irse import Trunk

SIZE = 256
# The trunk's units that feed the pyramid, finest first.
TAPS = (6, 20, 23)
# Where the heads that read the middle level, and the finest, begin.
LEVEL_STARTS = (3, 7)


def _level_of(head: int) -> int:
    return sum(head >= start for start in LEVEL_STARTS)


class _Head(nn.Module):
    def __init__(self, level: int, width: int) -> None:
        super().__init__()
        self.convs = nn.Sequential()
        for i in range(4 + level):
            self.convs.extend([nn.Conv2d(width if i else 512, width, 3, 2, 1), nn.LeakyReLU(0.01)])
        self.linear = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return self.linear(self.convs(x).flatten(1) * self.linear.in_features**-0.5).float()


class E4E(Trunk):
    """RGB [B,3,256,256] in [-1, 1] to latents [B, rows, width]. Its parts bear the published file's names."""

    size = SIZE

    def __init__(self, rows: int, width: int, shares_first: bool) -> None:
        super().__init__()
        self.shares_first = shares_first
        self.styles = nn.ModuleList(_Head(_level_of(head), width) for head in range(rows))
        self.latlayer1, self.latlayer2 = nn.Conv2d(256, 512, 1), nn.Conv2d(128, 512, 1)
        self.average = nn.Buffer(torch.zeros(rows, width))

    def lower_precision(self, dtype: torch.dtype) -> Self:
        """The average stays in fp32."""
        for part in self.children():
            part.to(dtype)
        return self

    def forward(self, faces: Tensor) -> Tensor:
        x, taps = self.input_layer(faces.to(self.latlayer1.weight.dtype)), []
        for i, unit in enumerate(self.body):
            x = unit(x)
            taps += [x] if i in TAPS else []
        levels = [x]
        for lateral, tap in ((self.latlayer1, taps[1]), (self.latlayer2, taps[0])):
            levels.append(F.interpolate(levels[-1], tap.shape[2:], mode="bilinear", align_corners=True) + lateral(tap))
        first, *others = (head(levels[_level_of(i)]) for i, head in enumerate(self.styles))
        return torch.stack([first, *(first + row if self.shares_first else row for row in others)], 1) + self.average
