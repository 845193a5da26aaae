"""The atlas: how a generator's style channels move CLIP's embedding, and what moving each one costs."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from ppe_sdk.bundle import arrayfile
from ppe_sdk.bundle.layout import ATLAS
from ppe_sdk.bundle.manifest import Manifest
from ppe_sdk.bundle.quantisation import dequantise, quantise
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.clip.text_encoder import l2_normalise
from ppe_sdk.editing.instant.hierarchy import Hierarchy, phrases_of
from ppe_sdk.errors import BundleError, ModelError

# The large matrices are stored so, with a step for each column.
QUANTISED = ("images", "response", "association", "backdrop_modes", "identity_modes")
# The fields that the file knows by another name.
STORED_NAMES = {
    "channel_std": "spread",
    "style_covariance": "association",
    "sample_count": "crowd",
    "response_variance": "fickleness",
}


@dataclass(frozen=True, eq=False)
class Atlas:
    """It covers the first C style channels, each in units of its standard deviation. D is CLIP's width."""

    # What it was fitted with: the generator's label, CLIP's id, and the identity network's name.
    generator: Mapping[str, str]
    clip: str
    identity_network: str
    # For Predict: the hierarchy, the embeddings of `phrases_of` it, and those of the image set.
    hierarchy: Hierarchy
    phrases: np.ndarray
    images: np.ndarray
    # [C]: each channel's standard deviation over faces.
    channel_std: np.ndarray
    # [K,D] and [K,C]: directions of the embedding, and how far each channel moves it along them, on average.
    basis: np.ndarray
    response: np.ndarray
    # [K,C] and [K,K]: over `sample_count` faces, the covariance of those directions with the channels, and with
    # one another.
    style_covariance: np.ndarray
    scatter: np.ndarray
    sample_count: int
    # [C], with mean 1: the mean squared change that a channel makes to the whole picture, to the eyes and nose, to the
    # backdrop and to identity, and how much its response differs from face to face.
    pixels: np.ndarray
    features: np.ndarray
    backdrop: np.ndarray
    identity: np.ndarray
    response_variance: np.ndarray
    # [R,C]: the combinations of channels that change the backdrop, and identity, most.
    backdrop_modes: np.ndarray
    identity_modes: np.ndarray

    def encode(self) -> bytes:
        values = {STORED_NAMES.get(field.name, field.name): getattr(self, field.name) for field in fields(self)}
        arrays = {name: value.astype(np.float32) for name, value in values.items() if isinstance(value, np.ndarray)}
        details = {name: value for name, value in values.items() if name not in arrays}
        arrays["images centre"] = self.images.mean(0)
        arrays["images"] -= arrays["images centre"]
        for name in QUANTISED:
            arrays |= quantise(name, arrays[name], (0,))
        return arrayfile.encode("atlas", arrays, details)

    @classmethod
    def read(cls, path: Path) -> "Atlas":
        stored, details = arrayfile.read(path, "atlas")
        with arrayfile.as_model_error(path):
            arrays = dequantise(stored)
            arrays["images"] = l2_normalise(arrays["images"] + arrays.pop("images centre"))
            if len(arrays["phrases"]) != len(phrases_of(details["hierarchy"])):
                raise ValueError("its phrases do not fit its hierarchy")
            values = details | arrays
            return cls(**{field.name: values[STORED_NAMES.get(field.name, field.name)] for field in fields(cls)})

    @classmethod
    def of(cls, bundle: Bundle) -> "Atlas":
        if ATLAS not in bundle.manifest.files:
            raise cls.missing(bundle)
        return cls.read(bundle.file(ATLAS))

    @staticmethod
    def missing(bundle: Bundle) -> BundleError:
        return BundleError(
            f"edits by any text need an atlas, and the bundle has none for {bundle.generator.name}: "
            f"fit one with `ppe train atlas{bundle.option()}`"
        )

    def belongs(self, manifest: Manifest) -> bool:
        generator = manifest.generator
        return generator is not None and (self.generator["id"], self.clip) == (generator.id, manifest.clip.id)

    def check_belongs(self, manifest: Manifest, path: Path) -> None:
        if manifest.generator is not None:
            manifest.generator.check_is_for(path, self.generator)
        if not self.belongs(manifest):
            raise ModelError(f"{path} was made for another CLIP than {manifest.clip.name}")
