"""The photo half of `Editor`."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ppe_sdk.concurrency import Lazy
from ppe_sdk.editing.photos.alignment import aligned_crop
from ppe_sdk.editing.photos.compositing import Compositor
from ppe_sdk.editing.photos.detectors import Detector, open_detector
from ppe_sdk.editing.photos.face import Face
from ppe_sdk.editing.photos.face_search import SEARCH_SIZES, FaceChoice, find_frames, given_frame
from ppe_sdk.editing.photos.hair_recolouring import WIDENING, is_hair_colour, recolour_hair
from ppe_sdk.editing.photos.inversion import Inverter
from ppe_sdk.editing.photos.paste_back import paste
from ppe_sdk.editing.plan import Step
from ppe_sdk.editing.renderer import Renderer
from ppe_sdk.errors import BundleError
from ppe_sdk.images.photo import Photo, Picture
from ppe_sdk.images.reading import read_photo
from ppe_sdk.runtimes.engine_set import EngineSet

LEAST_WORKING_SIZE = 64


class PhotoEditor:
    """The detector and the inversion engines are opened at the first photo."""

    def __init__(self, engines: EngineSet, renderer: Renderer) -> None:
        self._engines, self._renderer = engines, renderer
        self._inverter = Lazy(partial(_open_inverter, engines, renderer))
        self._detector = Lazy(partial(_open_detector, engines))
        self._compositors: Lazy[WeakKeyDictionary[Face, list[Compositor]]] = Lazy(WeakKeyDictionary)

    def warm_up(self) -> None:
        with suppress(BundleError):
            self._inverter.get()
            if self._detector.peek() is None:
                for size in SEARCH_SIZES[:2]:
                    self._detector.get()(np.zeros((size, size, 3), np.uint8))

    def invert(self, picture: Picture, face: FaceChoice, aligned: bool, landmarks: Any) -> Face:
        inverter, photo = self._inverter.get(), read_photo(picture)
        given = given_frame(photo.pixels, face, aligned, landmarks)
        frames = [given] if given else find_frames(self._detector.get(), photo.pixels, face)
        found, latents = zip(*(inverter.invert(photo, frame, adjust=not aligned) for frame in frames), strict=True)
        return Face(photo, found, np.stack(latents), self._engines.bundle.generator.label)

    def composite(self, face: Face, edited: Sequence[np.ndarray], steps: Sequence[Step]) -> Photo:
        """`edited` holds the generator's picture for each of the face's latents."""
        if (compositors := self._compositors.get().get(face)) is None:
            compositors = self._compositors.get()[face] = [self._compositor(face, i) for i in range(len(edited))]
        pixels = face.photo.pixels
        result = pixels.copy()
        for compositor, frame, after in zip(compositors, face.frames, edited, strict=True):
            if (layer := compositor.layer(after, steps)) is None:
                continue
            paste(layer, frame, result)
            if any(is_hair_colour(step.text) for step in steps):
                wide_frame = frame.scaled(WIDENING)
                if hair := recolour_hair(pixels, result, wide_frame, min(round(wide_frame.side), len(after))):
                    paste(hair, wide_frame, result)
        return replace(face.photo, pixels=result)

    def _compositor(self, face: Face, index: int) -> Compositor:
        frame, before = face.frames[index], self._renderer.unedited(face.latents[index])
        size = max(min(round(frame.side), len(before)), LEAST_WORKING_SIZE)
        return Compositor(*aligned_crop(face.photo, frame, size), before)


def _open_inverter(engines: EngineSet, renderer: Renderer) -> Inverter:
    bundle = engines.bundle
    if "invert" not in bundle.manifest.graphs:
        raise BundleError(
            f"photos need an encoder, and the bundle has none for {bundle.generator.name}: build it with "
            f"`--encoder FILE`, or run `ppe train encoder{bundle.option()}`"
        )
    compare = engines["compare"] if "compare" in bundle.manifest.graphs else None
    return Inverter(renderer.unedited, bundle, engines["invert"], compare)


def _open_detector(engines: EngineSet) -> Detector:
    return open_detector(engines.bundle)
