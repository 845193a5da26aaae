"""The fused graphs: for each, its module, its probe inputs and how it is run. `GRAPHS` lists them all."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ppe_sdk.latents import draw_noise
from ppe_sdk.manifest import GraphInfo
from ppe_training.checkpoints.checkpoint import GeneratorCheckpoint
from ppe_training.checkpoints.mappers import MapperCheckpoint
from ppe_training.networks.clip import ImageTower, TextTower, load_clip, tokens_of
from ppe_training.networks.generator import Generator, to_bytes

PROBE_SEED = 7
PROBE_TEXTS = ["grey hair", "a", "a photo of a café in the rain, with 3 bicycles leaning on its window"]
USUAL_TOKENS = 12


class Networks:
    """The networks of one bundle, each loaded when a graph first needs it."""

    def __init__(self, checkpoint: GeneratorCheckpoint | None, mappers: Sequence[MapperCheckpoint] = ()) -> None:
        self.checkpoint, self.mappers = checkpoint, mappers

    @cached_property
    def clip(self) -> Any:
        return load_clip()

    @cached_property
    def generator(self) -> Generator:
        assert self.checkpoint is not None
        return self.checkpoint.network()


class _Sample(nn.Module):
    def __init__(self, networks: Networks) -> None:
        super().__init__()
        self.network = networks.generator

    def forward(self, noise: Tensor) -> Tensor:
        return self.network.latents(noise)[:, 0]


class _Edit(nn.Module):
    def __init__(self, networks: Networks) -> None:
        super().__init__()
        self.network = networks.generator
        self.mappers = nn.ModuleList(mapper.network() for mapper in networks.mappers)

    def forward(self, latents: Tensor, offsets: Tensor, mappers: Tensor | None = None) -> Tensor:
        """`mappers` [B,M] holds each row's strength for each mapper."""
        if mappers is not None:
            changes = [mappers[:, i, None, None] * mapper(latents) for i, mapper in enumerate(self.mappers)]
            latents = sum(changes, latents)
        return to_bytes(self.network.pixels(self.network.styles(latents) + offsets))


class _Image(nn.Module):
    def __init__(self, networks: Networks) -> None:
        super().__init__()
        self.network = ImageTower(networks.clip)

    def forward(self, pixels: Tensor) -> Tensor:
        return self.network(pixels.float())


class _Text(nn.Module):
    def __init__(self, networks: Networks) -> None:
        super().__init__()
        self.network = TextTower(networks.clip)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.network(tokens)


def _sample_probes(networks: Networks) -> dict[str, Tensor]:
    return {"noise": torch.from_numpy(draw_noise(2, networks.generator.mapping.noise_width, PROBE_SEED))}


def _edit_probes(networks: Networks) -> dict[str, Tensor]:
    """A plain face, and a harder one: rows from different untruncated faces, with offsets and every mapper."""
    generator = networks.generator
    rows = generator.latent_shape[0]
    wild = generator.sample(64, PROBE_SEED, truncation=1.0)
    latents = torch.stack([generator.sample(1, PROBE_SEED)[0], wild[1 + torch.arange(rows) // 6, 0]])
    offsets = generator.styles(wild).std(0) * torch.from_numpy(draw_noise(2, generator.style_width, PROBE_SEED))
    edited = torch.tensor([[0.0], [1.0]])
    probes = {"latents": latents, "offsets": 0.2 * edited * offsets}
    if count := len(networks.mappers):
        probes["mappers"] = edited * torch.linspace(1, 2, count) / (1.5 * count)
    return probes


def _image_probes(networks: Networks) -> dict[str, Tensor]:
    """Clouds with detail at every scale, as photos have."""
    size, random = networks.clip.visual.image_size[0], np.random.default_rng(PROBE_SEED)
    layers = [torch.from_numpy(random.standard_normal((3, 3, n, n), np.float32)) / n**0.5 for n in (2, 5, 16, 64)]
    clouds = torch.stack([F.interpolate(layer, size, mode="bicubic") for layer in layers]).sum(0)
    return {"pixels": to_bytes(clouds.tanh()).contiguous()}


def _text_probes(networks: Networks) -> dict[str, Tensor]:
    return {"tokens": tokens_of(PROBE_TEXTS)}


@dataclass(frozen=True)
class GraphSpec:
    # A module whose `network` has `lower_precision`, if the graph comes in fp16.
    module: Callable[[Networks], Any]
    probes: Callable[[Networks], dict[str, Tensor]]
    outputs: dict[str, str]
    needs_generator: bool
    max_batch: int
    cpu_batch: int
    precisions: tuple[str, ...] = ("fp32", "fp16")
    holds_mappers: bool = False

    def build(self, networks: Networks, precision: str) -> nn.Module:
        module = self.module(networks).eval()
        if precision == "fp16":
            module = copy.deepcopy(module)
            module.network.lower_precision(torch.float16)
        return module

    def info(self, probes: dict[str, np.ndarray], context_length: int, max_batch: int | None) -> GraphInfo:
        inputs = {name: [list(values.shape[1:])] * 3 for name, values in probes.items() if name not in self.outputs}
        if "tokens" in inputs:
            inputs["tokens"] = [[2], [USUAL_TOKENS], [context_length]]
        return GraphInfo(inputs, self.outputs, list(self.precisions), max_batch or self.max_batch, self.cpu_batch)


GRAPHS = {
    "sample": GraphSpec(_Sample, _sample_probes, {"w": "error"}, True, 256, 256, precisions=("fp32",)),
    "edit": GraphSpec(_Edit, _edit_probes, {"pixels": "psnr"}, True, max_batch=8, cpu_batch=1, holds_mappers=True),
    "image": GraphSpec(_Image, _image_probes, {"embeddings": "cosine"}, False, max_batch=64, cpu_batch=32),
    "text": GraphSpec(_Text, _text_probes, {"embeddings": "cosine"}, False, max_batch=256, cpu_batch=256),
}
