"""The instant edit: PPE's loss linearised by the atlas, plus the channels that give the look away in real samples."""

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
EFFECT, SIZE = 0.22, 11.0
# A look with no category, such as "tired", is made of several small changes, and needs more before it shows.
BOLDER = 1.4
BROAD_CHANNELS = 1200

# The telltale part: this many channels, the strongest of them moved by this many spreads.
TELLTALES, TELLTALE_SPREADS = 80, 3.5
TELLTALE_RIDGE = 0.02
# Its share grows from 0 to 1 as the lead of the strongest correlations over the last of those, less what chance gives,
# goes through this range. With no clear lead they stand for a kind of person, not for the look.
EVIDENCE = (0.05, 0.13)
# It has about this many times the effect that gradients predict. The linear part makes up the rest, or this share.
TELLTALE_YIELD, LEAST_LINEAR = 1.6, 0.2


class InstantEdits:
    def __init__(self, atlas: Atlas, aimer: Aimer) -> None:
        self.aimer, self._atlas = aimer, atlas
        self.costs: np.ndarray = FLOOR + np.sum([weight * getattr(atlas, name) for name, weight in WEIGHTS.items()], 0)
        self._sizes = (atlas.features + atlas.identity + atlas.fickleness) / 3
        self._modes = np.vstack(
            [BACKDROP_MODES**0.5 * atlas.backdrop_modes, IDENTITY_MODES**0.5 * atlas.identity_modes]
        )
        self._attributes = aimer.predictor.vectors @ atlas.basis.T
        self._slopes = (self._attributes / aimer.predictor.ranges(aimer.predictor.vectors)[:, None]) @ atlas.response

    def direction(self, aim: Aim, telltale: float | None = None) -> Direction:
        """`telltale` is that part's share. By default it follows the evidence."""
        slope = self._atlas.basis @ aim.vector @ self._atlas.response / self.aimer.predictor.ranges(aim.vector[None])
        telltales, evidence = self._telltales(aim)
        telltales /= max(TELLTALE_YIELD * slope @ telltales / EFFECT, 1)
        telltales *= float(np.interp(evidence, EVIDENCE, (0, 1))) if telltale is None else telltale
        still_needed = np.clip(1 - TELLTALE_YIELD * slope @ telltales / EFFECT, LEAST_LINEAR, 1)
        amounts = telltales + still_needed * self._linear(aim, slope)
        channels = np.flatnonzero(amounts)
        return Direction(channels, (amounts * self._atlas.spread)[channels])

    def _linear(self, aim: Aim, slope: np.ndarray) -> np.ndarray:
        """The cheapest change that raises the text and holds the other attributes, as far as gradients tell."""
        protected, others = aim.prediction.protected, aim.prediction.others
        # In units where every channel costs the same, the answer is the slope less what the held rows explain of it.
        unit = self.costs**-0.5
        held = np.vstack([self._slopes[protected], (OTHERS / max(len(others), 1)) ** 0.5 * self._slopes[others]]) * unit
        held = np.vstack([held / max(np.linalg.norm(held) * RIDGE**0.5, 1e-12), self._modes * unit])
        channels = np.argsort(-np.abs(_unexplained(slope * unit, held)))[:CHANNELS]
        amounts = np.zeros_like(unit)
        amounts[channels] = _unexplained((slope * unit)[channels], held[:, channels]) * unit[channels]
        effect = slope @ amounts / (EFFECT if aim.prediction.categories else EFFECT * BOLDER)
        return amounts / max(effect, np.sqrt(self._sizes @ amounts**2) / SIZE, 1e-20)

    def correlations(self, aim: Aim) -> np.ndarray:
        """Of each channel with the look, over the generator's own faces, less what the other attributes explain."""
        atlas = self._atlas
        look, held = atlas.basis @ aim.vector, self._attributes[aim.prediction.protected + aim.prediction.others]
        moments = held @ atlas.scatter @ held.T
        ridge = TELLTALE_RIDGE * moments.trace() * np.eye(len(held), dtype=held.dtype)
        look = look - np.linalg.solve(moments + ridge, held @ atlas.scatter @ look) @ held
        return look @ atlas.association / max(np.sqrt(look @ atlas.scatter @ look), 1e-20)

    def broad(self, aim: Aim) -> np.ndarray:
        """Offsets [C]: a unit step along how faces with the look differ, without what mostly moves the backdrop."""
        atlas, correlations = self._atlas, self.correlations(aim)
        unit = (1 + atlas.backdrop) ** -0.25
        amounts = correlations * unit
        channels = np.argsort(-np.abs(amounts))[:BROAD_CHANNELS]
        offsets = np.zeros_like(amounts)
        offsets[channels] = _unexplained(correlations[channels], (atlas.backdrop_modes * unit)[:, channels])
        return offsets * unit * atlas.spread

    def _telltales(self, aim: Aim) -> tuple[np.ndarray, float]:
        """The channels in which the generator's own faces with this look differ from those without, and how clearly.

        Glasses or a beard appear only past a threshold, so the gradient on a face without them points elsewhere.
        """
        atlas, correlations = self._atlas, self.correlations(aim)
        strongest = np.sort(np.abs(correlations))[-TELLTALES:]
        evidence = strongest[-3:].mean() - strongest[0] - 1 / atlas.crowd**0.5
        merits = np.abs(correlations) * (1 + atlas.backdrop) ** -0.1
        merits = (merits - np.sort(merits)[-TELLTALES:][0]).clip(0)
        return TELLTALE_SPREADS * np.sign(correlations) * np.sqrt(merits / max(merits.max(), 1e-20)), float(evidence)


def _unexplained(target: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The residual of a ridge regression of `target` on `rows`."""
    return target - np.linalg.solve(rows @ rows.T + np.eye(len(rows), dtype=rows.dtype), rows @ target) @ rows
