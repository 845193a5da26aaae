"""What Predict works from: the attribute hierarchy, and the image set I as CLIP embeddings."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ppe_models.latent_files import load_numpy, read_latents
from ppe_sdk import Editor, Embedder
from ppe_sdk.bundle.layout import ATLAS
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.clip.text_encoder import l2_normalise
from ppe_sdk.editing.instant.atlas import Atlas
from ppe_sdk.editing.instant.hierarchy import Hierarchy, read_hierarchy
from ppe_sdk.errors import InputError
from ppe_sdk.files import PathLike, local_path
from ppe_sdk.images.folders import pictures_in
from ppe_sdk.images.photo import Picture

LEAST_IMAGES = 16
GENERATED_IMAGES = 256
# Training draws its faces from seeds of its own, so that those of `Editor.sample` stay unseen.
PRIVATE_SEED = 2**64


@dataclass(frozen=True)
class Vocabulary:
    hierarchy: Hierarchy
    images: np.ndarray


def default_hierarchy() -> Hierarchy:
    return read_hierarchy(str(resources.files("ppe_training") / "data" / "attributes.json"))


def choose_vocabulary(
    bundle: Bundle, attributes: PathLike | None = None, image_set: PathLike | None = None
) -> Vocabulary:
    """Each part is the given one, else the atlas's, else the default hierarchy or newly generated faces."""
    atlas = Atlas.of(bundle) if ATLAS in bundle.manifest.files else None
    usual_hierarchy = atlas.hierarchy if atlas else default_hierarchy()
    hierarchy = read_hierarchy(attributes) if attributes else usual_hierarchy
    if image_set:
        return Vocabulary(hierarchy, read_image_set(local_path(image_set), bundle))
    return Vocabulary(hierarchy, atlas.images if atlas else _embed_latents(bundle, None))


def read_image_set(path: Path, bundle: Bundle) -> np.ndarray:
    """From a folder of portraits, a file of latents, or a `.npy` matrix of unit CLIP embeddings."""
    if path.is_dir():
        photos = list(pictures_in(path))
        _check_count(path, len(photos))
        return _embed(bundle, photos, len(photos))
    if path.suffix.lower() == ".npy":
        try:
            array = load_numpy(path)
        except InputError as error:
            raise InputError(f"cannot use {path}: {error}") from error
        if array.ndim < 3:
            return _as_embeddings(path, array, bundle.manifest.clip.dimensions)
    latents = read_latents(path, bundle.generator.latent_shape)
    _check_count(path, len(latents))
    return _embed_latents(bundle, latents)


def _as_embeddings(path: Path, array: np.ndarray, dimensions: int) -> np.ndarray:
    if array.dtype.kind != "f" or array.shape[1:] != (dimensions,):
        raise InputError(f"{path} must hold float rows of {dimensions}, not {array.dtype} {list(array.shape)}")
    vectors = array.astype(np.float32)
    if not np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=0.02):
        raise InputError(f"{path} has rows that are not of length 1, as embeddings are: give latents as W+, in 3 axes")
    _check_count(path, len(np.unique(vectors, axis=0)))
    return l2_normalise(vectors)


def _check_count(path: Path, count: int) -> None:
    if count < LEAST_IMAGES:
        raise InputError(f"an image set needs at least {LEAST_IMAGES} different faces, and {path} has {count}")


def _embed_latents(bundle: Bundle, latents: np.ndarray | None) -> np.ndarray:
    with Editor(bundle.folder) as editor:
        faces = editor.sample(GENERATED_IMAGES, PRIVATE_SEED) if latents is None else latents
        return _embed(bundle, (editor.render(face[None])[0] for face in faces), len(faces))


def _embed(bundle: Bundle, pictures: Iterable[Picture], count: int) -> np.ndarray:
    with Embedder(bundle.folder, filter="none") as embedder:
        return embedder.embed_images(tqdm(pictures, "embedding the image set", count, leave=False, disable=None))
