"""A generator's early exit: small pictures, at a fraction of the cost, to take gradients through."""

from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ppe_models.networks.generator import Generator, frozen

FEATURE_SIZE = 128


class Preview(nn.Module):
    """Styles [B,S] to RGB [B,3,size,size]: a fitted 1×1 convolution on the features of half that size."""

    def __init__(self, generator: Generator, styles: Tensor, feature_size: int = FEATURE_SIZE) -> None:
        super().__init__()
        self.generator = generator
        self.feature_size = min(feature_size, generator.resolution)
        self.size = min(2 * feature_size, generator.resolution)
        with torch.enable_grad():
            probe = styles[:1].clone().requires_grad_()
            used = torch.autograd.grad(generator.features(probe, self.feature_size).square().sum(), probe)[0][0] != 0
        modulations = sum(bool(part.any()) for part in used.split(generator.style_widths))
        # How many style channels, and how many latent rows, the preview depends on. They are the first ones.
        self.channels = sum(generator.style_widths[:modulations])
        self.reach = max(generator.latent_rows[:modulations]) + 1
        gram = moment = torch.zeros((), dtype=torch.float64, device=styles.device)
        for style in styles.split(1):
            x = F.pad(generator.features(style, self.feature_size)[0].flatten(1), (0, 0, 0, 1), value=1).double()
            picture = F.adaptive_avg_pool2d(generator.pixels(style).clamp(-1, 1), self.size)
            y = F.pixel_unshuffle(picture, self.size // self.feature_size)[0].flatten(1).double()
            gram, moment = gram + x @ x.T, moment + x @ y.T
        ridge = torch.diag(1e-4 * gram.diagonal() + 1e-8)
        fit = torch.linalg.solve(gram + ridge, moment).T.float()
        self.weight, self.bias = frozen(fit[:, :-1, None, None]), frozen(fit[:, -1])

    def lower_precision(self, dtype: torch.dtype) -> Self:
        self.generator.lower_precision(dtype)
        self.weight, self.bias = frozen(self.weight.to(dtype)), frozen(self.bias.to(dtype))
        return self.to(memory_format=torch.channels_last)

    def forward(self, styles: Tensor) -> Tensor:
        cells = F.conv2d(self.generator.features(styles, self.feature_size), self.weight, self.bias)
        return F.pixel_shuffle(cells, self.size // self.feature_size).float()
