"""Text-driven face editing and CLIP embeddings, on compiled engines and without torch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ppe_sdk.editing.editor import Editor
from ppe_sdk.editing.interface import EditorLike
from ppe_sdk.editing.parsing.parts import Part
from ppe_sdk.editing.photos.face import Face
from ppe_sdk.editing.photos.face_search import FoundFace
from ppe_sdk.editing.plan import Step
from ppe_sdk.editing.result import Edit
from ppe_sdk.embedding.classification import Classification
from ppe_sdk.embedding.embedder import Embedder
from ppe_sdk.embedding.interface import EmbedderLike
from ppe_sdk.embedding.text_spotting import Writing
from ppe_sdk.errors import (
    BackendError,
    BundleError,
    BusyError,
    EditFailedError,
    FaceIndexError,
    FaceTooSmallError,
    InputError,
    ModelError,
    NoFaceError,
    OutputError,
    PPEError,
    ServerError,
    UnclearEditError,
)
from ppe_sdk.images.reading import read_picture
from ppe_sdk.inspection import inspect_bundle
from ppe_sdk.runtimes.compilation import compile_bundle
from ppe_sdk.searching import Match, search

if TYPE_CHECKING:
    from ppe_sdk.remote.async_client import AsyncClient
    from ppe_sdk.remote.client import Client

__all__ = [
    "AsyncClient",
    "BackendError",
    "BundleError",
    "BusyError",
    "Classification",
    "Client",
    "Edit",
    "EditFailedError",
    "Editor",
    "EditorLike",
    "Embedder",
    "EmbedderLike",
    "Face",
    "FaceIndexError",
    "FaceTooSmallError",
    "FoundFace",
    "InputError",
    "Match",
    "ModelError",
    "NoFaceError",
    "OutputError",
    "PPEError",
    "Part",
    "ServerError",
    "Step",
    "UnclearEditError",
    "Writing",
    "compile_bundle",
    "inspect_bundle",
    "read_picture",
    "search",
]


def __getattr__(name: str) -> Any:
    """gRPC is imported only by programs that use it."""
    if name not in ("AsyncClient", "Client"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("ppe_sdk.remote.async_client"), name)
