"""Paddle's `.pdparams`: a pickled dict of NumPy arrays."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ppe_sdk.errors import ModelError
from ppe_sdk.safe_pickle import load_pickle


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


def load_pickled_arrays(path: Path) -> dict[str, Tensor]:
    """The arrays in a pickled dict, which is what Paddle saves."""
    return {key: value.tensor() for key, value in _load(path).items() if isinstance(value, _Pickled)}


def is_pickled_arrays(path: Path) -> bool:
    """Whether a pickle holds only NumPy arrays and plain values. Any other is given up at its first class."""
    try:
        return _holds_arrays(_load(path))
    except ModelError:
        return False


def _holds_arrays(value: Any) -> bool:
    if isinstance(value, dict | tuple):
        return any(map(_holds_arrays, value.values() if isinstance(value, dict) else value))
    return isinstance(value, _Pickled)


def _load(path: Path) -> Any:
    array_makers = (
        "numpy.core.multiarray._reconstruct",
        "numpy._core.multiarray._reconstruct",
        "numpy.ndarray",
        "numpy.dtype",
    )
    stand_ins: dict[str, Any] = dict.fromkeys(array_makers, lambda *arguments: _Pickled(*arguments))
    stand_ins["_codecs.encode"] = lambda text, _: text.encode("latin1")
    with path.open("rb") as stream:
        return load_pickle(stream, stand_ins)
