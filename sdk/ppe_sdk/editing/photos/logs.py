"""Levels as logs, in which a contrast on skin is the same in any light."""

import numpy as np

# It quiets the noise in the darks.
FLOOR = 12


def to_logs(levels: np.ndarray) -> np.ndarray:
    return np.log(levels.clip(0) + FLOOR)


def to_levels(logs: np.ndarray) -> np.ndarray:
    return np.exp(logs) - FLOOR
