"""A picture as the image tower takes it."""

import numpy as np
from PIL import Image

from ppe_sdk.bundle.manifest import SIGLIP, ClipInfo

# Past this ratio of its sides, only the part of a picture that is kept is resampled.
LONGEST_RESAMPLED = 32


def model_input(image: Image.Image, clip: ClipInfo) -> np.ndarray:
    """uint8 [size, size, 3]. SigLIP sees all of the picture, squeezed, and CLIP its middle."""
    if clip.family == SIGLIP:
        return np.asarray(image.resize((clip.image_size,) * 2, Image.Resampling.BICUBIC))
    return centre_square(image, clip.image_size)


def centre_square(image: Image.Image, size: int) -> np.ndarray:
    """uint8 [size, size, 3]: the short side scaled to `size`, then the middle cut out, as open_clip does."""
    width, height = (int(size * side / min(image.size)) for side in image.size)
    left, top = round((width - size) / 2), round((height - size) / 2)
    right, bottom = left + size, top + size
    if max(width, height) <= LONGEST_RESAMPLED * size:
        return np.asarray(image.resize((width, height), Image.Resampling.BICUBIC).crop((left, top, right, bottom)))
    x, y = image.width / width, image.height / height
    return np.asarray(image.resize((size, size), Image.Resampling.BICUBIC, (left * x, top * y, right * x, bottom * y)))
