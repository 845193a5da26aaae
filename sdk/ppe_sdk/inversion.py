"""From an aligned face to a latent."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class LatentSpace:
    average: np.ndarray
    basis: np.ndarray
    gains: np.ndarray
    groups: np.ndarray
