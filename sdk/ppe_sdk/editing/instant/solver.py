"""The instant edit: PPE's loss linearised by the atlas, plus the channels that go with the attribute in samples."""

import numpy as np

from ppe_sdk.editing.direction import Direction
from ppe_sdk.editing.instant.atlas import Atlas
from ppe_sdk.editing.instant.targets import EditTarget, TargetEncoder

# A channel's cost is the floor plus the atlas's terms, weighted so.
COST_FLOOR = 0.1
COST_WEIGHTS = {"pixels": 0.5, "features": 5.0, "backdrop": 1.0, "identity": 0.25, "response_variance": 1.0}
BACKDROP_MODES_WEIGHT, IDENTITY_MODES_WEIGHT = 0.3, 0.5
# Each protected attribute is held with weight 1, and the others with this in all. A larger ridge holds them less.
OTHERS_WEIGHT = 2.0
RIDGE = 0.01
LINEAR_CHANNELS = 450
# Strength 1 is this predicted effect, unless the change would pass this size.
TARGET_EFFECT, MAX_SIZE = 0.22, 11.0
# An attribute with no category, such as "tired", is made of several small changes, and needs more before it shows.
UNCATEGORISED_GAIN = 1.4

# The correlated part: this many channels, the strongest of them moved by this many standard deviations.
CORRELATED_CHANNELS, CORRELATED_STDS = 80, 3.5
CORRELATED_RIDGE = 0.02
# Its share grows from 0 to 1 as the lead of the strongest correlations over the last of those, less what chance gives,
# goes through this range. With no clear lead they stand for a kind of person, not for the attribute.
EVIDENCE_RANGE, LEADING_CHANNELS = (0.05, 0.13), 3
# It has about this many times the effect that gradients predict. The linear part makes up the rest, or this share.
CORRELATED_GAIN, LEAST_LINEAR_SHARE = 1.6, 0.2
# Channels that move the backdrop count less, by these powers of that cost.
CORRELATED_BACKDROP_POWER, MEAN_DIFFERENCE_BACKDROP_POWER = -0.1, -0.25
MEAN_DIFFERENCE_CHANNELS = 1200
TINY = 1e-20


