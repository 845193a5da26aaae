"""The image tower with the weights of its blocks, and what they multiply, in 8-bit integers. It is only for export.

A few channels of a transformer's tokens are far larger than the rest, and would leave those too few levels. So before
it is rounded, each input loses its mean, is balanced against the weights (Xiao et al. 2023, SmoothQuant), and has each
few channels mixed by a Hadamard matrix (Ashkboos et al. 2024, QuaRot). The weights undo all three.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ppe_export.weight_rounding import LARGEST, round_weight
from ppe_models.networks.clip import ImageTower
from ppe_models.networks.transformer import Block, attend, norm

# So many channels are mixed together.
MIXED = 64
# Inputs are unsigned, with this as zero, which is what the CPUs' instructions take.
ZERO = 128


def quantise_tower(tower: ImageTower, pictures: Tensor) -> None:
    """The pictures tell which channels tend to be large. No picture's result depends on its batch."""
    with torch.no_grad():
        x = tower.embedded(pictures)
        for depth, block in enumerate(list(tower.blocks)):
            seen = _Activations.of(block, x)
            tower.blocks[depth], x = _Block(block, seen), seen.output


def _mlp(block: Block) -> tuple[nn.Linear, nn.Module, nn.Linear]:
    widen, activation, *rest = block.mlp.children()
    return widen, activation, next(layer for layer in rest if isinstance(layer, nn.Linear))


class _Activations(NamedTuple):
    """What a block's linear layers take in, and what it gives."""

    first_normed: Tensor
    attended: Tensor
    second_normed: Tensor
    hidden: Tensor
    output: Tensor

    @classmethod
    def of(cls, block: Block, x: Tensor) -> "_Activations":
        widen, activation, narrow = _mlp(block)
        first = norm(block.first_norm, x, x.dtype)
        query, key, value = F.linear(first, block.weight, block.bias).chunk(3, -1)
        attended = attend(block.heads, query, key, value, None)
        second = norm(block.second_norm, x := x + block.out(attended), x.dtype)
        return cls(first, attended, second, hidden := activation(widen(second)), x + narrow(hidden))


def _rotation(width: int) -> Tensor:
    """Its rows have seeded signs, or the first column would gather all of an activation's mean."""
    matrix = torch.ones(1, 1)
    while len(matrix) < math.gcd(width, MIXED):
        matrix = torch.kron(torch.tensor([[1.0, 1], [1, -1]]) / 2**0.5, matrix)
    return matrix * torch.randn(len(matrix), 1, generator=torch.Generator().manual_seed(0)).sign()


def _rotated(x: Tensor, rotation: Tensor) -> Tensor:
    return (x.reshape(-1, len(rotation)) @ rotation).reshape(x.shape)


