"""The result of an edit."""

from dataclasses import dataclass, field
from typing import IO

import numpy as np

from ppe_sdk.editing.plan import Step
from ppe_sdk.files import PathLike
from ppe_sdk.images.photo import Photo
from ppe_sdk.images.writing import save_picture


@dataclass(frozen=True, eq=False)
class Edit:
    photo: Photo = field(repr=False)
    protected: tuple[str, ...]
    """The attributes held still: those that the request keeps, then ten for each of the generator's steps."""
    steps: tuple[Step, ...]
    """How the request was read: each change, its kind and its strength."""
    mask: np.ndarray = field(repr=False)
    """uint8 [H,W]: 255 where the picture changed, and 0 elsewhere. A generated face that was drawn anew is all 255."""

    @property
    def image(self) -> np.ndarray:
        """uint8 RGB [H,W,3]. A photo keeps its size, unless a preview was asked for."""
        return self.photo.pixels

    @property
    def kind(self) -> str:
        """What made it: "colour", "retouch", "mapper", "trained" or "instant", or "mixed" where the steps differ."""
        kinds = {step.kind for step in self.steps}
        return kinds.pop() if len(kinds) == 1 else "mixed"

    def save(self, target: PathLike | IO[bytes], format: str | None = None, quality: int | None = None) -> None:
        """Write the picture to a path, whole or not at all, or to an open file.

        `format` is jpeg, png, webp, tiff or avif. By default the name's ending gives it, or else the photo's own file.
        `quality` lies from 1 to 100. By default the picture is compressed as its own file was.
        """
        save_picture(self.photo, target, format, quality)
