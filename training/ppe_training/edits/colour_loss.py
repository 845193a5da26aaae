"""The term that brings the hair, the eyes or the skin to a colour."""

import torch
from PIL import ImageColor
from torch import Tensor

from ppe_sdk.errors import InputError
from ppe_training.edits.regions import ellipses

# Where each region's colour is read.
SPOTS = {"hair": (0.11, 0.17, 0.05), "eyes": (0.473, 0.018, 0.012, 0.123), "skin": (0.58, 0.06, 0.05, 0.13)}


class ColourLoss:
    """How far a region's spots are from a colour. CLIP alone is content with a hint of it, or with a shadow."""

    def __init__(self, region: str, colour: str) -> None:
        if region not in SPOTS:
            raise InputError(f"a colour is for the regions {', '.join(SPOTS)}, not for {region}")
        try:
            self._colour = torch.tensor(ImageColor.getcolor(colour, "RGB")) / 127.5 - 1
        except ValueError as error:
            raise InputError(
                f"{colour!r} is not a colour: give a name such as purple, or a code such as #a0a0a4"
            ) from error
        self._spots = SPOTS[region]

    def __call__(self, pictures: Tensor) -> Tensor:
        spots = torch.from_numpy(ellipses(pictures.shape[-1], *self._spots)).to(pictures)
        difference = (pictures * spots).sum((2, 3)) / spots.sum().clamp_min(1) - self._colour.to(pictures)
        # Hue counts more than lightness, which follows the lighting.
        return (difference.square().mean(1) + 4 * difference.var(1)).mean()
