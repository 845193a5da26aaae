"""Equal forms of StyleGAN2's layers that suit a GPU, whose matrix units are idle while it waits for memory."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ppe_models.networks.generator import frozen
from ppe_models.networks.stylegan2 import BLUR, RGBHead, StyledConv

# A wider layer keeps its transposed convolution, since folding the blur in takes four times the multiplications.
WIDEST_FOLDED = 512


def use_gpu_forms(module: nn.Module) -> None:
    for layer in list(module.modules()):
        if isinstance(layer, StyledConv) and layer.blur is not None:
            is_narrow = len(layer.blur) <= WIDEST_FOLDED
            layer.equal_form = FoldedUpsampling(layer.weight) if is_narrow else ShiftedUpsampling(layer.weight)
        elif isinstance(layer, RGBHead):
            layer.to_rgb, layer.enlarged = _summed_rgb, _interpolated  # type: ignore[method-assign]


class FoldedUpsampling(nn.Module):
    """A transposed convolution and its blur, as one 3×3 convolution that gives each 2×2 cell of the result."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        inputs, outputs = weight.shape[:2]
        wide = F.conv2d(weight.float().flatten(0, 1)[:, None], BLUR[None, None], padding=3)
        # [in, out, tap, row of the cell, tap, column of the cell]
        taps = wide.view(inputs, outputs, 3, 2, 3, 2).flip(2, 4)
        self.weight = frozen(taps.permute(3, 5, 1, 0, 2, 4).flatten(0, 2).to(weight.dtype))

    def forward(self, x: Tensor) -> Tensor:
        cells = F.conv2d(x, self.weight, padding=1).permute(0, 2, 3, 1).unflatten(3, (2, 2, -1))
        return cells.transpose(2, 3).flatten(1, 2).flatten(2, 3).permute(0, 3, 1, 2)


class ShiftedUpsampling(nn.Module):
    """The blur as a sum of shifted copies, which the compiler fuses with what follows."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.weight, self._taps = weight, BLUR.tolist()

    def forward(self, x: Tensor) -> Tensor:
        size, x = 2 * x.shape[-1], F.pad(F.conv_transpose2d(x, self.weight, stride=2), (1, 1, 1, 1))
        terms = [self._taps[y][k] * x[..., y : y + size, k : k + size] for y in range(4) for k in range(4)]
        return sum(terms[1:], terms[0])


def _summed_rgb(x: Tensor, style: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Three sums, which the compiler fuses with the activation before them."""
    weights, rows = weight.flatten(1) * style[:, None], x.permute(0, 2, 3, 1).float()
    return torch.stack([(rows * weights[:, None, None, colour]).sum(3) + bias[colour] for colour in range(3)], 1)


def _interpolated(rgb: Tensor) -> Tensor:
    return F.interpolate(F.pad(rgb, (1, 1, 1, 1)), scale_factor=2, mode="bilinear")[..., 2:-2, 2:-2]
