"""The parser: a frozen DINOv2 says what things are, and a small trained head says whose they are and where they end."""

from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ppe_sdk.editing.parsing.parts import Part

# The trunk sees a smaller copy, with a patch for about this many of the picture's pixels.
PATCH, PIXELS_A_PATCH = 14, 20.5
HEAD_WIDTH = 64
# The head reads the trunk after this many of its blocks, evenly spread.
TAPS = 4
CONTEXT_WIDTH, CONTEXT_BLOCKS = 192, 2
# The channels at 1/2, 1/4 and 1/8 of the picture's size.
DOWN, UP = (16, 32, 64), (16, 32, 64)
MEAN, STD = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)


class _Norm(nn.LayerNorm):
    """In fp32, where its squares cannot overflow."""

    def forward(self, x: Tensor) -> Tensor:
        return F.layer_norm(x.float(), self.normalized_shape, self.weight, self.bias, 1e-6).to(x.dtype)


class _Block(nn.Module):
    def __init__(self, width: int, expansion: int) -> None:
        super().__init__()
        self.norm1, self.qkv, self.proj = _Norm(width), nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.norm2 = _Norm(width)
        self.fc1, self.fc2 = nn.Linear(width, expansion * width), nn.Linear(expansion * width, width)

    def forward(self, x: Tensor) -> Tensor:
        parts = self.qkv(self.norm1(x)).chunk(3, -1)
        query, key, value = (part.unflatten(-1, (-1, HEAD_WIDTH)).transpose(1, 2) for part in parts)
        x = x + self.proj(F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2))
        return x + self.fc2(F.gelu(self.fc1(self.norm2(x))))