class _Basis:
    """In which these inputs [B,T,C] of this weight lose little to rounding."""

    def __init__(self, inputs: Tensor, weight: Tensor, rotation: Tensor) -> None:
        self.mean, spread, self.rotation = inputs.mean((0, 1)), inputs.std((0, 1)), rotation
        # A channel that is quiet in the examples may not be in a photo.
        self.scale = ((spread + 0.1 * spread.median()) / weight.square().mean(0).sqrt().clamp_min(1e-6)).sqrt()
        self.examples = self._of(inputs)

    def _of(self, x: Tensor) -> Tensor:
        return _rotated((x - self.mean) / self.scale, self.rotation)

    def giving(self, weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        """The layer, changed to give its outputs in this basis."""
        return _rotated(weight.T / self.scale, self.rotation).T, self._of(bias)

    def taking(self, weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        """The layer, changed to take its inputs in this basis."""
        return _rotated(weight * self.scale, self.rotation), bias + weight @ self.mean


def _operator(name: str, *inputs: Tensor, dtype: torch.dtype, **attributes: int) -> Tensor:
    return torch.onnx.ops.symbolic(name, inputs, {**attributes}, dtype=dtype, shape=inputs[0].shape)


class _Rounding(nn.Module):
    """Gives each token over its own largest value, rounded, and that value."""

    def __init__(self) -> None:
        super().__init__()
        self.step, self.zero = nn.Buffer(torch.tensor(1 / LARGEST)), nn.Buffer(torch.tensor(ZERO, dtype=torch.uint8))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        size = torch.maximum(x.amax(1, keepdim=True), -x.amin(1, keepdim=True)) + 1e-6
        levels = _operator("QuantizeLinear", x * size.reciprocal(), self.step, self.zero, dtype=torch.uint8)
        return _operator("DequantizeLinear", levels, self.step, self.zero, dtype=torch.float32), size


class _Linear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor, examples: Tensor) -> None:
        super().__init__()
        levels, steps = round_weight(weight, examples.flatten(0, 1))
        self.levels, self.steps, self.zeros = map(nn.Buffer, (levels, steps, torch.zeros_like(levels[0])))
        # The bias takes back what rounding the weights does to the mean input.
        self.bias = nn.Buffer(bias + examples.mean((0, 1)) @ (weight.T - levels * steps))

    def forward(self, rounded: Tensor, size: Tensor) -> Tensor:
        weight = _operator("DequantizeLinear", self.levels, self.steps, self.zeros, dtype=torch.float32, axis=1)
        return rounded @ weight * size + self.bias


class _Norm(nn.Module):
    """A layer norm, into a basis."""

    def __init__(self, layer: nn.LayerNorm, basis: _Basis) -> None:
        super().__init__()
        self.weight, self.bias = (nn.Buffer(part / basis.scale) for part in (layer.weight, layer.bias - basis.mean))
        self.eps, self.rotation = layer.eps, nn.Buffer(basis.rotation)

    def forward(self, x: Tensor) -> Tensor:
        return _rotated(F.layer_norm(x, self.weight.shape, self.weight, self.bias, self.eps), self.rotation)


class _Block(nn.Module):
    def __init__(self, block: Block, seen: _Activations) -> None:
        super().__init__()
        self.heads, rotation = block.heads, _rotation(block.out.in_features // block.heads)
        self.rounding, (widen, self.activation, narrow) = _Rounding(), _mlp(block)
        first = _Basis(seen.first_normed, block.weight, rotation)
        attended = _Basis(seen.attended, block.out.weight, rotation)
        second = _Basis(seen.second_normed, widen.weight, rotation)
        self.first_norm, self.second_norm = _Norm(block.first_norm, first), _Norm(block.second_norm, second)
        query, key, value = zip(*(part.chunk(3) for part in first.taking(block.weight, block.bias)), strict=True)
        # Attention averages the values of each head, so they can be in the next layer's basis already.
        self.projections = nn.ModuleList(
            _Linear(weight, bias, first.examples) for weight, bias in (query, key, attended.giving(*value))
        )
        self.out = _Linear(*attended.taking(block.out.weight, block.out.bias), attended.examples)
        self.widen = _Linear(*second.taking(widen.weight, widen.bias), second.examples)
        # These are only rotated. Balancing them would cost a pass over the widest tokens, and gains nothing.
        self.rotation = nn.Buffer(_rotation(narrow.in_features))
        self.narrow = _Linear(_rotated(narrow.weight, self.rotation), narrow.bias, _rotated(seen.hidden, self.rotation))

    def forward(self, tokens: Tensor, bias: Tensor | None) -> Tensor:
        x = tokens.flatten(0, 1)
        normed = self.rounding(self.first_norm(x))
        query, key, value = (layer(*normed).reshape(-1, *tokens.shape[1:]) for layer in self.projections)
        x = x + self.out(*self.rounding(attend(self.heads, query, key, value, bias).flatten(0, 1)))
        hidden = self.activation(self.widen(*self.rounding(self.second_norm(x))))
        x = x + self.narrow(*self.rounding(_rotated(hidden, self.rotation)))
        return x.reshape(-1, *tokens.shape[1:])
