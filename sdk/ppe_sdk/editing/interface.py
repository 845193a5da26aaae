"""What `Editor` and `Client` have in common."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from ppe_sdk.bundle.interface import BundleHandle
from ppe_sdk.editing.arguments import Edits, Source
from ppe_sdk.editing.photos.face import Face
from ppe_sdk.editing.photos.face_search import FaceChoice, FoundFace
from ppe_sdk.editing.plan import Step
from ppe_sdk.editing.result import Edit
from ppe_sdk.images.photo import Picture


class EditorLike(BundleHandle, Protocol):
    """Edits faces, here or on a server. `Editor` documents the calls."""

    @property
    def trained(self) -> dict[str, str]: ...

    def sample(self, count: int, seed: int = 0) -> np.ndarray: ...

    def render(self, latents: np.ndarray) -> np.ndarray: ...

    def faces(self, picture: Picture) -> list[FoundFace]: ...

    def parse(
        self, source: Picture | Face, *, face: FaceChoice = None, aligned: bool = False, landmarks: Any = None
    ) -> np.ndarray: ...

    def plan(
        self,
        edits: Edits,
        strength: float = 1.0,
        *,
        instant: bool = False,
        plain: bool = False,
        like: Picture | None = None,
    ) -> tuple[Step, ...]: ...

    def invert(
        self, picture: Picture, *, face: FaceChoice = None, aligned: bool = False, landmarks: Any = None
    ) -> Face: ...

    def edit(
        self,
        source: Source,
        edits: Edits,
        strength: float = 1.0,
        *,
        instant: bool = False,
        face: FaceChoice = None,
        aligned: bool = False,
        landmarks: Any = None,
        plain: bool = False,
        like: Picture | None = None,
        mask: Picture | None = None,
        size: int | None = None,
    ) -> Edit: ...

    def edit_batch(
        self,
        sources: np.ndarray | Sequence[Source],
        edits: Edits | Sequence[Edits],
        strength: float | Sequence[float] = 1.0,
        *,
        instant: bool = False,
        face: FaceChoice = None,
        aligned: bool = False,
        plain: bool = False,
        like: Picture | None = None,
        size: int | None = None,
    ) -> list[Edit]: ...
