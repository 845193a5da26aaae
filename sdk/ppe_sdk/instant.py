"""The instant edit: PPE's loss, linearised by the atlas, is a small quadratic problem."""

import numpy as np

from ppe_sdk.aims import Aim, Aimer
from ppe_sdk.atlas import Atlas
from ppe_sdk.direction import Direction

# A channel's cost is the floor plus the atlas's terms, weighted so.
FLOOR = 0.1
WEIGHTS = {"pixels": 0.5, "features": 5.0, "backdrop": 1.0, "identity": 0.25, "fickleness": 1.0}
BACKDROP_MODES, IDENTITY_MODES = 0.3, 0.5
# Each protected attribute is held with weight 1, and the others with this in all. A larger ridge holds them less.
OTHERS = 2.0
RIDGE = 0.01
CHANNELS = 450
# Strength 1 is this predicted effect, unless the change would pass this size.
EFFECT, SIZE = 0.21, 11.0
# A look with no category, such as "tired", is made of several small changes, and needs more before it shows.
BOLDER = 1.4


class InstantEdits:
    def __init__(self, atlas: Atlas, aimer: Aimer) -> None:
        self.aimer, self._atlas = aimer, atlas
        self.costs = FLOOR + sum(weight * getattr(atlas, name) for name, weight in WEIGHTS.items())
        self._sizes = (atlas.features + atlas.identity + atlas.fickleness) / 3
        self._modes = np.vstack(
            [BACKDROP_MODES**0.5 * atlas.backdrop_modes, IDENTITY_MODES**0.5 * atlas.identity_modes]
        )
        self._attributes = self._slopes(aimer.predictor.vectors)

    def direction(self, aim: Aim) -> Direction:
        slope = self._slopes(aim.vector[None])[0]
        protected, others = aim.prediction.protected, aim.prediction.others
        held = np.vstack(
            [self._attributes[protected], (OTHERS / max(len(others), 1)) ** 0.5 * self._attributes[others]]
        )
        # In units where every channel costs the same, the answer is the slope less what the held rows explain of it.
        unit = self.costs**-0.5
        held *= unit
        held = np.vstack([held / max(np.linalg.norm(held) * RIDGE**0.5, 1e-12), self._modes * unit])
        channels = np.sort(np.argsort(-np.abs(_unexplained(slope * unit, held)))[:CHANNELS])
        amounts = _unexplained((slope * unit)[channels], held[:, channels]) * unit[channels]
        effect, size = slope[channels] @ amounts, np.sqrt(self._sizes[channels] @ amounts**2)
        amounts /= max(effect / EFFECT / (1 if aim.prediction.categories else BOLDER), size / SIZE, 1e-20)
        return Direction(channels, amounts * self._atlas.spread[channels])

    def _slopes(self, vectors: np.ndarray) -> np.ndarray:
        """For each text [N,D], how far each channel moves it, in the unit of equation 12."""
        ranges = self.aimer.predictor.ranges(vectors)
        return (vectors / ranges[:, None]) @ self._atlas.basis.T @ self._atlas.response


def _unexplained(target: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The residual of a ridge regression of `target` on `rows`."""
    return target - np.linalg.solve(rows @ rows.T + np.eye(len(rows), dtype=rows.dtype), rows @ target) @ rows
