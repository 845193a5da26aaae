"""Showing the restorer a square of a face, and laying what it gives back over the photo."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from ppe_sdk.editing.parsing.parts import MOUTH, Part
from ppe_sdk.editing.parsing.person import Person
from ppe_sdk.editing.parsing.views import PADDING
from ppe_sdk.editing.photo_engines import RESTORE_SIZE
from ppe_sdk.editing.photos.alignment import FaceFrame, aligned_crop
from ppe_sdk.editing.photos.image_ops import resized
from ppe_sdk.editing.photos.paste_back import Layer, paste
from ppe_sdk.editing.restoring.tasks import Task
from ppe_sdk.errors import EditFailedError
from ppe_sdk.images.photo import Photo
from ppe_sdk.runtimes.engine import Engine

# It learned from real detail, so a face is not enlarged for it, unless its frame is narrower than this many pixels.
LEAST_SIDE = 200
# Of the parser's chances and all masks.
MASK_SIZE = RESTORE_SIZE // 2
# A jaw is widest at this height, and reaches so far to each side and so far below the lips.
JAW_HEIGHT, JAW_WIDTH, BELOW_LIPS, USUAL_MOUTH = 0.08, 0.285, 0.145, 0.27j


@dataclass(eq=False)
class Square:
    """A square of one face, aligned and brightened, as it was and as it is to become."""

    restorer: Callable[[], Engine]
    person: Person
    # In sides of the face's frame, from its centre.
    place: FaceFrame
    before: np.ndarray
    gain: float
    # float32: the new pixels; and how far each replaces the photo's own, finest detail and all.
    after: np.ndarray
    replaced: np.ndarray

    @classmethod
    def of(cls, person: Person, photo: Photo, place: FaceFrame, restorer: Callable[[], Engine]) -> "Square":
        """It holds at least this place."""
        place = replace(place, across=complex(max(place.side, RESTORE_SIZE / max(person.frame.side, LEAST_SIDE))))
        frame = person.frame.moved(place.centre, place.across)
        pixels, gain = aligned_crop(photo, frame, RESTORE_SIZE)
        pixels[frame.inside(photo.pixels.shape, RESTORE_SIZE) == 0] = PADDING
        return cls(
            restorer, person, place, pixels, gain, pixels.astype(np.float32), np.zeros(pixels.shape[:2], np.float32)
        )

    @property
    def side(self) -> float:
        """Of the face's frame, in the masks' pixels."""
        return MASK_SIZE / self.place.side

    @property
    def pixel_side(self) -> float:
        return RESTORE_SIZE / self.place.side

    @cached_property
    def places(self) -> np.ndarray:
        """Of the masks' pixels: complex, in sides of the face's frame."""
        steps = ((np.arange(MASK_SIZE, dtype=np.float32) + 0.5) / MASK_SIZE - 0.5) * np.float32(self.place.side)
        return (steps + 1j * steps[:, None] + self.place.centre).astype(np.complex64)

    def chances(self, *groups: Collection[Part]) -> np.ndarray:
        views = self.person.features_views() + self.person.head_views()
        return self.person.chances(groups, self._frame.matrix(MASK_SIZE), (MASK_SIZE, MASK_SIZE), views)

    def area(self, chance: np.ndarray) -> float:
        return float((chance > 0.5).sum() / self.side**2)

    def jaw_radius(self) -> np.ndarray:
        """1 where the outline of a jaw usually lies, and less within it. The parser does not tell it from the neck."""
        (lips,) = self.chances(MOUTH)
        lips = self.places[lips > 0.5] if lips.max() > 0.5 else np.array([USUAL_MOUTH])
        away = self.places - complex(lips.real.mean(), JAW_HEIGHT)
        depth = np.percentile(lips.imag, 99) + BELOW_LIPS - JAW_HEIGHT
        return (np.abs(away.real / JAW_WIDTH) ** 2.2 + np.abs(away.imag / depth) ** 2.2) ** (1 / 2.2)

    def failure(self, what: str, why: str) -> EditFailedError:
        return EditFailedError(f"{what} {self.person.name}: {why}")

    def restored(self, task: Task) -> tuple[np.ndarray, np.ndarray]:
        """The change that the restorer would make next, and its gate."""
        pixels = cv2.convertScaleAbs(self.after.clip(0))
        view = np.array([[self.place.centre.real, self.place.centre.imag, self.place.side]], np.float32)
        result = self.restorer().run(pixels=pixels[None], view=view, task=np.eye(len(Task), dtype=np.float32)[[task]])[
            "result"
        ]
        return result[0, ..., :3] - pixels.astype(np.float32), result[0, ..., 3] / np.float32(255)

    def change(self, by: np.ndarray, within: np.ndarray, replacing: np.ndarray | float) -> None:
        weights = resized(within.astype(np.float32), RESTORE_SIZE)
        self.after += weights[..., None] * by
        self.replaced = np.maximum(self.replaced, np.minimum(weights, 1) * replacing)

    def paste_into(self, pixels: np.ndarray) -> None:
        kept = 1 - self.replaced
        added = (self.after - kept[..., None] * self.before) / np.float32(self.gain)
        changed = np.maximum(np.abs(self.after - self.before).max(2) > 0.5, self.replaced > 0.05).astype(np.float32)
        paste(Layer(np.zeros((*kept.shape, 2), np.float32), kept, added, changed), self._frame, pixels)

    @property
    def _frame(self) -> FaceFrame:
        return self.person.frame.moved(self.place.centre, self.place.across)
