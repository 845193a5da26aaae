"""What an edit is made on, and making its picture once the generator has drawn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ppe_sdk.editing.keeping import keep_parts
from ppe_sdk.editing.masks import changed_mask, keep_within
from ppe_sdk.editing.parsing.person import Person
from ppe_sdk.editing.photos.alignment import FaceFrame
from ppe_sdk.editing.photos.face import Face
from ppe_sdk.editing.photos.image_ops import shrunk
from ppe_sdk.editing.photos.people import PeopleFinder
from ppe_sdk.editing.photos.photo_editor import PhotoEditor
from ppe_sdk.editing.plan import EditPlan
from ppe_sdk.editing.renderer import Renderer
from ppe_sdk.editing.result import Edit
from ppe_sdk.images.photo import Photo
from ppe_sdk.runtimes.engine_set import EngineSet

LEAST_PARSED_SIDE = 192


@dataclass(frozen=True, eq=False)
class Subject:
    """A generated face, which has no photo; or people in a photo, with a `face` if the generator is to draw on them."""

    # Of a generated face: [1, rows, width].
    latents: Sequence[np.ndarray] = ()
    photo: Photo | None = None
    people: Sequence[Person] = ()
    face: Face | None = None
    mask: np.ndarray | None = None


@dataclass(frozen=True)
class Finisher:
    engines: EngineSet
    renderer: Renderer
    finder: PeopleFinder
    photos: PhotoEditor

    def finish(self, subject: Subject, plan: EditPlan, drawn: Sequence[np.ndarray], size: int | None) -> Edit:
        """`drawn` is the generator's picture for each latent. Retouches come after it, on whatever it drew."""
        if size and subject.face and plan.retouches and size < (least := _size_to_parse(subject.face)):
            larger = self.finish(subject, plan, drawn, least)
            photo, scale = _preview(larger.photo, size)
            return replace(larger, photo=photo, mask=(shrunk(larger.mask, scale) > 0) * np.uint8(255))
        original = subject.photo or Photo(drawn[0], generated=True)
        photo, scale = _preview(original, size)
        if subject.photo is None and not (plan.retouches or plan.kept) and subject.mask is None:
            changed = np.full(photo.pixels.shape[:2], 255 * bool(plan.drawings), np.uint8)
            return Edit(photo, plan.protected, plan.listed, changed)
        before, pixels = photo.pixels, photo.pixels.copy()
        people = unedited = [person.resized(scale) for person in subject.people]
        if subject.photo is None:
            people = unedited = [self._generated_person(original, scale)]
            if plan.drawings:
                first = Photo(self.renderer.unedited(subject.latents[0]))
                before, unedited = _preview(first, size)[0].pixels, [self._generated_person(first, scale)]
        elif subject.face is not None:
            self.photos.composite(subject.face, plan, pixels, scale)
            if plan.retouches:
                photo = replace(photo, pixels=pixels.copy())
                people = self.finder.at(photo, [person.frame for person in people])
        for person in people:
            for retouch, strength in plan.retouches.items():
                retouch.apply(strength, person, photo, pixels, self.engines)
        for person in unedited:
            keep_parts(plan, person, before, pixels)
        if subject.mask is not None:
            keep_within(subject.mask, before, pixels)
        return Edit(replace(photo, pixels=pixels), plan.protected, plan.listed, changed_mask(before, pixels))

    def _generated_person(self, picture: Photo, scale: float) -> Person:
        return self.finder.at(picture, [FaceFrame.whole(picture.pixels)])[0].resized(scale)


def _size_to_parse(face: Face) -> int:
    """The longer side of the smallest preview in which what the generator drew can still be parsed."""
    scale = min(LEAST_PARSED_SIDE / min(frame.side for frame in face.frames), 1)
    return int(scale * max(face.photo.pixels.shape[:2]))


def _preview(photo: Photo, size: int | None) -> tuple[Photo, float]:
    """With no side past `size`, and the scale of that."""
    scale = min((size or np.inf) / max(photo.pixels.shape[:2]), 1)
    if scale == 1:
        return photo, 1
    alpha = None if photo.alpha is None else shrunk(photo.alpha, scale)
    return replace(photo, pixels=shrunk(photo.pixels, scale), alpha=alpha), scale
