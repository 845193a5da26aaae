"""The generator's edits of photos: inverting faces, and carrying what it draws back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from ppe_sdk.concurrency import Lazy
from ppe_sdk.editing.parsing.parts import Part
from ppe_sdk.editing.parsing.person import Person
from ppe_sdk.editing.photos.alignment import FaceFrame, aligned_crop
from ppe_sdk.editing.photos.compositing import Compositor
from ppe_sdk.editing.photos.drawing import Draft, draw
from ppe_sdk.editing.photos.face import Face
from ppe_sdk.editing.photos.inversion import Inverter
from ppe_sdk.editing.photos.looks import look_of
from ppe_sdk.editing.photos.paste_back import paste
from ppe_sdk.editing.photos.people import PeopleFinder
from ppe_sdk.editing.photos.sighting import Sighting
from ppe_sdk.editing.plan import EditPlan
from ppe_sdk.editing.renderer import Renderer
from ppe_sdk.errors import BundleError, EditFailedError
from ppe_sdk.images.photo import Photo
from ppe_sdk.runtimes.engine_set import EngineSet

LEAST_WORKING_SIZE = 64
# A face keeps its compositors for this many sizes: its own, and a preview's.
SIZES_KEPT = 2


@dataclass(eq=False)
class _KnownFace:
    seen: Sighting
    # By the scale of the photo.
    compositors: dict[float, Compositor] = field(default_factory=dict)


class PhotoEditor:
    """The inversion engines are opened at the first photo. What is worked out for a `Face` lasts as long as it does."""

    def __init__(self, engines: EngineSet, renderer: Renderer, finder: PeopleFinder) -> None:
        self._engines, self._renderer, self._finder = engines, renderer, finder
        self._inverter = Lazy(partial(_open_inverter, engines, renderer))
        self._people: Lazy[WeakKeyDictionary[Face, Sequence[Person]]] = Lazy(WeakKeyDictionary)
        self._known: Lazy[WeakKeyDictionary[Face, dict[int, _KnownFace]]] = Lazy(WeakKeyDictionary)

    def warm_up(self) -> None:
        self._inverter.get()

    def invert(self, photo: Photo, people: Sequence[Person], aligned: bool) -> Face:
        inverter, detected = self._inverter.get(), tuple(person.frame for person in people)
        frames, latents = zip(*(inverter.invert(photo, frame, adjust=not aligned) for frame in detected), strict=True)
        face = Face(photo, frames, np.stack(latents), self._engines.bundle.generator.label, detected)
        self._people.get()[face] = people
        return face

    def people_of(self, face: Face) -> Sequence[Person]:
        return self._people.get().setdefault(face, self._finder.at(face.photo, face.detected or face.frames))

    def composite(self, face: Face, plan: EditPlan, pixels: np.ndarray, scale: float) -> None:
        """Into `pixels`, a copy of the photo at this scale."""
        known = self._known.get().setdefault(face, {})
        for index, (person, frame) in enumerate(zip(self.people_of(face), face.frames, strict=True)):
            if index not in known:
                views = person.features_views() + person.head_views([Part.HAIR])
                known[index] = _KnownFace(Sighting.of(person, frame, views))
            own = known[index]
            if draft := draw(plan, own.seen, person.name, partial(self._draft, face.latents[index])):
                if (compositor := own.compositors.get(scale)) is None:
                    compositor = self._compositor(face, index, scale, own.seen)
                    own.compositors = dict([*own.compositors.items(), (scale, compositor)][-SIZES_KEPT:])
                try:
                    layer = compositor.layer(draft.picture, draft.seen, draft.looks)
                except EditFailedError as error:
                    raise EditFailedError(f"the edit cannot be drawn on {person.name}: {error}") from error
                paste(layer, frame.resized(scale), pixels)

    def _draft(self, latent: np.ndarray, plan: EditPlan) -> Draft:
        picture, looks = self._renderer.render(latent[None], [plan])[0], [look_of(step) for step in plan.listed]
        (person,) = self._finder.at(Photo(picture), [frame := FaceFrame.whole(picture)])
        has_hair = [look is None or Part.HAIR in look.brings for look in looks]
        views = person.features_views() if not all(has_hair) else []
        views += person.head_views() if any(has_hair) else []
        return Draft(picture, Sighting.of(person, frame, views), looks)

    def _compositor(self, face: Face, index: int, scale: float, seen: Sighting) -> Compositor:
        frame, before = face.frames[index], self._renderer.unedited(face.latents[index])
        size = max(min(round(scale * frame.side), len(before)), LEAST_WORKING_SIZE)
        return Compositor(*aligned_crop(face.photo, frame, size), before, seen)


def _open_inverter(engines: EngineSet, renderer: Renderer) -> Inverter:
    bundle = engines.bundle
    if "invert" not in bundle.manifest.graphs:
        raise BundleError(
            f"photos need an encoder, and the bundle has none for {bundle.generator.name}: build it with "
            f"`--encoder FILE`, or run `ppe train encoder{bundle.option()}`"
        )
    compare = engines["compare"] if "compare" in bundle.manifest.graphs else None
    return Inverter(renderer.unedited, bundle, engines["invert"], compare)
