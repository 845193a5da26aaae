"""IR-SE50: the ArcFace recogniser behind the paper's identity loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

# Channels, and how many units have them.
STAGES = ((64, 3), (128, 4), (256, 14), (512, 3))
SIZE = 112


class _Excitation(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.fc1 = nn.Conv2d(width, width // 16, 1, bias=False)
        self.fc2 = nn.Conv2d(width // 16, width, 1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return x * torch.sigmoid(self.fc2(F.relu(self.fc1(x.mean((2, 3), keepdim=True)))))


class _Unit(nn.Module):
    def __init__(self, before: int, width: int, stride: int) -> None:
        super().__init__()
        self.shortcut_layer: nn.Module = nn.MaxPool2d(1, stride)
        if before != width:
            self.shortcut_layer = nn.Sequential(nn.Conv2d(before, width, 1, stride, bias=False), nn.BatchNorm2d(width))
        self.res_layer = nn.Sequential(
            nn.BatchNorm2d(before),
            nn.Conv2d(before, width, 3, 1, 1, bias=False),
            nn.PReLU(width),
            nn.Conv2d(width, width, 3, stride, 1, bias=False),
            nn.BatchNorm2d(width),
            _Excitation(width),
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.shortcut_layer(x) + self.res_layer(x)


class Trunk(nn.Module):
    """What the recogniser and e4e share. Its parts bear the published files' names."""

    def __init__(self) -> None:
        super().__init__()
        self.input_layer = nn.Sequential(nn.Conv2d(3, 64, 3, 1, 1, bias=False), nn.BatchNorm2d(64), nn.PReLU(64))
        self.body, before = nn.Sequential(), 64
        for width, count in STAGES:
            for i in range(count):
                self.body.append(_Unit(before, width, 1 if i else 2))
                before = width


class IRSE50(Trunk):
    """Face crops [B,3,112,112] in [-1, 1] to unit vectors."""

    def __init__(self) -> None:
        super().__init__()
        self.output_layer = nn.Sequential(
            nn.BatchNorm2d(512), nn.Identity(), nn.Flatten(), nn.Linear(512 * 7 * 7, 512), nn.BatchNorm1d(512)
        )

    def forward(self, crops: Tensor) -> Tensor:
        x = self.input_layer(crops.to(self.input_layer[0].weight.dtype))  # type: ignore[arg-type]
        return F.normalize(self.output_layer(self.body(x)).float(), dim=-1)
