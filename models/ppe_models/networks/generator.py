"""What every generator offers: sample, styles from W+, pixels from styles."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ppe_sdk.editing.latents import TRUNCATION, sample_z

SLOPE = 0.2
GAIN = math.sqrt(2)
AVERAGED_LATENTS = 10_000


def frozen(tensor: Tensor) -> nn.Parameter:
    return nn.Parameter(tensor.contiguous(), requires_grad=False)


def linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    layer.weight, layer.bias = frozen(weight), frozen(bias.flatten())
    return layer


def per_channel(values: Tensor, like: Tensor) -> Tensor:
    """[B,C] as [B,C,1,1], in the precision of the activations that it scales."""
    return values.to(like.dtype)[:, :, None, None]


def activate(x: Tensor) -> Tensor:
    """Leaky ReLU, which may overwrite `x`."""
    if x.requires_grad and x.device.type == "cpu" and x.dtype == torch.bfloat16:
        return x * x.detach().sign().clamp_min_(SLOPE)  # Here torch's own backward is slow.
    return F.leaky_relu_(x, SLOPE)


class MappingNetwork(nn.Module):
    """z [B,D] to w [B,W]."""

    def __init__(self, layers: Sequence[nn.Linear]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(layers)
        self.noise_width = layers[0].in_features

    def forward(self, x: Tensor) -> Tensor:
        x = x * torch.rsqrt(x.square().mean(1, keepdim=True) + 1e-8)
        for layer in self.layers:
            x = activate(layer(x)) * GAIN
        return x


class Generator(nn.Module, ABC):
    """A style-based generator.

    *Styles* are all its per-channel modulation vectors, side by side in the order of use: [B, style_width].
    `modulations` gives, for each, the latent row that it reads and its affine map.
    """

    def __init__(
        self,
        mapping: MappingNetwork,
        modulations: Sequence[tuple[int, nn.Linear]],
        synthesis: nn.Module,
        resolution: int,
        average: Tensor | None,
    ) -> None:
        super().__init__()
        self.mapping, self.synthesis, self.resolution = mapping, synthesis, resolution
        self.affines = nn.ModuleList(affine for _, affine in modulations)
        self.latent_rows = [row for row, _ in modulations]
        self.style_widths = [affine.out_features for _, affine in modulations]
        self.style_width = sum(self.style_widths)
        self.latent_shape = (2 * int(math.log2(resolution)) - 2, modulations[0][1].in_features)
        if average is None:
            average = mapping(torch.from_numpy(sample_z(AVERAGED_LATENTS, mapping.noise_width, 0))).mean(0)
        self.average = frozen(average)

    def latents(self, noise: Tensor, truncation: float = TRUNCATION) -> Tensor:
        """z [B,D] to W+ [B,L,W]."""
        w = self.average + truncation * (self.mapping(noise) - self.average)
        return w[:, None].expand(-1, self.latent_shape[0], -1)

    def sample(self, count: int, seed: int, truncation: float = TRUNCATION) -> Tensor:
        """The latents that `Editor.sample` gives for this seed."""
        noise = torch.from_numpy(sample_z(count, self.mapping.noise_width, seed))
        return self.latents(noise.to(self.average.device), truncation)

    def styles(self, latents: Tensor) -> Tensor:
        """W+ [B,L,W] to styles [B,S]."""
        return torch.cat(
            [affine(latents[:, row]) for row, affine in zip(self.latent_rows, self.affines, strict=True)], 1
        )

    def lower_precision(self, dtype: torch.dtype) -> Self:
        """Run the convolutions in `dtype`. Latents, styles, demodulation and the RGB sum stay in fp32."""
        for name, parameter in self.synthesis.named_parameters():
            if not name.endswith("_fp32"):
                parameter.data = parameter.data.to(dtype)
        return self

    @abstractmethod
    def pixels(self, styles: Tensor) -> Tensor:
        """Styles [B,S] to fp32 RGB [B,3,R,R], nominally in [-1, 1]."""

    @abstractmethod
    def features(self, styles: Tensor, size: int) -> Tensor:
        """Styles [B,S] to the activations [B,C,size,size] from which the rest of the picture is drawn."""


def to_bytes(pixels: Tensor) -> Tensor:
    """RGB [B,3,H,W] in [-1, 1] to uint8 [B,H,W,3]. The cast comes last: TensorRT takes uint8 only at the edges."""
    return (pixels * 127.5 + 128).clamp(0, 255).floor().permute(0, 2, 3, 1).to(torch.uint8)
