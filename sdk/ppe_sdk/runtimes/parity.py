"""How close an engine must come to the fp32 network. Each measure is that of the worst row."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


def _rows(values: np.ndarray) -> np.ndarray:
    return values.reshape(len(values), -1).astype(np.float32)


def psnr(found: np.ndarray, expected: np.ndarray) -> float:
    error = np.square(_rows(found) - _rows(expected)).mean(1).max()
    return float("inf") if error == 0 else float(10 * np.log10(255**2 / error))


def cosine(found: np.ndarray, expected: np.ndarray) -> float:
    """For unit vectors. Taken from their distance, so that one of the wrong length fails too."""
    return float(1 - np.square(found.astype(np.float32) - expected).sum(-1).max() / 2)


def relative_error(found: np.ndarray, expected: np.ndarray) -> float:
    return float(np.abs(found - expected).max() / np.abs(expected).max())


def rms_error(found: np.ndarray, expected: np.ndarray) -> float:
    return float((np.linalg.norm(_rows(found - expected), axis=1) / np.linalg.norm(_rows(expected), axis=1)).max())


def largest_error(found: np.ndarray, expected: np.ndarray) -> float:
    return float(np.abs(found - expected).max())


@dataclass(frozen=True)
class Measure:
    compute: Callable[[np.ndarray, np.ndarray], float]
    accepts: Callable[[float], bool]
    template: str


MEASURES = {
    "psnr": Measure(psnr, lambda value: value >= 42, "PSNR {:.1f} dB"),
    "cosine": Measure(cosine, lambda value: value >= 0.999, "cosine {:.5f}"),
    "error": Measure(relative_error, lambda value: value <= 1e-3, "relative error {:.0e}"),
    "rms": Measure(rms_error, lambda value: value <= 0.05, "RMS error {:.1%}"),
    # It only steers a search, and rounding flips the sign of activations near zero.
    "slope": Measure(rms_error, lambda value: value <= 0.25, "slope within {:.0%}"),
    "chance": Measure(largest_error, lambda value: value <= 0.1, "probabilities within {:.3f}"),
}
