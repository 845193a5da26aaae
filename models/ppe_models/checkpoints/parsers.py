"""A parser's file: its trained head, and its trunk if that is not the published DINOv2."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

from ppe_models import weights
from ppe_models.checkpoints.state_dicts import load_into, with_prefix
from ppe_models.networks.parser import Head, Parser, Trunk
from ppe_sdk.bundle import arrayfile
from ppe_sdk.editing.parsing.views import VIEW_SIZE
from ppe_sdk.errors import ModelError
from ppe_sdk.files import sha256

SHIPPED_PARSER = Path(str(resources.files("ppe_models") / "data" / "parser.safetensors"))


@dataclass
class ParserCheckpoint:
    path: Path

    def __post_init__(self) -> None:
        self._arrays = arrayfile.read(self.path, "parser")[0]

    @cached_property
    def digest(self) -> str:
        return sha256(self.path)

    @cached_property
    def network(self) -> Parser:
        state = {name: torch.from_numpy(values) for name, values in self._arrays.items()}
        trunk = _trunk_of(own) if (own := with_prefix(state, "trunk.")) else published_trunk()
        trunk.fix_size(VIEW_SIZE)
        try:
            load_into(head := Head(trunk.width), with_prefix(state, "head."), "a parser")
        except ModelError as error:
            raise ModelError(f"{self.path}: {error}") from error
        return Parser(trunk, head).eval()


def encode_parser(head: Head, details: Mapping[str, Any], trunk: Trunk | None = None) -> bytes:
    """In fp16. Without a `trunk`, the file stands on the published one."""
    state = head.state_dict(prefix="head.") | (trunk.state_dict(prefix="trunk.") if trunk else {})
    arrays = {name: values.cpu().half().numpy() for name, values in state.items() if values.is_floating_point()}
    return arrayfile.encode("parser", arrays, details)


def published_trunk() -> Trunk:
    """DINOv2-small, from timm's layout."""
    published = load_file(weights.DINOV2.find())
    positions = published["pos_embed"]
    grid = round((positions.shape[1] - 1) ** 0.5)
    state = {
        "patches.weight": published["patch_embed.proj.weight"].flatten(1),
        "patches.bias": published["patch_embed.proj.bias"],
        "class_token": published["cls_token"] + positions[:, :1],
        "positions": positions[:, 1:].transpose(1, 2).unflatten(2, (grid, grid)),
    }
    for name, values in published.items():
        if name.startswith("blocks.") and not name.endswith("gamma"):
            block, layer = name.split(".")[1], name.split(".")[-2]
            if scale := {"proj": "ls1", "fc2": "ls2"}.get(layer):
                values = (values.t() * published[f"blocks.{block}.{scale}.gamma"]).t()
            state[name.replace("attn.", "").replace("mlp.", "")] = values
    return _trunk_of(state)


def _trunk_of(state: Mapping[str, Tensor]) -> Trunk:
    _, width, grid, _ = state["positions"].shape
    trunk = Trunk(width, sum(name.endswith("qkv.bias") for name in state), grid)
    load_into(trunk, state, "a parser's trunk")
    return trunk
