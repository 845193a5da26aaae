"""The small encoder: a ResNet-18 that reads an aligned face's coordinates in a space of latents near W."""

from typing import Self

import timm
import torch
from torch import Tensor, nn

SIZE = 160
NARROWED = 192


class SmallEncoder(nn.Module):
    """RGB [B,3,SIZE,SIZE] in [-1, 1] to coordinates [B,K]. `start` is a file of ImageNet weights for the trunk."""

    size = SIZE

    def __init__(self, dimensions: int, start: str | None = None) -> None:
        super().__init__()
        self.trunk = timm.create_model(
            "resnet18", bool(start), pretrained_cfg_overlay={"file": start}, num_classes=0, global_pool=""
        )
        self.narrow = nn.Sequential(nn.Conv2d(512, NARROWED, 1, bias=False), nn.BatchNorm2d(NARROWED))
        # Where things are matters, so the cells are not pooled.
        self.head = nn.Linear(NARROWED * (SIZE // 32) ** 2, dimensions)
        nn.init.zeros_(self.head.weight)

    def lower_precision(self, dtype: torch.dtype) -> Self:
        return self.to(dtype)

    def forward(self, faces: Tensor) -> Tensor:
        cells = self.narrow(self.trunk(2 * faces.to(self.head.weight.dtype)))
        return self.head(torch.flatten(cells, 1)).float()
