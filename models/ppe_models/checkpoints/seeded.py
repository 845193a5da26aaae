"""Networks with seeded random weights: the same work as trained ones, for timing and testing without a download."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor

from ppe_models.checkpoints.clip import CONFIG, WEIGHTS, seeded_model
from ppe_models.checkpoints.parsers import encode_parser
from ppe_models.networks.parser import Head, Trunk, grid_of
from ppe_models.networks.stylegan2 import level_names
from ppe_sdk.editing.parsing.parts import Part
from ppe_sdk.editing.parsing.views import VIEW_SIZE

CONFIG_F = (512, 512, 512, 512, 512, 256, 128, 64, 32)


def seeded_stylegan2(
    channels: Sequence[int] = CONFIG_F, latent: int = 512, depth: int = 8, seed: int = 0
) -> dict[str, Tensor]:
    """Tensors in rosinality's layout. `channels` gives the width at 4 px, 8 px and so on."""
    random = np.random.default_rng(seed)

    def normal(*shape: int, spread: float = 1.0) -> Tensor:
        return spread * torch.from_numpy(random.standard_normal(shape, dtype=np.float32))

    def modulation(name: str, width: int) -> dict[str, Tensor]:
        weight, bias = normal(width, latent, spread=0.5), 1 + normal(width, spread=0.1)
        return {f"{name}.conv.modulation.weight": weight, f"{name}.conv.modulation.bias": bias}

    state = {"input.input": normal(1, channels[0], 4, 4)}
    for i in range(1, depth + 1):
        state |= {f"style.{i}.weight": normal(latent, latent, spread=100), f"style.{i}.bias": normal(latent)}
    width, layer = channels[0], 0
    for level, (convs, head) in enumerate(level_names(len(channels))):
        for name in convs:
            state |= modulation(name, width) | {
                f"{name}.conv.weight": normal(1, channels[level], width, 3, 3),
                f"{name}.activate.bias": normal(channels[level], spread=0.1),
                f"{name}.noise.weight": normal(1, spread=0.1),
                f"noises.noise_{layer}": normal(1, 1, 4 << level, 4 << level),
            }
            width, layer = channels[level], layer + 1
        rgb = {
            f"{head}.conv.weight": normal(1, 3, width, 1, 1, spread=0.12),
            f"{head}.bias": normal(1, 3, 1, 1, spread=0.02),
        }
        state |= modulation(head, width) | rgb
    return state


def write_seeded_clip(folder: Path, config: dict[str, Any], seed: int = 0) -> None:
    """In open_clip's layout."""
    folder.mkdir(parents=True, exist_ok=True)
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        save_file(seeded_model(config).state_dict(), folder / WEIGHTS)
    (folder / CONFIG).write_text(json.dumps({"model_cfg": config}))


def write_seeded_parser(path: Path, width: int = 384, depth: int = 12) -> Path:
    """By default as large as the shipped one. It takes every pixel for skin."""
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        trunk, head = Trunk(width, depth, grid_of(VIEW_SIZE)), Head(width)
    head.fine.state_dict()["bias"][Part.SKIN] = 20
    path.write_bytes(encode_parser(head, {}, trunk))
    return path