class Trunk(nn.Module):
    """DINOv2, with its layer scales folded in. Standardised RGB [B,3,S,S] to features [B, TAPS × width, G, G]."""

    def __init__(self, width: int, depth: int, grid: int) -> None:
        super().__init__()
        self.patches = nn.Linear(3 * PATCH**2, width)
        self.class_token = nn.Parameter(torch.zeros(1, 1, width))
        self.positions = nn.Parameter(torch.zeros(1, width, grid, grid))
        self.blocks = nn.ModuleList(_Block(width, 4) for _ in range(depth))
        self.tap_norm = _Norm(width, elementwise_affine=False)
        self.width = width

    def fix_size(self, size: int) -> None:
        """So that an exported graph holds the positions, and does not compute them."""
        self.positions.data = self._positions(grid_of(size))

    def forward(self, pixels: Tensor) -> Tensor:
        grid, dtype = grid_of(pixels.shape[-1]), self.patches.weight.dtype
        small = F.interpolate(pixels, grid * PATCH, mode="bilinear").to(dtype)
        patches = small.reshape(-1, 3, grid, PATCH, grid, PATCH).permute(0, 2, 4, 1, 3, 5).flatten(3).flatten(1, 2)
        x = self.patches(patches) + self._positions(grid).flatten(2).transpose(1, 2)
        x = torch.cat([self.class_token.expand(x.shape[0], -1, -1), x], 1)
        taps = []
        for number, block in enumerate(self.blocks, 1):
            x = block(x)
            if number % (len(self.blocks) // TAPS) == 0:
                taps.append(self.tap_norm(x[:, 1:]))
        return torch.cat(taps, 2).unflatten(1, (grid, grid)).permute(0, 3, 1, 2)

    def _positions(self, grid: int) -> Tensor:
        if grid == self.positions.shape[-1]:
            return self.positions
        return F.interpolate(self.positions.float(), grid, mode="bicubic", antialias=True).to(self.positions.dtype)


def lower_precision(network: nn.Module, dtype: torch.dtype) -> None:
    for module in network.to(dtype).modules():
        if isinstance(module, _Norm):
            module.float()


def grid_of(size: int) -> int:
    return round(size / PIXELS_A_PATCH)


def _conv(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    kernel = 2 + stride  # An even kernel keeps a halved picture centred.
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU())


class Head(nn.Module):
    """The trained part. Gives the parts' logits at half the picture's size."""

    def __init__(self, trunk_width: int) -> None:
        super().__init__()
        self.read = nn.Linear(TAPS * trunk_width, CONTEXT_WIDTH)
        self.place = nn.Sequential(nn.Linear(4, CONTEXT_WIDTH), nn.GELU(), nn.Linear(CONTEXT_WIDTH, CONTEXT_WIDTH))
        self.context = nn.Sequential(*(_Block(CONTEXT_WIDTH, 2) for _ in range(CONTEXT_BLOCKS)), _Norm(CONTEXT_WIDTH))
        self.down = nn.ModuleList(
            [
                _conv(3, DOWN[0], 2),
                nn.Sequential(_conv(DOWN[0], DOWN[1], 2), _conv(DOWN[1], DOWN[1])),
                nn.Sequential(_conv(DOWN[1], DOWN[2], 2), _conv(DOWN[2], DOWN[2])),
            ]
        )
        coarser = (*UP[1:], CONTEXT_WIDTH)
        self.narrow = nn.ModuleList(nn.Conv2d(*widths, 1) for widths in zip(coarser, UP, strict=True))
        self.up = nn.ModuleList(
            nn.Sequential(_conv(down + up, up), *([_conv(up, up)] if level else []))
            for level, (down, up) in enumerate(zip(DOWN, UP, strict=True))
        )
        self.coarse, self.fine = nn.Conv2d(UP[1], len(Part), 1), nn.Conv2d(UP[0], len(Part), 1)

    def forward(self, pixels: Tensor, features: Tensor, view: Tensor) -> Tensor:
        dtype, grid = self.read.weight.dtype, features.shape[-1]
        tokens = self.read(features.permute(0, 2, 3, 1).flatten(1, 2)) + self.place(_places(view, grid).to(dtype))
        x = self.context(tokens).unflatten(1, (grid, grid)).permute(0, 3, 1, 2)
        skips = [pixels.to(dtype)]
        for down in self.down:
            skips.append(down(skips[-1]))
        levels = []
        for level in reversed(range(len(UP))):
            skip = skips[level + 1]
            x = self.up[level](torch.cat([skip, _enlarged(self.narrow[level](x), skip)], 1))
            levels.append(x)
        return self.fine(x) + _enlarged(self.coarse(levels[-2]), x)


def _enlarged(x: Tensor, like: Tensor) -> Tensor:
    return F.interpolate(x, like.shape[-2:], mode="bilinear")


def _places(view: Tensor, grid: int) -> Tensor:
    """[B, G × G, 4]: where each patch lies about the chosen face, how far from it, and how wide it is."""
    steps = (torch.arange(grid, device=view.device) + 0.5) / grid - 0.5
    side = view[:, 2:]
    x = view[:, :1] + side * steps.repeat(grid)
    y = view[:, 1:2] + side * steps[:, None].expand(-1, grid).flatten()
    return 4 * torch.stack([x, y, (x * x + y * y).sqrt(), side.expand_as(x) * 2 / grid], 2)


class Parser(nn.Module):
    """RGB [B,S,S,3] in 0 to 255, with S a multiple of 8, to logits [B, parts, S/2, S/2].

    `view` [B,3] says whose parts are wanted: the picture's centre (x, y) and side, in sides of that face's frame.
    """

    def __init__(self, trunk: Trunk, head: Head) -> None:
        super().__init__()
        self.trunk, self.head = trunk, head
        self.mean, self.std = (nn.Buffer(torch.tensor(values), persistent=False) for values in (MEAN, STD))

    def lower_precision(self, dtype: torch.dtype) -> Self:
        for network in (self.trunk, self.head):
            lower_precision(network, dtype)
        return self

    def standardised(self, pixels: Tensor) -> Tensor:
        return ((pixels.float() - self.mean) / self.std).permute(0, 3, 1, 2)

    def forward(self, pixels: Tensor, view: Tensor) -> Tensor:
        pixels = self.standardised(pixels)
        return self.head(pixels, self.trunk(pixels), view).float()
