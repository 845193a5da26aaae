"""A module that takes gradients, as one made of forward operators that every backend has."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn import functional as F

aten = torch.ops.aten


def _convolution(grad: Tensor, x: Tensor, weight: Tensor, _: Any, *settings: Any) -> tuple[Tensor, None, None]:
    """The weights are frozen, so only the input's gradient is wanted."""
    stride, padding, dilation, transposed, _, groups, _ = settings
    if transposed:
        return F.conv2d(grad, weight, None, stride, padding, dilation, groups), None, None
    assert list(stride) == list(dilation) == [1, 1]
    flipped = weight.unflatten(0, (groups, -1)).transpose(1, 2).flatten(0, 1).flip(2, 3)
    padding = [size - 1 - pad for size, pad in zip(weight.shape[2:], padding, strict=True)]
    return F.conv2d(grad, flipped, None, 1, padding, 1, groups), None, None


def _select(grad: Tensor, sizes: Sequence[int], axis: int, index: int) -> Tensor:
    return F.pad(grad.unsqueeze(axis), [0, 0] * (len(sizes) - 1 - axis) + [index, sizes[axis] - 1 - index])


def _index_add(x: Tensor, axis: int, index: Tensor, source: Tensor) -> Tensor:
    assert axis == x.ndim - 1
    return x + source @ (index[:, None] == torch.arange(x.shape[axis], device=index.device)).to(source.dtype)


def _leaky_relu(grad: Tensor, x: Tensor, slope: float, _: bool) -> Tensor:
    return torch.where(x > 0, grad, grad * slope)


FORWARD_FORMS: dict[Any, Any] = {
    aten.convolution_backward.default: _convolution,
    aten.select_backward.default: _select,
    aten.index_add.default: _index_add,
    aten.leaky_relu_backward.default: _leaky_relu,
}


def without_autograd(module: nn.Module, example: Sequence[Tensor]) -> nn.Module:
    with torch.enable_grad():
        trace = make_fx(module, FORWARD_FORMS, "symbolic", _allow_non_fake_inputs=True)
        return trace(*example).eval()
