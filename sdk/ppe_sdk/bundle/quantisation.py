"""Storing a large array in 8 bits. Its step is stored beside it, as "NAME step"."""

from collections.abc import Mapping
from typing import Any

import numpy as np


def quantise(name: str, array: np.ndarray, axes: tuple[int, ...]) -> dict[str, np.ndarray]:
    """The array as whole numbers of a step that is shared along `axes`, for `dequantise` to undo."""
    step = np.abs(array).max(axes, keepdims=True).clip(1e-20) / 127
    return {name: (array / step).round().astype(np.int8), f"{name} step": step}


def dequantise(arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    named = {name: array for name, array in arrays.items() if not name.endswith(" step")}
    return {name: array * arrays[f"{name} step"] if array.dtype == np.int8 else array for name, array in named.items()}