class InstantSolver:
    """Amounts are per channel, in its standard deviations."""

    def __init__(self, atlas: Atlas, target_encoder: TargetEncoder) -> None:
        self.target_encoder, self._atlas, self._predictor = target_encoder, atlas, target_encoder.predictor
        terms = [weight * getattr(atlas, name) for name, weight in COST_WEIGHTS.items()]
        self.costs: np.ndarray = COST_FLOOR + np.sum(terms, 0)
        self._sizes = (atlas.features + atlas.identity + atlas.response_variance) / 3
        self._modes = np.vstack(
            [BACKDROP_MODES_WEIGHT**0.5 * atlas.backdrop_modes, IDENTITY_MODES_WEIGHT**0.5 * atlas.identity_modes]
        )
        # Each attribute of the hierarchy in the atlas's basis, and the gradient of its effect.
        self._attributes = self._predictor.vectors @ atlas.basis.T
        ranges = self._predictor.ranges(self._predictor.vectors)
        self._gradients = (self._attributes / ranges[:, None]) @ atlas.response

    def direction(self, target: EditTarget, correlated_share: float | None = None) -> Direction:
        """By default, the correlated part's share follows the evidence for it."""
        atlas = self._atlas
        gradient = atlas.basis @ target.vector @ atlas.response / self._predictor.ranges(target.vector[None])

        def share_of_effect(amounts: np.ndarray) -> float:
            return CORRELATED_GAIN * gradient @ amounts / TARGET_EFFECT

        correlated, evidence = self._correlated_channels(target)
        correlated /= max(share_of_effect(correlated), 1)
        correlated *= (
            float(np.interp(evidence, EVIDENCE_RANGE, (0, 1))) if correlated_share is None else correlated_share
        )
        linear_share = np.clip(1 - share_of_effect(correlated), LEAST_LINEAR_SHARE, 1)
        amounts = correlated + linear_share * self._linear_part(target, gradient)
        channels = np.flatnonzero(amounts)
        return Direction(channels, (amounts * atlas.channel_std)[channels])

    def mean_difference(self, target: EditTarget) -> np.ndarray:
        """Offsets [C]: a unit step along how faces with the attribute differ, without what moves the backdrop."""
        atlas, correlations = self._atlas, self._correlations(target)
        scale = (1 + atlas.backdrop) ** MEAN_DIFFERENCE_BACKDROP_POWER
        channels = np.argsort(-np.abs(correlations * scale))[:MEAN_DIFFERENCE_CHANNELS]
        amounts = np.zeros_like(correlations * scale)
        amounts[channels] = _ridge_residual(correlations[channels], (atlas.backdrop_modes * scale)[:, channels])
        return amounts * scale * atlas.channel_std

    def _linear_part(self, target: EditTarget, gradient: np.ndarray) -> np.ndarray:
        """The cheapest change that raises the text and holds the other attributes, as far as gradients tell."""
        protected, others = target.prediction.protected, target.prediction.others
        # In units where every channel costs the same, it is the gradient less what the constraints explain of it.
        scale = self.costs**-0.5
        others_weight = (OTHERS_WEIGHT / max(len(others), 1)) ** 0.5
        held = np.vstack([self._gradients[protected], others_weight * self._gradients[others]]) * scale
        constraints = np.vstack([held / max(np.linalg.norm(held) * RIDGE**0.5, TINY), self._modes * scale])
        channels = np.argsort(-np.abs(_ridge_residual(gradient * scale, constraints)))[:LINEAR_CHANNELS]
        amounts = np.zeros_like(scale)
        amounts[channels] = _ridge_residual((gradient * scale)[channels], constraints[:, channels]) * scale[channels]
        wanted = TARGET_EFFECT if target.prediction.categories else TARGET_EFFECT * UNCATEGORISED_GAIN
        size = np.sqrt(self._sizes @ amounts**2)
        return amounts / max(gradient @ amounts / wanted, size / MAX_SIZE, TINY)

    def _correlations(self, target: EditTarget) -> np.ndarray:
        """Of each channel with the attribute, over the generator's own faces, less what other attributes explain."""
        atlas = self._atlas
        attribute = atlas.basis @ target.vector
        held = self._attributes[target.prediction.protected + target.prediction.others]
        covariance = held @ atlas.scatter @ held.T
        ridge = CORRELATED_RIDGE * covariance.trace() * np.eye(len(held), dtype=held.dtype)
        residual = attribute - np.linalg.solve(covariance + ridge, held @ atlas.scatter @ attribute) @ held
        return residual @ atlas.style_covariance / max(np.sqrt(residual @ atlas.scatter @ residual), TINY)

    def _correlated_channels(self, target: EditTarget) -> tuple[np.ndarray, float]:
        """The channels in which the generator's faces with the attribute differ from those without, and how clearly.

        Glasses or a beard appear only past a threshold, so the gradient on a face without them points elsewhere.
        """
        atlas, correlations = self._atlas, self._correlations(target)
        strongest = np.sort(np.abs(correlations))[-CORRELATED_CHANNELS:]
        evidence = strongest[-LEADING_CHANNELS:].mean() - strongest[0] - 1 / atlas.sample_count**0.5
        scores = np.abs(correlations) * (1 + atlas.backdrop) ** CORRELATED_BACKDROP_POWER
        scores = (scores - np.sort(scores)[-CORRELATED_CHANNELS:][0]).clip(0)
        amounts = CORRELATED_STDS * np.sign(correlations) * np.sqrt(scores / max(scores.max(), TINY))
        return amounts, float(evidence)


def _ridge_residual(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """What a ridge regression on `rows` leaves of `values`."""
    return values - np.linalg.solve(rows @ rows.T + np.eye(len(rows), dtype=rows.dtype), rows @ values) @ rows
