"""NVIDIA's PyTorch `.pkl` (stylegan2-ada-pytorch). The source code inside it is never run."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ppe_models.checkpoints.generator_checkpoint import GeneratorCheckpoint
from ppe_models.checkpoints.legacy_torch import load_legacy_torch, tensor_stand_ins
from ppe_models.checkpoints.rosinality import stylegan2_checkpoint
from ppe_models.networks.stylegan2 import level_names
from ppe_sdk.errors import ModelError
from ppe_sdk.safe_pickle import load_pickle


class _Record(dict):
    """Stands in for a pickled module or EasyDict: only its attributes, as items."""

    def __setstate__(self, state: dict) -> None:
        self.update(state)


def _scalar(dtype: np.dtype, content: bytes) -> float:
    if dtype.kind not in "biuf":
        raise ModelError(f"it holds a NumPy value of type {dtype}, which is not a number")
    return np.frombuffer(content, dtype.str).item()


def _refuse_tensorflow(*_: object) -> None:
    raise ModelError("it is a TensorFlow pickle: convert it with `legacy.py` of stylegan2-ada-pytorch")


def _stand_ins() -> dict[str, Any]:
    return {
        "torch_utils.persistence._reconstruct_persistent_obj": lambda meta: _Record(meta["state"]),
        "dnnlib.util.EasyDict": _Record,
        "dnnlib.tflib.network.Network": type("Network", (), {"__new__": _refuse_tensorflow}),
        "torch.nn.modules.*": _Record,
        "torch.storage._load_from_bytes": lambda stream: load_legacy_torch(io.BytesIO(stream)),
        **tensor_stand_ins(),
        "numpy.core.multiarray.scalar": lambda *arguments: _scalar(*arguments),
        "numpy._core.multiarray.scalar": lambda *arguments: _scalar(*arguments),
        "numpy.dtype": np.dtype,
        "builtins.set": set,
        "__builtin__.set": set,
    }


def _modules(module: _Record, name: str = "") -> Iterator[tuple[str, _Record]]:
    yield name, module
    for child_name, child in module["_modules"].items():
        if child is not None:
            yield from _modules(child, f"{name}.{child_name}".lstrip("."))


def _tensors(module: _Record) -> dict[str, Tensor]:
    return {key: value for key, value in {**module["_parameters"], **module["_buffers"]}.items() if value is not None}


def _check_supported(modules: dict[str, _Record]) -> None:
    if "synthesis.input" in modules:
        raise ModelError("it is a StyleGAN3 generator, and only StyleGAN2 is supported")
    if modules[""].get("c_dim"):
        raise ModelError("it is a class-conditional generator, and only unconditional ones are supported")
    if "synthesis.b4.conv1" not in modules:
        raise ModelError("its `G_ema` is not a StyleGAN2 generator")
    for name, module in modules.items():
        for setting, wanted in (("architecture", "skip"), ("activation", "linear" if "affine" in name else "lrelu")):
            if module.get(setting, wanted) != wanted:
                raise ModelError(f"its {name} has {setting} {module[setting]!r}, and only {wanted!r} is supported")


def _layer(name: str, module: _Record, noise_index: int | None) -> dict[str, Tensor]:
    """One convolution, or with no noise index an RGB head, under rosinality's names."""
    own = _tensors(module)
    state = {f"{name}.conv.modulation.{key}": value for key, value in _tensors(module["_modules"]["affine"]).items()}
    state[f"{name}.conv.weight"] = own["weight"][None]
    if noise_index is None:
        return state | {f"{name}.bias": own["bias"].view(1, -1, 1, 1)}
    state[f"{name}.activate.bias"] = own["bias"]
    state[f"{name}.noise.weight"] = own.get("noise_strength", torch.zeros(())).view(1)
    state[f"{name}.blur.kernel"] = 4 * own["resample_filter"]
    if "noise_const" in own:
        state[f"noises.noise_{noise_index}"] = own["noise_const"][None, None]
    return state


def read_nvidia_generator(path: Path) -> GeneratorCheckpoint:
    with path.open("rb") as stream:
        file = load_pickle(stream, _stand_ins())
    if not isinstance(file, dict) or not isinstance(file.get("G_ema"), _Record):
        raise ModelError("it is a pickle with no `G_ema` generator in it")
    modules = dict(_modules(file["G_ema"]))
    _check_supported(modules)

    state = {"input.input": _tensors(modules["synthesis.b4"])["const"][None]}
    if (average := _tensors(modules["mapping"]).get("w_avg")) is not None:
        state["latent_avg"] = average
    for i in range(modules["mapping"]["num_layers"]):
        state |= {f"style.{i + 1}.{key}": value for key, value in _tensors(modules[f"mapping.fc{i}"]).items()}
    for level, (convs, head) in enumerate(level_names(len(modules["synthesis"]["_modules"]))):
        block = f"synthesis.b{4 << level}"
        for i, (ours, theirs) in enumerate(zip(convs, ["conv0", "conv1"][-len(convs) :], strict=True)):
            state |= _layer(ours, modules[f"{block}.{theirs}"], max(2 * level - 1, 0) + i)
        state |= _layer(head, modules[f"{block}.torgb"], None)
    clamp = modules["synthesis.b4.conv1"].get("conv_clamp")
    return stylegan2_checkpoint(
        state, clamp=None if clamp is None else float(clamp), mapping_rate=float(modules["mapping.fc0"]["bias_gain"])
    )
