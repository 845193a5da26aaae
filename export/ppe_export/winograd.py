"""A 3×3 convolution in half the multiplications: Winograd's F(4,3) down the columns (Lavin and Gray 2016)."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ppe_models.networks.generator import frozen
from ppe_models.networks.stylegan2 import StyledConv

ROWS = 4
# Only layers this wide and this large repay the extra passes over memory.
LEAST_CHANNELS, LEAST_SIZE = 256, 16
# Where the polynomials are evaluated, besides infinity. These points lose the least to rounding.
POINTS = (0.0, 2**-0.5, -(2**-0.5), 2**0.5, -(2**0.5))


def _evaluation(terms: int) -> Tensor:
    finite = torch.vander(torch.tensor(POINTS, dtype=torch.float64), terms, increasing=True)
    return torch.cat([finite, torch.eye(terms)[-1:]])


class Winograd(nn.Module):
    """`F.conv2d(x, weight, padding=1)`, for heights that four divides."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        gather = _evaluation(ROWS + 2).inverse().T.float()
        self.gather = nn.ParameterList(frozen(row[:, None].expand(weight.shape[1], 1, -1, 1)) for row in gather)
        self.weights = nn.ParameterList(
            frozen((weight * row[:, None]).sum(2, keepdim=True)) for row in _evaluation(3).to(weight)
        )
        self.spread = nn.ParameterList(frozen(row[:, None]) for row in _evaluation(ROWS).float())

    def forward(self, x: Tensor) -> Tensor:
        parts = []
        for gather, weight, spread in zip(self.gather, self.weights, self.spread, strict=True):
            rows = F.conv2d(x, gather, stride=(ROWS, 1), padding=(1, 0), groups=len(gather))
            parts.append(F.conv2d(rows, weight, padding=(0, 1)).unsqueeze(3) * spread)
        return sum(parts[1:], parts[0]).flatten(2, 3)


@contextmanager
def winograd_convolutions(module: nn.Module) -> Iterator[None]:
    """Within the block, StyleGAN2's wide fp32 convolutions take this form.

    CPUs run the fp32 graphs, and have no such kernel of their own for bf16.
    """
    layers = [layer for layer in module.modules() if isinstance(layer, StyledConv) and _is_worth_it(layer)]
    try:
        for layer in layers:
            layer.equal_form = Winograd(layer.weight)
        yield
    finally:
        for layer in layers:
            layer.equal_form = None


def _is_worth_it(layer: StyledConv) -> bool:
    is_wide = len(layer.weight) >= LEAST_CHANNELS and layer.noise.shape[-1] >= LEAST_SIZE
    return is_wide and layer.blur is None and layer.weight.dtype == torch.float32
