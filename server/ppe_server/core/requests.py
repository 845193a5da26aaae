"""What a protocol hands to the service, and what it is told of the server."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ppe_sdk.bundle.manifest import GeneratorInfo
from ppe_sdk.editing.photos.face import Face
from ppe_sdk.editing.photos.face_search import FaceChoice
from ppe_sdk.errors import InputError
from ppe_sdk.images.photo import Photo
from ppe_sdk.images.reading import read_photo

# A file's bytes, not yet decoded, or raw pixels. It is never a string, which the SDK would open as a path.
Upload = bytes | Photo


@dataclass(frozen=True)
class ChosenFaces:
    """A photo, and which of its faces is meant, as `Editor.invert` takes it."""

    picture: Upload
    face: FaceChoice = None
    aligned: bool = False
    landmarks: Any = None
    # If they were inverted before: what makes the `Face` from the decoded photo.
    inverted: Callable[[Photo], Face] | None = None

    def given_to[T](self, call: Callable[..., T]) -> T:
        source = self.inverted(read_photo(self.picture)) if self.inverted else self.picture
        return call(source, face=self.face, aligned=self.aligned, landmarks=self.landmarks)


@dataclass(frozen=True)
class EditOptions:
    """As `Editor.edit` takes them."""

    instant: bool = False
    plain: bool = False
    like: Upload | None = None
    mask: bytes | None = None
    size: int | None = None
    # Whether the mask allows a change where it is transparent, and not where it is white.
    is_mask_by_alpha: bool = False

    def keywords(self) -> dict[str, Any]:
        """It may decode the mask."""
        mask = _by_alpha(self.mask) if self.mask and self.is_mask_by_alpha else self.mask
        return {"instant": self.instant, "plain": self.plain, "like": self.like, "mask": mask, "size": self.size}


def _by_alpha(mask: bytes) -> np.ndarray:
    try:
        alpha = read_photo(mask, for_editing=False).alpha
    except InputError as error:
        raise InputError(f"the mask cannot be used: {error}") from error
    if alpha is None:
        raise InputError("the mask has no alpha channel: make it transparent where the picture may change")
    return 255 - alpha


@dataclass(frozen=True)
class ServerInfo:
    version: str
    bundle_id: str
    components: dict[str, str]
    clip: str
    filters: list[str]
    generator: GeneratorInfo | None
    trained: dict[str, str]
    # What runs each graph.
    engines: list[str]
