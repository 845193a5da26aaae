"""Directions in style space, and the file that holds a trained one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ppe_sdk import arrayfile
from ppe_sdk.files import key_of
from ppe_sdk.manifest import GeneratorInfo
from ppe_sdk.wording import name_of

# Of the names under which a bundle lists its trained directions.
PREFIX = "direction-"
MOST_ADAPTED = 0.6


@dataclass(frozen=True, eq=False)
class Gauge:
    """How much of a look a face has already, as a linear function of its latent. It is 0 for the average face."""

    weights: np.ndarray
    bias: float
    # For a thing that most faces lack, the reading from which a face has it.
    presence: float | None = None

    def read(self, latents: np.ndarray) -> np.ndarray:
        return np.clip((latents * self.weights).sum((-2, -1)) + self.bias, -MOST_ADAPTED, MOST_ADAPTED)


@dataclass(frozen=True, eq=False)
class Direction:
    """What is added to which style channels of the average face at strength 1."""

    channels: np.ndarray
    offsets: np.ndarray
    gauge: Gauge | None = None

    def offsets_for(self, latent: np.ndarray, strength: float) -> np.ndarray:
        """A face that has much of the look needs less added, and more taken away."""
        if self.gauge is None:
            return strength * self.offsets
        reading = self.gauge.read(latent)
        if strength < 0 and self.gauge.presence:  # Taking away glasses that are not there would only distort the eyes.
            strength *= float(np.clip(reading / self.gauge.presence, 0, 1))
        return (strength - abs(strength) * reading) * self.offsets


@dataclass(frozen=True, eq=False)
class TrainedDirection:
    text: str
    direction: Direction
    protected: tuple[str, ...]
    # How it was trained. Nothing depends on this.
    record: Mapping[str, Any] = field(default_factory=dict)

    def encode(self, generator: GeneratorInfo) -> bytes:
        arrays = {"channels": self.direction.channels.astype(np.int32), "offsets": self.direction.offsets}
        details: dict = {
            "text": self.text,
            "protected": self.protected,
            "record": self.record,
            "generator": generator.label,
        }
        if gauge := self.direction.gauge:
            arrays |= {"gauge": gauge.weights.astype(np.float16), "gauge bias": np.array([gauge.bias])}
            details["presence"] = gauge.presence
        return arrayfile.encode("direction", arrays, details)

    @classmethod
    def read(cls, path: Path, generator: GeneratorInfo) -> "TrainedDirection":
        """Refuses a direction that was trained for another generator."""
        arrays, details = arrayfile.read(path, "direction")
        with arrayfile.unpacking(path):
            generator.check_owns(path, details["generator"])
            channels, offsets = arrays["channels"], arrays["offsets"]
            within = np.intersect1d(channels, np.arange(generator.style_width))
            if channels.dtype != np.int32 or not channels.shape == offsets.shape == within.shape:
                raise ValueError("its channels do not fit the generator")
            gauge = None
            if "gauge" in arrays:
                weights = arrays["gauge"].reshape(generator.latent_rows, generator.latent_width).astype(np.float32)
                gauge = Gauge(weights, arrays["gauge bias"].item(), details.get("presence"))
            name_of(details["text"])
            protected = tuple(map(str, details["protected"]))
            return cls(details["text"], Direction(channels, offsets, gauge), protected, details["record"])


def listed_name(text: str) -> str:
    """Texts that name one edit get one name, so a new direction replaces the old."""
    return f"{PREFIX}{key_of(name_of(text))}.safetensors"
