"""From an aligned face to a latent."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ppe_sdk.bundle import arrayfile
from ppe_sdk.bundle.layout import SPACE
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.editing.photos.alignment import FaceFrame, aligned_crop, inner_face
from ppe_sdk.editing.photos.image_ops import resized
from ppe_sdk.editing.photos.optical_flow import fit_similarity
from ppe_sdk.images.photo import Photo
from ppe_sdk.runtimes.engine import Engine

CROP_SIZE = 256
# Of the descent: the step at which the preview is corrected by a full render, and those over which the rate falls.
STEPS, CORRECTION_STEP, DECAY_STEPS = 10, 3, 3
LEARNING_RATE, MOMENTUM = 1.0, 0.5
# In standard deviations.
MAX_STEP_SIZE = 0.15
# The pull towards this share of the encoder's answer, which keeps a latent where edits work.
PRIOR_WEIGHT, PRIOR_SHRINKAGE = 2e-4, 0.8
# The weight of hair and backdrop, where the face's is 1.
SURROUNDINGS_WEIGHT = 0.2


@dataclass(frozen=True, eq=False)
class LatentSpace:
    """Latents near W, by K coordinates of unit variance."""

    # [width], and [K, groups, width].
    average: np.ndarray
    basis: np.ndarray
    # [K]: the mean squared change of the picture for a unit of each.
    gains: np.ndarray
    # [rows]: the group of each row of a latent.
    groups: np.ndarray

    def latent(self, coordinates: np.ndarray) -> np.ndarray:
        return (self.average + np.einsum("k,kgw->gw", coordinates, self.basis))[self.groups].astype(np.float32)

    def gradient(self, of_latent: np.ndarray) -> np.ndarray:
        """A gradient [rows, width], as one of the coordinates."""
        grouped = np.zeros_like(self.basis[0])
        np.add.at(grouped, self.groups, of_latent)
        return np.einsum("kgw,gw->k", self.basis, grouped)


class Inverter:
    """`compare` and `space` come with the small encoder, whose answer they refine."""

    def __init__(
        self, render: Callable[[np.ndarray], np.ndarray], bundle: Bundle, invert: Engine, compare: Engine | None
    ) -> None:
        self._render, self._invert, self._compare = render, invert, compare
        graphs = bundle.manifest.graphs
        self._size = graphs["invert"].inputs["pixels"][0][0]
        self._space = LatentSpace(**arrayfile.read(bundle.file(SPACE), "space")[0]) if compare else None
        self._compared_size = graphs["compare"].inputs["target"][0][-1] if compare else 0

    def invert(self, photo: Photo, frame: FaceFrame, adjust: bool) -> tuple[FaceFrame, np.ndarray]:
        """With `adjust`, the frame first moves to where the generator draws this face: landmarks are a bit off."""
        if adjust:
            crop = aligned_crop(photo, frame, CROP_SIZE)[0]
            rendered = resized(self._render(self._latent(self._encode(crop))), CROP_SIZE)
            frame = frame.moved(*fit_similarity(rendered, crop))
        crop = aligned_crop(photo, frame, CROP_SIZE)[0]
        code = self._encode(crop)
        if self._space is not None:
            code = self._refine(code, crop, frame.inside(photo.pixels.shape, self._compared_size))
        return frame, self._latent(code)

    def _encode(self, crop: np.ndarray) -> np.ndarray:
        return self._invert.run(pixels=resized(crop, self._size)[None])["code"][0]

    def _latent(self, code: np.ndarray) -> np.ndarray:
        return code if self._space is None else self._space.latent(code)

    def _refine(self, start: np.ndarray, crop: np.ndarray, inside: np.ndarray) -> np.ndarray:
        """Descends on the pixels' difference. The gains are its mean curvature, so a few steps go a long way."""
        assert self._space is not None and self._compare is not None
        space, size = self._space, self._compared_size

        def planes(picture: np.ndarray) -> np.ndarray:
            return resized(picture, size).transpose(2, 0, 1)[None] / np.float32(127.5) - 1

        weights = SURROUNDINGS_WEIGHT + (1 - SURROUNDINGS_WEIGHT) * inner_face(size)
        weights = (inside * weights / weights.mean())[None, None]
        target, code, velocity = planes(crop), start, np.zeros_like(start)
        for step in range(STEPS):
            latent = space.latent(code)
            found = self._compare.run(latents=latent[None], target=target, weights=weights)
            gradient = space.gradient(found["slope"][0]) / target.size + PRIOR_WEIGHT * (code - PRIOR_SHRINKAGE * start)
            if step == CORRECTION_STEP:  # The preview misses what the last layers add, colour above all.
                target = planes(crop) + found["picture"] - planes(self._render(latent))
            velocity = MOMENTUM * velocity + gradient / (space.gains + PRIOR_WEIGHT)
            move = LEARNING_RATE * min((STEPS - step) / DECAY_STEPS, 1) * velocity
            code = code - move / max(np.sqrt(np.square(move).mean()) / MAX_STEP_SIZE, 1)
        return code
