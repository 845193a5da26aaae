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


@dataclass(frozen=True, eq=False)
class Direction:
    """What is added to which style channels at strength 1."""

    channels: np.ndarray
    offsets: np.ndarray


@dataclass(frozen=True, eq=False)
class TrainedDirection:
    text: str
    direction: Direction
    protected: tuple[str, ...]
    # How it was trained. Nothing depends on this.
    record: Mapping[str, Any] = field(default_factory=dict)

    def encode(self, generator: GeneratorInfo) -> bytes:
        arrays = {"channels": self.direction.channels.astype(np.int32), "offsets": self.direction.offsets}
        details = {"text": self.text, "protected": self.protected, "record": self.record, "generator": generator.label}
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
            name_of(details["text"])
            protected = tuple(map(str, details["protected"]))
            return cls(details["text"], Direction(channels, offsets), protected, details["record"])


def listed_name(text: str) -> str:
    """Texts that name one edit get one name, so a new direction replaces the old."""
    return f"{PREFIX}{key_of(name_of(text))}.safetensors"
