"""Finding the people of a photo, with the detector and the parser."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np

from ppe_sdk.concurrency import Lazy
from ppe_sdk.editing.parsing.person import Person
from ppe_sdk.editing.parsing.views import ParsedFace
from ppe_sdk.editing.photo_engines import photo_engine
from ppe_sdk.editing.photos.alignment import FaceFrame
from ppe_sdk.editing.photos.detectors import Detector, open_detector
from ppe_sdk.editing.photos.face_search import (
    SEARCH_SIZES,
    FaceChoice,
    FoundFace,
    find_frames,
    find_neighbours,
    given_frame,
    list_faces,
    pick_frames,
)
from ppe_sdk.editing.requests.people import faces_meant, is_pronoun
from ppe_sdk.errors import BundleError, UnclearEditError
from ppe_sdk.images.photo import Photo
from ppe_sdk.runtimes.engine_set import EngineSet


class PeopleFinder:
    """The detector and the parser are opened when they are first needed."""

    def __init__(self, engines: EngineSet) -> None:
        self._engines = engines
        self._detector = Lazy(partial(_open_detector, engines))

    def warm_up(self) -> None:
        photo_engine(self._engines, "parse")
        if self._detector.peek() is None:
            for size in SEARCH_SIZES[:2]:
                self._detector.get()(np.zeros((size, size, 3), np.uint8))

    def faces(self, photo: Photo) -> list[FoundFace]:
        return list_faces(self._detector.get(), photo.pixels, lambda frame: self._parsed(photo, frame).is_human())

    def find(self, photo: Photo, face: FaceChoice, aligned: bool, landmarks: Any, person: str = "") -> list[Person]:
        """`person` is whom a request names. The other arguments come before it."""
        if given := given_frame(photo.pixels, face, aligned, landmarks):
            return self.at(photo, [given])
        parsed = cache(partial(self._parsed, photo))

        def is_face(frame: FaceFrame) -> bool:
            return parsed(frame).is_human()

        if person and face is None:
            frames = pick_frames(self._detector.get(), photo.pixels, partial(faces_meant, person), is_face)
        else:
            frames = find_frames(self._detector.get(), photo.pixels, face, is_face)
        return self._people(photo, list(map(parsed, frames)))

    def check_are_meant(self, photo: Photo, people: Sequence[Person], person: str) -> None:
        """For people who were chosen before the request was known. A pronoun stands for them."""
        if not person or is_pronoun(person) or people[0].frame == FaceFrame.whole(photo.pixels):
            return
        with suppress(UnclearEditError):
            meant = self.find(photo, None, False, None, person)
            pairs = zip(meant, people, strict=False)
            if len(meant) == len(people) and all(one.frame.shows_same_face(other.frame) for one, other in pairs):
                return
        raise UnclearEditError(
            f"the face was inverted from a picture of several people, and may not be {person!r}. "
            "Leave those words out, or edit the picture itself and give face"
        )

    def at(self, photo: Photo, frames: Sequence[FaceFrame]) -> list[Person]:
        return self._people(photo, [self._parsed(photo, frame) for frame in frames])

    def _parsed(self, photo: Photo, frame: FaceFrame) -> ParsedFace:
        return ParsedFace(partial(photo_engine, self._engines, "parse"), photo, frame)

    def _people(self, photo: Photo, chosen: Sequence[ParsedFace]) -> list[Person]:
        return [Person(face, partial(self._neighbours, photo, face.frame, chosen)) for face in chosen]

    def _neighbours(self, photo: Photo, frame: FaceFrame, chosen: Sequence[ParsedFace]) -> list[ParsedFace]:
        """An aligned picture is taken to show one person. So is any, where there is no detector."""
        if frame == FaceFrame.whole(photo.pixels):
            return []
        try:
            detector = self._detector.get()
        except BundleError:
            return []
        return [
            next((face for face in chosen if face.frame.shows_same_face(near)), None) or self._parsed(photo, near)
            for near in find_neighbours(detector, photo.pixels, frame)
        ]


def _open_detector(engines: EngineSet) -> Detector:
    return open_detector(engines.bundle)
