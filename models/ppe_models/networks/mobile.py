"""MobileStyleGAN (Belousov 2021), arranged so that few passes touch the large activations."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ppe_models.networks.generator import Generator, MappingNetwork, activate, frozen, linear, per_channel

BLOCKS = 7
MAPPING_LAYERS = 8
HEAD_ROW = 15
# A Haar step keeps channels apart. Run in groups of this many outputs it wastes little, and still fills a vector unit.
HAAR_GROUP = 16
_CELLS = torch.tensor([[1, 1, 1, 1], [1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]]).view(4, 2, 2) / 2


def _band_order(width: int) -> Tensor:
    """The file holds all low bands, then the triples. This order puts each channel's four bands side by side."""
    low = torch.arange(width // 4)[:, None]
    return torch.cat([low, len(low) + 3 * low + torch.arange(3)], 1).flatten()


def _haar(channels: int, group: int) -> Tensor:
    """The inverse Haar transform of bands in that order, as the weight of a grouped stride-2 transposed convolution."""
    weight, index = torch.zeros(4 * channels, group, 2, 2), torch.arange(4 * channels)
    weight[index, index // 4 % group] = _CELLS[index % 4]
    return weight


class _Layer(nn.Module):
    """An optional depthwise 3×3, a dense convolution, noise and activation."""

    def __init__(self, state: Mapping[str, Tensor], name: str, feeds_haar: bool) -> None:
        super().__init__()
        weight = state[f"{name}.weight"]
        order = _band_order(len(weight)) if feeds_haar else torch.arange(len(weight))
        self.depthwise = frozen(state[f"{name}.depthwise"]) if f"{name}.depthwise" in state else None
        self.weight = frozen(weight[order])
        self.bias = frozen(state[f"{name}.bias"].flatten()[order])
        self.noise = frozen(state[f"{name}.noise"])

    def forward(self, x: Tensor) -> Tensor:
        if self.depthwise is not None:
            x = F.conv2d(x, self.depthwise, padding=1, groups=self.depthwise.shape[0])
        x = F.conv2d(x, self.weight, self.bias, padding=self.weight.shape[-1] // 2)
        return activate(x.add_(self.noise))


class _Block(nn.Module):
    """Doubles the size."""

    def __init__(self, state: Mapping[str, Tensor], name: str, last: bool) -> None:
        super().__init__()
        self.first, self.second = _Layer(state, f"{name}.conv1", False), _Layer(state, f"{name}.conv2", not last)
        channels = self.first.weight.shape[1]
        self.haar, self.groups = frozen(_haar(channels, HAAR_GROUP)), channels // HAAR_GROUP
        self.order = nn.Buffer(_band_order(4 * channels))
        self.targets = nn.Buffer(torch.arange(4 * channels) // 4)

    def forward(self, x: Tensor, up: Tensor, first: Tensor, second: Tensor) -> Tensor:
        # The modulation after the Haar step joins the one before it.
        x = x * per_channel(up.index_select(1, self.order) * first.index_select(1, self.targets), x)
        x = self.first(F.conv_transpose2d(x, self.haar, stride=2, groups=self.groups))
        return self.second(x * per_channel(second, x))


class _Synthesis(nn.Module):
    def __init__(self, state: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.constant = frozen(state["constant"])
        self.stem = _Layer(state, "stem", True)
        self.blocks = nn.ModuleList(_Block(state, f"blocks.{i}", i == BLOCKS - 1) for i in range(BLOCKS))
        # The head's Haar step is folded into its 1×1 convolution, which then gives the 2×2 cell of each colour.
        cells = _haar(3, 3)[_band_order(12).argsort()].flatten(1).T
        self.head_weight = frozen((cells @ state["head.weight"].flatten(1))[:, :, None, None])
        self.head_bias = frozen(cells @ state["head.bias"].flatten())

    def trunk(self, styles: tuple[Tensor, ...], blocks: int) -> Tensor:
        x = self.stem(self.constant * per_channel(styles[0], self.constant))
        for i in range(blocks):
            x = self.blocks[i](x, *styles[3 * i + 1 : 3 * i + 4])
        return x

    def forward(self, styles: tuple[Tensor, ...]) -> Tensor:
        x = self.trunk(styles, BLOCKS)
        return F.pixel_shuffle(F.conv2d(x * per_channel(styles[-1], x), self.head_weight, self.head_bias), 2).float()


class MobileStyleGAN(Generator):
    synthesis: _Synthesis

    def __init__(self, state: Mapping[str, Tensor]) -> None:
        def affine(name: str) -> nn.Linear:
            return linear(state[f"{name}.weight"], state[f"{name}.bias"])

        rows = {"stem": 0}
        for i in range(BLOCKS):
            rows |= {f"blocks.{i}.up": 2 * i + 1, f"blocks.{i}.conv1": 2 * i + 1, f"blocks.{i}.conv2": 2 * i + 2}
        rows["head"] = HEAD_ROW
        mapping = MappingNetwork([affine(f"mapping.{i}") for i in range(MAPPING_LAYERS)])
        modulations = [(row, affine(f"{name}.modulation")) for name, row in rows.items()]
        super().__init__(mapping, modulations, _Synthesis(state), 8 << BLOCKS, state.get("latent_avg"))

    def pixels(self, styles: Tensor) -> Tensor:
        return self.synthesis(styles.split(self.style_widths, 1))

    def features(self, styles: Tensor, size: int) -> Tensor:
        return self.synthesis.trunk(styles.split(self.style_widths, 1), size.bit_length() - 3)
