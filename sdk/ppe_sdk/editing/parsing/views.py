"""The squares that the parser is shown around a face, and what it makes of each."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import cv2
import numpy as np

from ppe_sdk.editing.parsing.parts import OWN, Part
from ppe_sdk.editing.photos.alignment import FaceFrame, aligned_crop, inner_face
from ppe_sdk.editing.photos.image_ops import softened
from ppe_sdk.images.photo import Photo
from ppe_sdk.runtimes.engine import Engine

# In pixels, and the level that stands for what lies past the photo's edge.
VIEW_SIZE, PADDING = 448, 128
# The views' places are in sides of the face's frame, from its centre. This one goes from the brows to below the chin.
FEATURES_VIEW = FaceFrame(0.15j, 0.78)
# The head and shoulders. Each of the wider ones is used only if the person runs out of the one before.
HEAD_VIEWS = (FaceFrame(0.1j, 1.45), FaceFrame(0.55j, 2.8), FaceFrame(1.3j, 5.0))
# A human fills at least this share of the middle of a face's frame, even behind a hand. An animal fills less.
LEAST_HUMAN = 0.36

# Within about this distance of a head covering, hair must be this many times as likely as more of the covering.
CLOTH_REACH, CLOTH_ODDS = 0.06, 8


@dataclass(frozen=True, eq=False)
class View:
    place: FaceFrame
    # float32 [parts, S, S], and [S,S]: 1 where the photo reaches.
    chances: np.ndarray
    inside: np.ndarray

    def chance(self, parts: Collection[Part]) -> np.ndarray:
        return self.chances[list(parts)].sum(0)

    def shown(self, parts: Collection[Part]) -> np.ndarray:
        return (self.chance(parts) > 0.5) & (self.inside > 0)

    def matrix(self, face: FaceFrame) -> np.ndarray:
        """[2,3], from its pixels to those of a picture in which the face has this frame."""
        return face.moved(self.place.centre, self.place.across).matrix(len(self.inside))

    def placed(self, field: np.ndarray, face: FaceFrame, matrix: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """A field of this view, at the pixels that `matrix` takes to the picture's. It is 0 beyond the view."""
        to_view = cv2.invertAffineTransform(self.matrix(face)) @ np.vstack([matrix, (0, 0, 1)])
        return cv2.warpAffine(field, to_view, shape[::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


class ParsedFace:
    """The views of one face. Each is parsed when it is first needed."""

    def __init__(self, engine: Callable[[], Engine], photo: Photo, frame: FaceFrame) -> None:
        self._engine, self._photo, self.frame = engine, photo, frame
        self._views: dict[FaceFrame, View] = {}

    def is_human(self) -> bool:
        view, weights = self.view(HEAD_VIEWS[0]), inner_face(32)
        own, inside = (
            view.placed(field, self.frame, self.frame.matrix(32), weights.shape)
            for field in (view.chance(OWN) * view.inside, view.inside)
        )
        return bool((own * weights).sum() > LEAST_HUMAN * (inside * weights).sum())

    def view(self, place: FaceFrame) -> View:
        if place not in self._views:
            frame = self.frame.moved(place.centre, place.across)
            inside = frame.inside(self._photo.pixels.shape, VIEW_SIZE)
            pixels = aligned_crop(self._photo, frame, VIEW_SIZE)[0]
            pixels[inside == 0] = PADDING
            view = np.array([[place.centre.real, place.centre.imag, place.side]], np.float32)
            logits = self._engine().run(pixels=pixels[None], view=view)["logits"][0]
            chances = np.exp(logits - logits.max(0))
            self._views[place] = View(place, _wary_of_cloth(chances / chances.sum(0), place), inside[::2, ::2].copy())
        return self._views[place]


def _wary_of_cloth(chances: np.ndarray, place: FaceFrame) -> np.ndarray:
    """The folds of a scarf can look like locks, and dyeing cloth is worse than missing a lock."""
    hair, cloth = chances[Part.HAIR], chances[Part.HEAD_COVERING]
    near = np.minimum(5 * softened((cloth > 0.5).astype(np.float32), CLOTH_REACH * len(cloth) / place.side), 1)
    moved = hair * cloth * (CLOTH_ODDS - 1) * near / (hair + cloth * (1 + (CLOTH_ODDS - 1) * near) + 1e-9)
    hair -= moved
    cloth += moved
    return chances
