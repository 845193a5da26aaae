"""StyleGAN2 (Karras et al. 2020) with constant convolution weights: styles scale the activations instead."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ppe_models.networks.generator import GAIN, Generator, MappingNetwork, activate, frozen, linear, per_channel

BLUR = torch.outer(torch.tensor([1.0, 3, 3, 1]), torch.tensor([1.0, 3, 3, 1])) / 16
# From this size, an RGB head scales its few weights by the style, which saves a pass over the activations.
LARGE_PICTURE = 256


def level_names(levels: int) -> list[tuple[list[str], str]]:
    """The checkpoint's names for the convolutions and the RGB head at 4 px, 8 px and so on."""
    ups = [([f"convs.{2 * j}", f"convs.{2 * j + 1}"], f"to_rgbs.{j}") for j in range(levels - 1)]
    return [(["conv1"], "to_rgb1"), *ups]


def count_levels(state: Mapping[str, Tensor]) -> int:
    return 1 + len({key.split(".")[1] for key in state if key.startswith("to_rgbs.")})


def _unit_gain(weight: Tensor) -> Tensor:
    return weight / math.sqrt(weight[0].numel())


class StyledConv(nn.Module):
    def __init__(self, state: Mapping[str, Tensor], name: str, index: int, clamp: float | None) -> None:
        super().__init__()
        weight = _unit_gain(state[f"{name}.conv.weight"][0])  # [out,in,3,3]
        upsamples = index % 2 == 1
        self.weight = frozen(weight.transpose(0, 1) if upsamples else weight)
        self.blur = frozen(BLUR.expand(len(weight), 1, 4, 4)) if upsamples else None
        self.energy_fp32 = frozen(weight.square().sum((2, 3)))
        # Leaky ReLU commutes with its gain, which is therefore folded into everything before it.
        self.noise = frozen(GAIN * state[f"{name}.noise.weight"] * state[f"noises.noise_{index}"])
        self.bias = frozen(GAIN * state[f"{name}.activate.bias"].view(1, -1, 1, 1))
        self.clamp = clamp
        # An equal form of the convolution, which an export may put in.
        self.equal_form: nn.Module | None = None

    def forward(self, x: Tensor, style: Tensor) -> Tensor:
        # Demodulation cancels the style's size, so dividing that out first only keeps fp16 in range.
        size = style.abs().amax(1, keepdim=True).clamp_min(1e-4)
        style = style / size
        demodulation = GAIN * torch.rsqrt(F.linear(style.square(), self.energy_fp32) + 1e-8 / size.square())
        x = x * per_channel(style, x)
        if self.equal_form is not None:
            x = self.equal_form(x)
        elif self.blur is None:
            x = F.conv2d(x, self.weight, padding=1)
        else:
            x = F.conv2d(F.conv_transpose2d(x, self.weight, stride=2), self.blur, padding=1, groups=len(self.blur))
        x = activate(x * per_channel(demodulation, x) + self.noise + self.bias)
        return x if self.clamp is None else x.clamp(-self.clamp, self.clamp)


class RGBHead(nn.Module):
    def __init__(self, state: Mapping[str, Tensor], name: str, clamp: float | None) -> None:
        super().__init__()
        self.weight = frozen(_unit_gain(state[f"{name}.conv.weight"][0]))
        self.bias = frozen(state[f"{name}.bias"].flatten())
        self.blur_fp32 = frozen(BLUR.expand(3, 1, 4, 4))
        self.clamp = clamp

    def forward(self, x: Tensor, style: Tensor, below: Tensor | None) -> Tensor:
        rgb = self.to_rgb(x, style, self.weight, self.bias)
        if self.clamp is not None:
            rgb = rgb.clamp(-self.clamp, self.clamp)
        return rgb if below is None else rgb + self.enlarged(below)

    @staticmethod
    def to_rgb(x: Tensor, style: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        if x.shape[-1] < LARGE_PICTURE:
            return F.conv2d(x * per_channel(style, x), weight, bias).float()
        weights = (weight.flatten(1) * style[:, None]).to(x.dtype)
        rows = x.permute(0, 2, 3, 1).flatten(1, 2) @ weights.transpose(1, 2) + bias
        return rows.unflatten(1, x.shape[2:]).permute(0, 3, 1, 2).float()

    def enlarged(self, rgb: Tensor) -> Tensor:
        return F.conv_transpose2d(rgb, self.blur_fp32, stride=2, padding=1, groups=3)


class _Synthesis(nn.Module):
    def __init__(self, state: Mapping[str, Tensor], clamp: float | None) -> None:
        super().__init__()
        names = level_names(count_levels(state))
        convs = [name for level, _ in names for name in level]
        self.constant = frozen(state["input.input"])
        self.convs = nn.ModuleList(StyledConv(state, name, i, clamp) for i, name in enumerate(convs))
        self.heads = nn.ModuleList(RGBHead(state, head, clamp) for _, head in names)

    def forward(self, styles: tuple[Tensor, ...], size: int) -> tuple[Tensor, Tensor]:
        """The activations and the RGB sum at this size."""
        x = self.convs[0](self.constant, styles[0])
        rgb = self.heads[0](x, styles[1], None)
        for level in range(1, size.bit_length() - 2):
            up, same, head = styles[3 * level - 1 : 3 * level + 2]
            x = self.convs[2 * level](self.convs[2 * level - 1](x, up), same)
            rgb = self.heads[level](x, head, rgb)
        return x, rgb


class StyleGAN2(Generator):
    """Built from tensors in rosinality's layout, which give its size and widths."""

    def __init__(self, state: Mapping[str, Tensor], clamp: float | None = None, mapping_rate: float = 0.01) -> None:
        def affine(name: str, rate: float = 1.0) -> nn.Linear:
            return linear(rate * _unit_gain(state[f"{name}.weight"]), rate * state[f"{name}.bias"])

        depth = sum(key.startswith("style.") and key.endswith(".weight") for key in state)
        mapping = MappingNetwork([affine(f"style.{i + 1}", mapping_rate) for i in range(depth)])
        levels = count_levels(state)
        modulations = [
            (max(2 * level - 1, 0) + i, affine(f"{name}.conv.modulation"))
            for level, (convs, head) in enumerate(level_names(levels))
            for i, name in enumerate([*convs, head])
        ]
        super().__init__(mapping, modulations, _Synthesis(state, clamp), 2 << levels, state.get("latent_avg"))

    def pixels(self, styles: Tensor) -> Tensor:
        return self.synthesis(styles.split(self.style_widths, 1), self.resolution)[1]

    def features(self, styles: Tensor, size: int) -> Tensor:
        x, rgb = self.synthesis(styles.split(self.style_widths, 1), size)
        return torch.cat([x, rgb.to(x.dtype)], 1)
