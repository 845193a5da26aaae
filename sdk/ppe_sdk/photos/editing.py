"""The photo half of `Editor`."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ppe_sdk.bundle import Bundle
from ppe_sdk.engine import Engine
from ppe_sdk.errors import BundleError
from ppe_sdk.photos.alignment import aligned_crop
from ppe_sdk.photos.carry import Carrier
from ppe_sdk.photos.detectors import Detector, open_detector
from ppe_sdk.photos.face import Face
from ppe_sdk.photos.finding import SEARCHES, Choice, find_frames, given_frame
from ppe_sdk.photos.inversion import Inverter
from ppe_sdk.photos.pasting import paste
from ppe_sdk.photos.spill import OUTER, WIDER, recolours_hair, spill
from ppe_sdk.pictures import Photo, Picture, read_photo
from ppe_sdk.planner import Step

LEAST_WORKING_SIZE = 64


class PhotoEditor:
    """The detector and the inversion engines are opened at the first photo."""

    def __init__(
        self, bundle: Bundle, engine: Callable[[str], Engine], render: Callable[[np.ndarray], np.ndarray]
    ) -> None:
        self._bundle, self._engine, self._render = bundle, engine, render
        self._lock = threading.Lock()
        self._inverter: Inverter | None = None
        self._detector: Detector | None = None
        self._carriers: WeakKeyDictionary[Face, list[Carrier]] = WeakKeyDictionary()

    def warm_up(self) -> None:
        with suppress(BundleError):
            self._open_inverter()
            for size in SEARCHES[:2]:
                self._open_detector()(np.zeros((size, size, 3), np.uint8))

    def invert(self, picture: Picture, face: Choice, aligned: bool, landmarks: Any) -> Face:
        inverter, photo = self._open_inverter(), read_photo(picture)
        given = given_frame(photo.pixels, face, aligned, landmarks)
        frames = [given] if given else find_frames(self._open_detector(), photo.pixels, face)
        found, latents = zip(*(inverter.invert(photo, frame, adjust=not aligned) for frame in frames), strict=True)
        return Face(photo, found, np.stack(latents), self._bundle.generator.label)

    def carry(self, face: Face, edited: Sequence[np.ndarray], steps: Sequence[Step]) -> Photo:
        """`edited` holds the generator's picture for each of the face's latents."""
        if (carriers := self._carriers.get(face)) is None:
            carriers = self._carriers[face] = [self._carrier(face, i) for i in range(len(edited))]
        pixels = face.photo.pixels
        result = pixels.copy()
        for carrier, frame, after in zip(carriers, face.frames, edited, strict=True):
            if (change := carrier.change(after, steps)) is None:
                continue
            paste(change, frame, result)
            wider = frame.turned(0, WIDER)
            if any(recolours_hair(step.text) for step in steps):
                size = min(round(wider.side), len(after))
                if beyond := spill(partial(wider.crop, pixels), wider.crop(result, OUTER), size):
                    paste(beyond, wider, result)
        return replace(face.photo, pixels=result)

    def _carrier(self, face: Face, index: int) -> Carrier:
        frame, before = face.frames[index], self._render(face.latents[index])
        size = max(min(round(frame.side), len(before)), LEAST_WORKING_SIZE)
        return Carrier(*aligned_crop(face.photo, frame, size), before)

    def _open_inverter(self) -> Inverter:
        graphs = self._bundle.manifest.graphs
        if "invert" not in graphs:
            raise BundleError(
                f"photos need an encoder, and the bundle has none for {self._bundle.generator.name}: build it with "
                f"`--encoder FILE`, or after `ppe train encoder{self._bundle.option()}`"
            )
        with self._lock:
            if self._inverter is None:
                compare = self._engine("compare") if "compare" in graphs else None
                self._inverter = Inverter(self._render, self._bundle, self._engine("invert"), compare)
            return self._inverter

    def _open_detector(self) -> Detector:
        with self._lock:
            self._detector = self._detector or open_detector(self._bundle)
            return self._detector
