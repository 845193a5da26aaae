"""Text-driven face editing and CLIP embeddings, on compiled engines and without torch."""

from ppe_sdk.classification import Classification
from ppe_sdk.edit import Edit
from ppe_sdk.editor import Editor
from ppe_sdk.embedder import Embedder
from ppe_sdk.errors import (
    BackendError,
    BundleError,
    FaceIndexError,
    FaceTooSmallError,
    InputError,
    ModelError,
    NoFaceError,
    OutputError,
    PPEError,
)
from ppe_sdk.photos.face import Face
from ppe_sdk.planner import Step
from ppe_sdk.writing import Writing

__all__ = [
    "BackendError",
    "BundleError",
    "Classification",
    "Edit",
    "Editor",
    "Embedder",
    "Face",
    "FaceIndexError",
    "FaceTooSmallError",
    "InputError",
    "ModelError",
    "NoFaceError",
    "OutputError",
    "PPEError",
    "Step",
    "Writing",
]
