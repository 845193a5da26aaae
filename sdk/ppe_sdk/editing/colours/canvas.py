"""A part of a person, cut out and ready to be recoloured."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ppe_sdk.editing.colours.light import Light
from ppe_sdk.editing.colours.palette import to_lab
from ppe_sdk.editing.parsing.hair_matting import ears, foreign_things, hair_leeway
from ppe_sdk.editing.parsing.matting import DOUBT, matte
from ppe_sdk.editing.parsing.parts import Part
from ppe_sdk.editing.parsing.patch import Patch
from ppe_sdk.editing.parsing.person import Person
from ppe_sdk.editing.parsing.views import View
from ppe_sdk.editing.photos.alignment import FaceFrame
from ppe_sdk.editing.photos.image_ops import scaled_to, smoothstep, softened, spread
from ppe_sdk.errors import EditFailedError
from ppe_sdk.images.photo import Photo

MOST_SAMPLES = 20_000


@dataclass(frozen=True)
class _Sight:
    """Lengths are in sides of the face's frame."""

    name: str
    # The least area that counts as seen, and how far the edge may lie from the parser's.
    least_area: float
    band: float
    # What may hide it.
    hidden: str
    # The variance of the parser's chance at the edge. It knows the features better than their colours tell.
    doubt: float = 0.04


SIGHTS = {
    Part.HAIR: _Sight("hair", 8e-3, 0.016, "the head is bald or covered", DOUBT),
    Part.BEARD: _Sight("beard", 1.5e-3, 0.012, "the face is shaven or covered"),
    Part.BROWS: _Sight("eyebrows", 5e-4, 0.008, "they are covered or too faint"),
    Part.LIPS: _Sight("lips", 6e-4, 0.004, "the mouth is covered or out of the picture"),
    Part.IRISES: _Sight("irises", 3e-4, 0.0025, "the eyes are closed, covered or behind dark glasses"),
    Part.TEETH: _Sight("teeth", 3e-4, 0.003, "the mouth is closed or covered"),
}
# A strand is never taken from these, however like hair it looks.
NEVER = (Part.HEAD_COVERING, Part.OTHER_PEOPLE, Part.GLASSES)


@dataclass(frozen=True, eq=False)
class Canvas:
    """The arrays are float32, at the patch's working size."""

    patch: Patch
    pixels: np.ndarray
    # The parser's chances of the part and of skin.
    chance: np.ndarray
    skin: np.ndarray
    alpha: np.ndarray
    foreground: np.ndarray
    certainty: np.ndarray
    # The face's, in these pixels.
    frame: FaceFrame
    light: Light

    @classmethod
    def of(cls, part: Part, person: Person, photo: Photo, picture: np.ndarray) -> "Canvas":
        """`picture` is the photo's pixels, with any colours that they have been given so far."""
        sight, views = SIGHTS[part], _views_of(part, person)
        shown = [view.shown([part]) for view in views]
        if shown[0].mean() * views[0].place.side ** 2 < sight.least_area:
            raise EditFailedError(f"no {sight.name} can be seen on {person.name}: {sight.hidden}")
        points = np.vstack(
            [
                np.argwhere(where.T) @ matrix[:, :2].T + matrix[:, 2]
                for where, matrix in zip(shown, (view.matrix(person.frame) for view in views), strict=True)
            ]
        )
        patch = Patch.around(points, (5 * sight.band + 0.01) * person.frame.side, picture)
        pixels, frame = patch.read(picture), patch.frame_of(person.frame)
        # Only the close view tells sideburns from cheeks and hair from ears, and only the wider ones what is a scarf.
        # Long hair has had a second view already, and mostly hides the ears.
        closer = person.features_views() if part == Part.HAIR and len(views) == 1 else []
        chance, skin = person.chances([[part], [Part.SKIN]], patch.matrix, patch.shape, closer + views)
        (barred,) = person.chances([NEVER], patch.matrix, patch.shape, views)
        leeway = hair_leeway(chance, skin, frame) if part == Part.HAIR else None
        cut = matte(pixels, chance, sight.band * frame.side, leeway, sight.doubt)
        alpha = cut.alpha * (1 - smoothstep(barred, 0.15, 0.5))
        if part == Part.HAIR:
            alpha *= 1 - np.maximum(foreign_things(pixels, alpha, frame), ears(skin, frame))
        return cls(
            patch, pixels, chance, skin, alpha, cut.foreground, cut.certainty, frame, Light.on(person, views[0], photo)
        )

    @property
    def side(self) -> float:
        return self.frame.side

    def grid(self, side: float) -> tuple[list[int], float]:
        return self.frame.grid(self.alpha.shape, side)

    def places(self, shape: Sequence[int]) -> np.ndarray:
        """Where the pixels of a copy of this shape lie: complex, in sides of the face's frame from its centre."""
        return self.frame.resized(shape[0] / len(self.alpha)).places(shape)

    @cached_property
    def skin_colours(self) -> np.ndarray:
        """The colour of the nearest skin, at each pixel."""
        shape, side = self.grid(100)
        skin = spread(scaled_to(self.pixels, shape), scaled_to(self.skin * (1 - self.alpha), shape) ** 4, 0.02 * side)
        return scaled_to(skin, self.alpha.shape)

    def near_skin(self, reach: float) -> np.ndarray:
        """1 on the skin and at its edge, falling to 0 at about twice `reach`, which is in sides of the face's frame."""
        return np.minimum(np.float32(2.2) * softened(self.skin, reach * self.side), 1)

    def samples(self, field: np.ndarray) -> np.ndarray:
        """Some of its values from well inside the part."""
        stride = max(int((self.alpha.size / MOST_SAMPLES) ** 0.5), 1)
        sureness = np.minimum(self.alpha[::stride, ::stride], self.chance[::stride, ::stride])
        return field[::stride, ::stride][sureness >= 0.85 * sureness.max()]

    def middle_colour(self) -> np.ndarray:
        """CIELAB."""
        return np.median(to_lab(self.samples(self.pixels)), 0)

    def replaced(self, foreground: np.ndarray) -> np.ndarray:
        """The change to the pixels when the part takes these colours."""
        return cv2.merge([self.alpha] * 3) * (foreground - self.foreground)


def _views_of(part: Part, person: Person) -> list[View]:
    if part == Part.BEARD:  # A long one runs out of the close view.
        return person.features_views() + person.head_views([part])
    return person.head_views([part]) if part == Part.HAIR else person.features_views()
