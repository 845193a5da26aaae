"""Random numbers and picture operations for whole batches [B,C,H,W], on the device that trains."""

import math
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional as F

from ppe_sdk.editing.photos.image_ops import LUMA


class Dice:
    """Each draw has a value for each picture of a batch, shaped [B,1,1,1] unless more are asked for."""

    def __init__(self, seed: int, batch: int, size: int, device: torch.device) -> None:
        self.batch, self.size, self.device = batch, size, device
        self._random = torch.Generator(device).manual_seed(seed)

    def uniform(self, low: float, high: float, channels: int = 1, width: int = 1) -> Tensor:
        return torch.empty(self.batch, channels, 1, width, device=self.device).uniform_(
            low, high, generator=self._random
        )

    def log_uniform(self, low: float, high: float, channels: int = 1) -> Tensor:
        return self.uniform(math.log(low), math.log(high), channels).exp()

    def normal(self, spread: float, channels: int = 1, height: int = 1, width: int = 1) -> Tensor:
        values = torch.empty(self.batch, channels, height, width, device=self.device)
        return values.normal_(0, spread, generator=self._random)

    def chance(self, share: float, channels: int = 1) -> Tensor:
        """1 so often, and otherwise 0."""
        return (self.uniform(0, 1, channels) < share).float()

    def rows(self, weights: Tensor, count: int = 0) -> Tensor:
        """Places along the last axis of `weights`, as often as those say."""
        return torch.multinomial(weights, count or self.batch, True, generator=self._random)

    def colour(self, choices: tuple[tuple[int, int, int], ...]) -> Tensor:
        """One of these 8-bit colours, from 0 to 1."""
        table = constant(choices, self.device) / 255
        return table[self.rows(torch.ones_like(table[:, 0]))][..., None, None]

    def noise(self, down: int = 0, across: int = 0, channels: int = 1) -> Tensor:
        """Of about unit variance, with so many cells. By default each pixel is one."""
        cells = self.normal(1, channels, down or self.size, across or down or self.size)
        return 1.2 * F.interpolate(cells, self.size, mode="bicubic") if down else cells


@cache
def constant(values: tuple, device: torch.device) -> Tensor:
    return torch.tensor(values, dtype=torch.float32, device=device)


def channels(values: tuple[float, ...], like: Tensor) -> Tensor:
    return constant(values, like.device)[:, None, None]


def luma(picture: Tensor) -> Tensor:
    return (picture * channels(tuple(LUMA.tolist()), picture)).sum(1, keepdim=True)


def smoothstep(values: Tensor, low: float | Tensor, high: float | Tensor) -> Tensor:
    share = ((values - low) / (high - low)).clamp(0, 1)
    return share * share * (3 - 2 * share)


@cache
def _gaussian(size: int, sigma: float, device: torch.device) -> Tensor:
    places = torch.arange(size, device=device)
    weights = torch.exp(-0.5 * ((places - places[:, None]) / sigma).square())
    weights[weights < 1e-9] = 0  # Denormal numbers are slow on a CPU.
    return weights / weights.sum(1, keepdim=True)


def blurred(field: Tensor, sigma: float) -> Tensor:
    """`sigma` is in pixels. Two matrix products cost the same for any sigma, and little on a GPU."""
    weights = _gaussian(field.shape[-1], sigma, field.device)
    return weights @ field @ weights.T


def spread(values: Tensor, weights: Tensor, sigma: float) -> Tensor:
    """The weighted mean nearby. Where there is no weight, it is that of further away."""
    sums = torch.cat([values * (weights + 1e-6), weights + 1e-6], 1)
    sums = blurred(sums, sigma) + 0.02 * blurred(sums, 4 * sigma) + 1e-4 * sums.mean((2, 3), keepdim=True)
    return sums[:, :-1] / sums[:, -1:]


def mean_of(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum((2, 3), keepdim=True) / (weights.sum((2, 3), keepdim=True) + 1e-4)


def grown(mask: Tensor, sigma: float) -> Tensor:
    """By about twice `sigma` pixels, with a soft edge."""
    return (6 * blurred(mask, sigma)).clamp(0, 1)


def shifted(field: Tensor, by: Tensor) -> Tensor:
    """Each pixel is read from its own place plus `by`, which holds x and y in pixels."""
    size = field.shape[-1]
    grid = pixel_grid(size, field.device) + by * (2 / size)
    return F.grid_sample(field, grid.permute(0, 2, 3, 1), padding_mode="border", align_corners=False)


@cache
def pixel_grid(size: int, device: torch.device) -> Tensor:
    """[1,2,S,S]: each pixel's x and y, from -1 to 1."""
    steps = (2 * torch.arange(size, device=device) + 1) / size - 1
    return torch.stack(torch.meshgrid(steps, steps, indexing="xy"))[None]
