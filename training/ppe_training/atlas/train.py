"""`train_atlas`."""

from pathlib import Path

from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.editing.instant.hierarchy import read_hierarchy
from ppe_sdk.files import PathLike, check_writable, local_path, optional_path
from ppe_sdk.installing import fitted_atlas_path, install_atlas
from ppe_training.atlas.fit import AtlasSettings, fit_atlas
from ppe_training.attribute_vocabulary import default_hierarchy, read_image_set
from ppe_training.frozen_models import FrozenModels


def train_atlas(
    *,
    out: PathLike | None = None,
    faces: int = AtlasSettings.faces,
    components: int = AtlasSettings.components,
    images: int = AtlasSettings.images,
    attributes: PathLike | None = None,
    image_set: PathLike | None = None,
    identity: PathLike | None = None,
    device: str = "auto",
    bundle: PathLike | None = None,
) -> Path:
    """Fits the atlas that instant edits need, and returns its file. Without `out`, the bundle gets it too."""
    opened = Bundle(bundle)
    opened.require_generator()
    check_writable(path := local_path(out or fitted_atlas_path(opened.manifest)))
    hierarchy = read_hierarchy(attributes) if attributes else default_hierarchy()
    embeddings = read_image_set(local_path(image_set), opened) if image_set else None
    models = FrozenModels(opened, device, optional_path(identity))
    fit_atlas(models, AtlasSettings(faces, components, images), hierarchy, embeddings, path)
    if out is None:
        install_atlas(opened, path)
    return path
