"""StyleGAN2 in rosinality's layout, alone or inside an e4e or StyleCLIP file."""

import argparse
import pickle
import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ppe_sdk.errors import ModelError
from ppe_training.checkpoints.checkpoint import GeneratorCheckpoint
from ppe_training.networks.stylegan2 import BLUR, count_levels, level_names


def read_torch_generator(path: Path) -> GeneratorCheckpoint:
    try:
        with torch.serialization.safe_globals([argparse.Namespace]), warnings.catch_warnings(action="ignore"):
            file = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        if culprit := re.search(r"GLOBAL (\S+)", str(error)):
            raise ModelError(f"it refers to {culprit[1]}, and loading that could run code") from error
        raise
    if not isinstance(file, dict):
        raise ModelError(f"it holds a {type(file).__name__}, not a generator")
    if "g_ema" in file:
        state = dict(file["g_ema"])
    else:
        inner = file.get("state_dict", {})
        state = {key.removeprefix("decoder."): value for key, value in inner.items() if key.startswith("decoder.")}
    if not state:
        raise ModelError("it holds no StyleGAN2 generator: it has neither `g_ema` nor `decoder.*` in a `state_dict`")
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
    faults = {
        "missing": [key for key in shapes if key not in tensors and key != "latent_avg"],
        "unexpected": [key for key in tensors if key not in shapes],
        "of the wrong shape": [key for key, value in tensors.items() if value.shape != shapes.get(key, value.shape)],
        "not finite": [key for key, value in tensors.items() if not value.isfinite().all()],
    }
    if listing := "; ".join(f"{fault}: {', '.join(keys)}" for fault, keys in faults.items() if keys):
        raise ModelError(f"its tensors do not make a StyleGAN2 generator ({listing})")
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
