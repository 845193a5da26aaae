"""Directions in style space, and the file that holds a trained one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ppe_sdk.bundle import arrayfile
from ppe_sdk.bundle.manifest import GeneratorInfo
from ppe_sdk.editing.requests.names import canonical_name
from ppe_sdk.files import short_hash

# Of the names under which a bundle lists its trained directions.
DIRECTION_PREFIX = "direction-"
MAX_PROBE_SCORE = 0.6


@dataclass(frozen=True, eq=False)
class AttributeProbe:
    """How much of an attribute a face has already, as a linear function of its latent. It is 0 for the average face."""

    weights: np.ndarray
    bias: float
    # For a thing that most faces lack, the score from which a face has it.
    presence: float | None = None

    def score(self, latents: np.ndarray) -> np.ndarray:
        return np.clip((latents * self.weights).sum((-2, -1)) + self.bias, -MAX_PROBE_SCORE, MAX_PROBE_SCORE)


@dataclass(frozen=True, eq=False)
class Direction:
    """What is added to which style channels of the average face at strength 1."""

    channels: np.ndarray
    offsets: np.ndarray
    probe: AttributeProbe | None = None

    def offsets_for(self, latent: np.ndarray, strength: float) -> np.ndarray:
        """A face that has much of the attribute needs less added, and more taken away."""
        if self.probe is None:
            return strength * self.offsets
        score = self.probe.score(latent)
        if strength < 0 and self.probe.presence:  # Taking away glasses that are not there would only distort the eyes.
            strength *= float(np.clip(score / self.probe.presence, 0, 1))
        return (strength - abs(strength) * score) * self.offsets


@dataclass(frozen=True, eq=False)
class TrainedDirection:
    text: str
    direction: Direction
    protected: tuple[str, ...]
    # How it was trained.
    record: Mapping[str, Any] = field(default_factory=dict)

    @property
    def is_standard(self) -> bool:
        """Made by `ppe train all`, to stand in for a shipped one."""
        return isinstance(self.record, Mapping) and self.record.get("is_standard") is True

    def encode(self, generator: GeneratorInfo) -> bytes:
        arrays = {"channels": self.direction.channels.astype(np.int32), "offsets": self.direction.offsets}
        details: dict = {
            "text": self.text,
            "protected": self.protected,
            "record": self.record,
            "generator": generator.label,
        }
        if probe := self.direction.probe:
            arrays |= {"gauge": probe.weights.astype(np.float16), "gauge bias": np.array([probe.bias])}
            details["presence"] = probe.presence
        return arrayfile.encode("direction", arrays, details)

    @classmethod
    def read(cls, path: Path, generator: GeneratorInfo) -> "TrainedDirection":
        """Refuses a direction that was trained for another generator."""
        arrays, details = arrayfile.read(path, "direction")
        with arrayfile.as_model_error(path):
            generator.check_is_for(path, details["generator"])
            channels, offsets = arrays["channels"], arrays["offsets"]
            within = np.intersect1d(channels, np.arange(generator.style_width))
            if channels.dtype != np.int32 or not channels.shape == offsets.shape == within.shape:
                raise ValueError("its channels do not fit the generator")
            probe = None
            if "gauge" in arrays:
                weights = arrays["gauge"].reshape(generator.latent_rows, generator.latent_width).astype(np.float32)
                probe = AttributeProbe(weights, arrays["gauge bias"].item(), details.get("presence"))
            canonical_name(details["text"])
            protected = tuple(map(str, details["protected"]))
            return cls(details["text"], Direction(channels, offsets, probe), protected, details["record"])


def direction_file(text: str) -> str:
    """Texts that name one edit get one name, so a new direction replaces the old."""
    return f"{DIRECTION_PREFIX}{short_hash(canonical_name(text))}.safetensors"
