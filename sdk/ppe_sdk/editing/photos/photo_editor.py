"""The generator's edits of photos: inverting faces, and carrying what it draws back."""

from collections.abc import Sequence
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from ppe_sdk.concurrency import Lazy
from ppe_sdk.editing.parsing.person import Person
from ppe_sdk.editing.photos.alignment import aligned_crop
from ppe_sdk.editing.photos.blend_masks import AllowedMasks
from ppe_sdk.editing.photos.compositing import Compositor
from ppe_sdk.editing.photos.face import Face
from ppe_sdk.editing.photos.inversion import Inverter
from ppe_sdk.editing.photos.paste_back import paste
from ppe_sdk.editing.photos.people import PeopleFinder
from ppe_sdk.editing.plan import Step
from ppe_sdk.editing.renderer import Renderer
from ppe_sdk.errors import BundleError
from ppe_sdk.images.photo import Photo
from ppe_sdk.runtimes.engine_set import EngineSet

LEAST_WORKING_SIZE = 64
# A face keeps its compositors for this many sizes: its own, and a preview's.
SIZES_KEPT = 2


class PhotoEditor:
    """The inversion engines are opened at the first photo. What is worked out for a `Face` lasts as long as it does."""

    def __init__(self, engines: EngineSet, renderer: Renderer, finder: PeopleFinder) -> None:
        self._engines, self._renderer, self._finder = engines, renderer, finder
        self._inverter = Lazy(partial(_open_inverter, engines, renderer))
        self._people: Lazy[WeakKeyDictionary[Face, Sequence[Person]]] = Lazy(WeakKeyDictionary)
        self._compositors: Lazy[WeakKeyDictionary[Face, dict[float, list[Compositor]]]] = Lazy(WeakKeyDictionary)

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

    def composite(
        self, face: Face, edited: Sequence[np.ndarray], steps: Sequence[Step], pixels: np.ndarray, scale: float
    ) -> None:
        """Into `pixels`, a copy of the photo at this scale. `edited` holds the generator's picture for each latent."""
        known = self._compositors.get().get(face, {})
        if (compositors := known.get(scale)) is None:
            compositors = [self._compositor(face, index, scale) for index in range(len(edited))]
            self._compositors.get()[face] = dict([*known.items(), (scale, compositors)][-SIZES_KEPT:])
        for compositor, frame, after in zip(compositors, face.frames, edited, strict=True):
            if (layer := compositor.layer(after, steps)) is not None:
                paste(layer, frame.resized(scale), pixels)

    def _compositor(self, face: Face, index: int, scale: float) -> Compositor:
        frame = face.frames[index]
        allowed, before = AllowedMasks(self.people_of(face)[index], frame), self._renderer.unedited(face.latents[index])
        size = max(min(round(scale * frame.side), len(before)), LEAST_WORKING_SIZE)
        return Compositor(*aligned_crop(face.photo, frame, size), before, allowed)


def _open_inverter(engines: EngineSet, renderer: Renderer) -> Inverter:
    bundle = engines.bundle
    if "invert" not in bundle.manifest.graphs:
        raise BundleError(
            f"photos need an encoder, and the bundle has none for {bundle.generator.name}: build it with "
            f"`--encoder FILE`, or run `ppe train encoder{bundle.option()}`"
        )
    compare = engines["compare"] if "compare" in bundle.manifest.graphs else None
    return Inverter(renderer.unedited, bundle, engines["invert"], compare)
