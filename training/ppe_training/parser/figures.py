"""A person drawn into a training picture, and what can be done to them with the mask kept true.

Places are complex numbers, in sides of the person's own frame from its centre.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ppe_sdk.editing.parsing.parts import UNSURE, Part
from ppe_training.parser.portraits import Portrait

CHIN = 0.38
# Hair and cloth are often near these: black, brown, auburn, blond, grey and white.
NATURAL_COLOURS = np.array(
    [(22, 20, 22), (70, 45, 30), (130, 60, 35), (190, 160, 115), (140, 140, 142), (225, 222, 218)]
)


@dataclass
class Figure:
    # float32 [S,S,3] in 0 to 255; uint8 [S,S]; and for each pixel its place, and whether the photo reaches it.
    pixels: np.ndarray
    mask: np.ndarray
    places: np.ndarray
    inside: np.ndarray

    @classmethod
    def of(cls, portrait: Portrait, places: np.ndarray, stretch: float = 1.0) -> "Figure":
        """`stretch` lengthens all that hangs below the chin."""
        below = np.maximum(places.imag - CHIN, 0)
        at = portrait.frame.centre + portrait.frame.across * (places - 1j * below * (1 - 1 / stretch))
        points = at.astype(np.complex64).view(np.float32).reshape(*at.shape, 2)
        step, source = abs(at[0, 1] - at[0, 0]), portrait.pixels
        if step > 1.3:
            source = cv2.GaussianBlur(source, (0, 0), 0.35 * step)
        pixels = cv2.remap(source, points, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        marks = cv2.remap(cv2.merge([portrait.mask, np.ones_like(portrait.mask)]), points, None, cv2.INTER_NEAREST)
        return cls(pixels.astype(np.float32), marks[..., 0].copy(), places, marks[..., 1] > 0)

    @property
    def step(self) -> float:
        return float(abs(self.places[0, 1] - self.places[0, 0]))

    def cover(self, where: np.ndarray, colours: np.ndarray, part: int | np.ndarray | None, opacity: float = 1) -> None:
        """With a soft edge. Without a `part` the mask stays."""
        alpha = opacity * cv2.GaussianBlur(where.astype(np.float32), (0, 0), 0.8)
        colours = np.ascontiguousarray(np.broadcast_to(colours, self.pixels.shape), np.float32)
        self.pixels = cv2.blendLinear(colours, self.pixels, alpha, 1 - alpha)
        if part is not None:
            np.copyto(self.mask, part, "unsafe", where)

    def tint(self, part: Part, colour: np.ndarray) -> None:
        where = self.mask == part
        if where.any():
            grey = cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY) + 8
            shade = (grey / grey[where].mean()) ** np.float32(0.9 - colour.mean() / 500)
            self.cover(where, np.minimum(shade[..., None] * colour, 255), None)

    def as_somebody_else(self) -> np.ndarray:
        return np.where((self.mask == UNSURE) | (self.mask == Part.BACKDROP), self.mask, np.uint8(Part.OTHER_PEOPLE))

    def within(self, centre: complex, width: float, height: float, power: float = 2) -> np.ndarray:
        """Under 1 inside this superellipse."""
        away = self.places - np.complex64(centre)
        return (np.abs(away.real / width) ** power + np.abs(away.imag / height) ** power) ** (1 / power)


def any_colour(random: np.random.Generator, natural: float) -> np.ndarray:
    """`natural` is the chance of one that hair might have."""
    if random.random() < natural:
        return (random.choice(NATURAL_COLOURS) * random.uniform(0.7, 1.1) + random.normal(0, 3, 3)).clip(4).astype("f4")
    return random.uniform(15, 235, 3).astype(np.float32)


def smooth_noise(random: np.random.Generator, cells: int, size: int) -> np.ndarray:
    return cv2.resize(random.standard_normal((cells, cells), np.float32), (size, size), interpolation=cv2.INTER_CUBIC)
