"""The perceptual and adversarial losses: a frozen ResNet-18, and discriminators of patches."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.parametrizations import spectral_norm

from ppe_models.networks.parser import MEAN, STD
from ppe_sdk.editing.restoring.tasks import Task
from ppe_training.restorer.fields import channels

PIXEL_WIDTHS = (48, 96, 192)
# Of ResNet-18's first three stages, and of the heads on them.
FEATURE_WIDTHS, HEAD_WIDTH = (64, 128, 256), 128


class Features(nn.Module):
    """`state` is ResNet-18's in timm's layout. Its last stage is not needed."""

    def __init__(self, state: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.resnet = timm.create_model("resnet18", features_only=True, out_indices=(0, 1, 2, 3))
        self.resnet.load_state_dict({name: state[name] for name in self.resnet.state_dict()})
        self.eval().requires_grad_(False)

    def forward(self, picture: Tensor) -> list[Tensor]:
        standardised = (255 * picture - channels(MEAN, picture)) / channels(STD, picture)
        return self.resnet(standardised.contiguous(memory_format=torch.channels_last))


def perceptual_distance(found: list[Tensor], wanted: list[Tensor]) -> Tensor:
    pairs = zip(found, wanted, strict=True)
    return torch.stack([F.l1_loss(one, other.detach()) / (other.detach().mean() + 1e-3) for one, other in pairs]).sum()


def _convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> list[nn.Module]:
    return [spectral_norm(nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2)), nn.LeakyReLU(0.2, True)]


class Discriminator(nn.Module):
    """Says of each patch how real it looks, from the pixels and from each stage's features. There is a verdict for each
    task. It sees no whole face, so it cannot simply learn each person by heart."""

    def __init__(self) -> None:
        super().__init__()
        stages = [_convolution(*pair, 4, 2) for pair in pairwise((3, *PIXEL_WIDTHS))]
        self.stages = nn.ModuleList(nn.Sequential(*stage) for stage in stages)
        self.heads = nn.ModuleList(
            nn.Sequential(
                *_convolution(width, HEAD_WIDTH),
                *_convolution(HEAD_WIDTH, HEAD_WIDTH),
                nn.Conv2d(HEAD_WIDTH, len(Task), 1),
            )
            for width in (*PIXEL_WIDTHS[1:], *FEATURE_WIDTHS)
        )

    def forward(self, picture: Tensor, features: list[Tensor], task: int) -> list[Tensor]:
        x, seen = (12 * picture - 6).contiguous(memory_format=torch.channels_last), []
        for stage in self.stages:
            seen.append(x := stage(x))
        levels = zip(self.heads, seen[1:] + features[1:], strict=True)
        return [head(level)[:, task : task + 1].float() for head, level in levels]


def within(verdicts: list[Tensor], zone: Tensor) -> Tensor:
    """Their mean over the zone, summed."""
    weights = [F.adaptive_avg_pool2d(zone, verdict.shape[-1]) for verdict in verdicts]
    return torch.stack([(v * w).sum() / (w.sum() + 1) for v, w in zip(verdicts, weights, strict=True)]).sum()


class _Balanced(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, picture: Tensor, strength: float) -> Tensor:
        context.strength = strength
        return picture.view_as(picture)

    @staticmethod
    def backward(context: Any, slope: Tensor) -> tuple[Tensor, None]:
        return slope * (context.strength / slope[0].numel() / len(slope) / (slope.square().mean().sqrt() + 1e-20)), None


def balanced(picture: Tensor, strength: float) -> Tensor:
    """The same picture. Whatever is made of it pulls on it so many times as hard as a mean L1 loss does."""
    return _Balanced.apply(picture, strength)
