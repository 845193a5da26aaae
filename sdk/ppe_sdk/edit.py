"""The result of an edit."""

from dataclasses import dataclass, field

import numpy as np

from ppe_sdk.files import PathLike
from ppe_sdk.pictures import Photo
from ppe_sdk.planner import Step
from ppe_sdk.saving import save_picture


@dataclass(frozen=True, eq=False)
class Edit:
    photo: Photo = field(repr=False)
    protected: tuple[str, ...]
    """The attributes that were held still: ten for one text, their union for several."""
    steps: tuple[Step, ...]
    """How the request was read: each change, its kind and its strength."""

    @property
    def image(self) -> np.ndarray:
        """uint8 RGB [H,W,3]. A photo keeps its size."""
        return self.photo.pixels

    @property
    def kind(self) -> str:
        """What made it: "mapper", "trained" or "instant", or "mixed" where the steps differ."""
        kinds = {step.kind for step in self.steps}
        return kinds.pop() if len(kinds) == 1 else "mixed"

    def save(self, path: PathLike) -> None:
        """Write the picture whole or not at all, in the format that the name's ending gives."""
        save_picture(self.photo, path)
