"""Drawing and checking W+ latents."""

from numbers import Integral
from typing import Any

import numpy as np

from ppe_sdk.errors import InputError

TRUNCATION = 0.7
MAX_SAMPLES = 1_000_000
# Real latents stay below about 100. Far larger ones overflow inside a generator and would come out as flat pictures.
MAX_VALUE = 1e4


def check_sample_request(count: int, seed: int) -> None:
    if not isinstance(count, Integral) or not 0 <= count <= MAX_SAMPLES:
        raise InputError(f"the number of faces must be a whole number from 0 to {MAX_SAMPLES:,}, not {count!r}")
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"a seed must be a whole number, 0 or more, not {seed!r}")


def sample_z(count: int, width: int, seed: int) -> np.ndarray:
    """The mapping network's input, float32 [count, width]. Row i depends on the seed alone, not on the count."""
    check_sample_request(count, seed)
    return np.random.default_rng(seed).standard_normal((count, width), dtype=np.float32)


def as_latents(value: Any, shape: tuple[int, int], *, batch: bool) -> np.ndarray:
    """Check one latent, or a batch of them, against a generator's (rows, width). Returns float32 [N, rows, width]."""
    wanted = f"[{'N, ' if batch else ''}{shape[0]}, {shape[1]}]"
    try:
        array = np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"latents must be a float array of shape {wanted}: {error}") from error
    if batch and array.shape == (0,):
        return np.empty((0, *shape), np.float32)
    if array.dtype.kind != "f":
        found = f"an array of {array.dtype}" if array.ndim else f"a {type(value).__name__}"
        raise InputError(f"latents must be a float array of shape {wanted}, not {found}")
    if array.shape[int(batch) :] != shape:
        raise InputError(f"latents must have shape {wanted}, not {list(array.shape)}")
    array = array.reshape(-1, *shape)
    largest = np.maximum(array.max(axis=(1, 2)), -array.min(axis=(1, 2)))
    for row in np.flatnonzero(~(largest <= MAX_VALUE)):
        fault = f"beyond ±{MAX_VALUE:g}" if np.isfinite(largest[row]) else "not finite (NaN or infinity)"
        raise InputError(f"latent {row} holds values that are {fault}")
    return array.astype(np.float32, copy=False)
