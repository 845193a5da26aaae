"""A decoded photo, and the forms in which callers give a picture."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import IO

import numpy as np
from PIL import Image

from ppe_sdk.files import PathLike
from ppe_sdk.images.metadata import Metadata


@dataclass(frozen=True, eq=False)
class Photo:
    """Upright uint8 RGB [H,W,3], with what a saved copy keeps."""

    pixels: np.ndarray
    alpha: np.ndarray | None = None
    # The ICC profile of the RGB values. None means sRGB.
    profile: bytes | None = None
    metadata: Metadata = field(default_factory=Metadata)
    # Whether it shows a generated face and nothing of a photo.
    generated: bool = False

    def image(self) -> Image.Image:
        """RGB, or RGBA."""
        return Image.fromarray(self.pixels if self.alpha is None else np.dstack([self.pixels, self.alpha]))


Encoded = bytes | bytearray | memoryview
Picture = PathLike | Encoded | IO[bytes] | Image.Image | np.ndarray | Photo
# One, or several.
Pictures = Picture | Iterable[Picture]


def is_file_object(value: object) -> bool:
    return callable(getattr(value, "read", None))


def each_picture(pictures: Pictures) -> Iterable[Picture]:
    is_one_array = isinstance(pictures, np.ndarray) and pictures.ndim in (2, 3)
    if is_one_array or isinstance(pictures, str | Encoded) or is_file_object(pictures):
        return [pictures]  # type: ignore[list-item]
    return pictures if isinstance(pictures, Iterable) else [pictures]


def on_white(image: Image.Image) -> Image.Image:
    if image.mode == "RGB":
        return image
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
