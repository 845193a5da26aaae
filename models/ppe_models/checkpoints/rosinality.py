"""StyleGAN2 in rosinality's layout, alone or inside an e4e or StyleCLIP file."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ppe_models.checkpoints.generator_checkpoint import GeneratorCheckpoint
from ppe_models.checkpoints.state_dicts import check_tensors, with_prefix
from ppe_models.networks.stylegan2 import BLUR, count_levels, level_names
from ppe_sdk.errors import ModelError


def generator_in(file: Any) -> GeneratorCheckpoint | None:
    """The generator in what a torch file held, if it has one."""
    if not isinstance(file, dict):
        return None
    state = dict(file["g_ema"]) if "g_ema" in file else with_prefix(file.get("state_dict", {}), "decoder.")
    if not state:
        return None
    if file.get("latent_avg") is not None:
        state["latent_avg"] = torch.atleast_2d(file["latent_avg"])[0]
    return stylegan2_checkpoint(state)


def stylegan2_checkpoint(state: Mapping[str, Tensor], **settings: Any) -> GeneratorCheckpoint:
    """Check tensors in rosinality's layout, naming each one that is missing, unexpected or misshapen."""
    if any(key.startswith(("synthesis.input.", "synthesis.L0_")) for key in state):
        raise ModelError("it is a StyleGAN3 generator, and only StyleGAN2 is supported")
    tensors = {}
    for key, value in state.items():
        if not key.endswith(".kernel"):
            tensors[key] = value.detach().float()
        elif value.shape != BLUR.shape or not torch.allclose(value.float(), BLUR):
            raise ModelError(f"its resampling filter {key} is not StyleGAN2's [1, 3, 3, 1]")

    shapes = _expected_shapes(tensors)
    for key, shape in shapes.items():
        if key.startswith("noises.") and key not in tensors:  # The earliest files have none.
            noise = np.random.default_rng(int(key.rpartition("_")[2])).standard_normal(shape, dtype=np.float32)
            tensors[key] = torch.from_numpy(noise)
    if "latent_avg" not in tensors:
        del shapes["latent_avg"]
    check_tensors(tensors, shapes, "a StyleGAN2 generator")
    return GeneratorCheckpoint("StyleGAN2", tensors, settings)


def _expected_shapes(state: Mapping[str, Tensor]) -> dict[str, tuple[int, ...]]:
    """Depths and widths are read off the tensors; this gives the layout that they imply."""

    def size(key: str, axis: int, otherwise: int) -> int:
        return state[key].shape[axis] if key in state and state[key].ndim > axis else otherwise

    shapes: dict[str, tuple[int, ...]] = {}
    depth = max((int(key.split(".")[1]) for key in state if re.fullmatch(r"style\.\d{1,2}\.\w+", key)), default=1)
    latent = size("style.1.weight", 1, 512)
    for name in (f"style.{i + 1}" for i in range(depth)):
        before, latent = latent, size(f"{name}.weight", 0, latent)
        shapes |= {f"{name}.weight": (latent, before), f"{name}.bias": (latent,)}
    width = size("input.input", 1, 512)
    shapes |= {"latent_avg": (latent,), "input.input": (1, width, 4, 4)}

    def modulation(name: str) -> dict[str, tuple[int, ...]]:
        return {f"{name}.conv.modulation.weight": (width, latent), f"{name}.conv.modulation.bias": (width,)}

    if (levels := count_levels(state)) > 11:
        raise ModelError("it is larger than 4096 px")
    for level, (convs, head) in enumerate(level_names(levels)):
        for i, name in enumerate(convs):
            shapes |= modulation(name)
            before, width = width, size(f"{name}.conv.weight", 1, size(f"{name}.activate.bias", 0, width))
            shapes |= {
                f"{name}.conv.weight": (1, width, before, 3, 3),
                f"{name}.activate.bias": (width,),
                f"{name}.noise.weight": (1,),
                f"noises.noise_{max(2 * level - 1, 0) + i}": (1, 1, 4 << level, 4 << level),
            }
        shapes |= modulation(head) | {f"{head}.conv.weight": (1, 3, width, 1, 1), f"{head}.bias": (1, 3, 1, 1)}
    return shapes
