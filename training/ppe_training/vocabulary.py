"""What Predict works from: the attribute hierarchy, and a set of face embeddings."""

import json
from importlib import resources
from pathlib import Path

import numpy as np

from ppe_sdk.errors import InputError
from ppe_sdk.predict import Hierarchy
from ppe_sdk.text_encoder import unit_rows

LEAST_IMAGES = 16


def default_hierarchy() -> Hierarchy:
    return json.loads((resources.files("ppe_training") / "data" / "attributes.json").read_bytes())


def read_image_set(path: Path, dimensions: int) -> np.ndarray:
    try:
        vectors = np.asarray(np.load(path, allow_pickle=False), np.float32)
    except (OSError, ValueError, EOFError, TypeError) as error:
        raise InputError(f"cannot read {path} as a .npy file of numbers: {error}") from error
    if vectors.shape[1:] != (dimensions,) or len(vectors) < LEAST_IMAGES:
        raise InputError(f"{path} must hold at least {LEAST_IMAGES} rows of {dimensions}, not {list(vectors.shape)}")
    if not np.isfinite(vectors).all() or not vectors.any(1).all():
        raise InputError(f"{path} has rows that are zero or not finite")
    return unit_rows(vectors)
