"""What every graph's definition gives, and the networks that it draws on."""

import copy
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ppe_models.checkpoints.clip import ClipCheckpoint, clip_of
from ppe_models.checkpoints.encoders import EncoderCheckpoint, read_encoder
from ppe_models.checkpoints.generator_checkpoint import GeneratorCheckpoint
from ppe_models.checkpoints.mappers import MapperCheckpoint, read_mapper
from ppe_models.checkpoints.parsers import ParserCheckpoint
from ppe_models.checkpoints.restorers import RestorerCheckpoint
from ppe_models.networks.generator import Generator
from ppe_sdk.bundle.layout import ENCODER, GENERATOR, PARSER, RESTORER, mapper_file
from ppe_sdk.bundle.manifest import ClipInfo, GraphInfo
from ppe_sdk.bundle.reader import Bundle

PROBE_SEED = 7
# On real photos, these keep a cosine with fp32 of over 0.9995 on average. A few probes cannot tell that.
EXACT_IN_INT8 = ("ViT-B-32/openai", "ViT-B-16/openai", "ViT-L-14/openai")


@dataclass
class Networks:
    """The networks of one bundle, each loaded when a graph first needs it."""

    clip_info: ClipInfo
    checkpoint: GeneratorCheckpoint | None = None
    mappers: Sequence[MapperCheckpoint] = ()
    encoder: EncoderCheckpoint | None = None
    parser: ParserCheckpoint | None = None
    restorer: RestorerCheckpoint | None = None
    # What shapes CLIP's graphs besides its weights.
    clip_settings: object = None

    @classmethod
    def of(cls, bundle: Bundle, parts: Sequence[str]) -> "Networks":
        """From a bundle's safetensors. CLIP's and DINOv2's are not in it, and are found as a build finds them."""
        networks = cls(bundle.manifest.clip)
        if "generator" in parts:
            networks.checkpoint = GeneratorCheckpoint.read(bundle.file(GENERATOR))
            networks.mappers = [read_mapper(bundle.file(mapper_file(i))) for i in range(len(bundle.manifest.mappers))]
        if "encoder" in parts:
            networks.encoder = read_encoder(bundle.file(ENCODER), bundle.generator)
        if "parser" in parts:
            networks.parser = ParserCheckpoint(bundle.file(PARSER))
        if "restorer" in parts:
            networks.restorer = RestorerCheckpoint(bundle.file(RESTORER))
        return networks

    @cached_property
    def clip_checkpoint(self) -> ClipCheckpoint:
        return clip_of(self.clip_info)

    @cached_property
    def clip(self) -> Any:
        return self.clip_checkpoint.network()

    @cached_property
    def generator(self) -> Generator:
        assert self.checkpoint is not None
        return self.checkpoint.network()

    @cached_property
    def digests(self) -> dict[str, object]:
        """Of each part that there is."""
        found: dict[str, object] = {"clip": (self.clip_info.id, self.clip_settings)}
        if self.checkpoint is not None:
            found["generator"] = hashlib.sha256(self.checkpoint.encode()).hexdigest()
            found["mappers"] = [hashlib.sha256(mapper.encode()).hexdigest() for mapper in self.mappers]
        if self.encoder is not None:
            found |= {"encoder": self.encoder.digest} | ({"space": True} if self.encoder.space else {})
        if self.parser is not None:
            found["parser"] = self.parser.digest
        if self.restorer is not None:
            found["restorer"] = self.restorer.digest
        return found


@dataclass(frozen=True)
class GraphSpec:
    # A module whose `network` has `lower_precision`, if the graph comes in fp16.
    module: Callable[[Networks], Any]
    probes: Callable[[Networks], dict[str, Tensor]]
    outputs: dict[str, str]
    # The keys of `Networks.digests` that it is made from. A bundle that lacks one has no such graph.
    parts: tuple[str, ...]
    max_batch: int
    cpu_batch: int
    precisions: tuple[str, ...] = ("fp32", "fp16")
    # The inputs that have no batch axis. They come last.
    shared: tuple[str, ...] = ()
    # The least, usual and greatest length of each input whose rows vary in it.
    lengths: Callable[[ClipInfo], dict[str, tuple[int, int, int]]] = lambda clip: {}
    # Changes the module in place, if the graph comes in int8.
    quantise: Callable[[Any], None] = lambda module: None
    # Whether its fp32 graph may store its large weights in fp16 even if that rounds them.
    rounds_weights: bool = False

    def build(self, networks: Networks, precision: str) -> nn.Module:
        module = self.module(networks).eval()
        if precision == "fp16":
            module = copy.deepcopy(module)
            module.network.lower_precision(torch.float16)
        if precision == "int8":
            self.quantise(module)
        return module

    def info(self, probes: dict[str, np.ndarray], clip: ClipInfo, max_batch: int | None) -> GraphInfo:
        batched = (name for name in probes if name not in self.outputs and name not in self.shared)
        inputs = {name: [list(probes[name].shape[1:])] * 3 for name in batched}
        inputs |= {name: [[length] for length in lengths] for name, lengths in self.lengths(clip).items()}
        shared = {name: list(probes[name].shape) for name in self.shared}
        most = max_batch or self.max_batch
        on_request = ["int8"] * ("int8" in self.precisions and clip.name not in EXACT_IN_INT8)
        return GraphInfo(inputs, self.outputs, list(self.precisions), most, self.cpu_batch, shared, on_request)
