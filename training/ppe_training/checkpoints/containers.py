"""Opening the containers that users' tensors come in, without running any code from them."""

import argparse
import pickle
import re
import warnings
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ppe_sdk.errors import ModelError

ZIP = b"PK"
PICKLE = b"\x80"
LEGACY_TORCH = bytes.fromhex("80028a0a6cfc9c46f9206aa85019")


@contextmanager
def reading(path: Path, role: str) -> Iterator[str]:
    """Yields the container: torch, pickle, safetensors or other. A failure in the block names the file and its role."""
    try:
        with path.open("rb") as stream:
            start = stream.read(len(LEGACY_TORCH))
    except OSError as error:
        raise ModelError(f"cannot read {path}: {error.strerror}") from error
    try:
        if start[4:9] == b"\0\0\0\0{":
            yield "safetensors"
        elif start.startswith((ZIP, LEGACY_TORCH)):
            yield "torch"
        else:
            yield "pickle" if start.startswith(PICKLE) else "other"
    except ModelError as error:
        if str(path) in str(error):
            raise
        raise ModelError(f"cannot use {path} as {role}: {error}") from error
    except Exception as error:  # A damaged pickle can fail in any way at all.
        cause = f"{type(error).__name__}: {str(error).partition('. ')[0]}"
        raise ModelError(f"cannot read {path}: it is truncated, damaged or not {role} ({cause})") from error


def runs_code(culprit: str) -> ModelError:
    return ModelError(f"it refers to {culprit}, and loading that could run code")


def load_torch(path: Path) -> Any:
    try:
        with torch.serialization.safe_globals([argparse.Namespace]), warnings.catch_warnings(action="ignore"):
            return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        if culprit := re.search(r"GLOBAL (\S+)", str(error)):
            raise runs_code(culprit[1]) from error
        raise


def with_prefix(state: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {key.removeprefix(prefix): value for key, value in state.items() if key.startswith(prefix)}


def check_tensors(tensors: Mapping[str, Tensor], shapes: Mapping[str, tuple[int, ...]], network: str) -> None:
    """Names each tensor that is missing, unexpected, misshapen or not finite."""
    faults = {
        "missing": [key for key in shapes if key not in tensors],
        "unexpected": [key for key in tensors if key not in shapes],
        "of the wrong shape": [key for key, value in tensors.items() if value.shape != shapes.get(key, value.shape)],
        "not finite": [key for key, value in tensors.items() if not value.isfinite().all()],
    }
    if listing := "; ".join(f"{fault}: {', '.join(keys)}" for fault, keys in faults.items() if keys):
        raise ModelError(f"its tensors do not make {network} ({listing})")


def load_into(network: nn.Module, state: Mapping[str, Tensor], name: str) -> None:
    """Checks the tensors, and leaves the network frozen. Batch norms' counters may be there or not."""
    given, own = (
        {key: value.float() for key, value in tensors.items() if not key.endswith("num_batches_tracked")}
        for tensors in (state, network.state_dict())
    )
    check_tensors(given, {key: tuple(value.shape) for key, value in own.items()}, name)
    network.eval().requires_grad_(False).load_state_dict(given, strict=False)


class _Pickled:
    """Stands in for an array or a dtype, and only keeps what it is given."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: tuple) -> None:
        self.state = state

    def tensor(self) -> Tensor:
        _, shape, dtype, fortran, content = self.state
        if dtype.arguments[0] not in ("f2", "f4", "f8"):
            raise ModelError(f"it holds an array of type {dtype.arguments[0]}, not of floats")
        values = np.frombuffer(content, dtype.state[1] + dtype.arguments[0]).astype(np.float32)
        return torch.from_numpy(values.reshape(shape, order="F" if fortran else "C"))


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        match f"{module.replace('._core', '.core')}.{name}":
            case "numpy.core.multiarray._reconstruct" | "numpy.ndarray" | "numpy.dtype":
                return lambda *arguments: _Pickled(*arguments)
            case "_codecs.encode":
                return lambda text, _: text.encode("latin1")
            case "collections.OrderedDict":
                return OrderedDict
        raise runs_code(f"{module}.{name}")


def load_pickled_arrays(path: Path) -> dict[str, Tensor]:
    """The arrays in a pickled dict, which is what Paddle saves."""
    with path.open("rb") as stream:
        file = _ArrayUnpickler(stream).load()
    return {key: value.tensor() for key, value in file.items() if isinstance(value, _Pickled)}


def is_pickled_arrays(path: Path) -> bool:
    """Whether a pickle holds only NumPy arrays and plain values. Any other is given up at its first class."""
    try:
        with path.open("rb") as stream:
            return _holds_arrays(_ArrayUnpickler(stream).load())
    except ModelError:
        return False


def _holds_arrays(value: Any) -> bool:
    if isinstance(value, dict | tuple):
        return any(map(_holds_arrays, value.values() if isinstance(value, dict) else value))
    return isinstance(value, _Pickled)
