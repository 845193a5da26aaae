"""Text-driven face editing and CLIP embeddings, on compiled engines and without torch."""

from ppe_sdk.editor import Edit, Editor
from ppe_sdk.embedder import Embedder
from ppe_sdk.errors import BackendError, BundleError, InputError, ModelError, OutputError, PPEError
from ppe_sdk.planner import Step

__all__ = [
    "BackendError",
    "BundleError",
    "Edit",
    "Editor",
    "Embedder",
    "InputError",
    "ModelError",
    "OutputError",
    "PPEError",
    "Step",
]
