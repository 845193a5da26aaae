"""The edits that are made on the photo's own pixels, by the attributes that ask for them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ppe_sdk.editing.parsing.person import Person
from ppe_sdk.editing.photo_engines import photo_engine
from ppe_sdk.editing.photos.alignment import FaceFrame
from ppe_sdk.editing.requests.names import canonical_name
from ppe_sdk.editing.restoring.glasses import add_glasses
from ppe_sdk.editing.restoring.removals import EYE_BAND, JAW, remove_beard, remove_glasses, upper_lip
from ppe_sdk.editing.restoring.skin import WHOLE_FACE, remove_blemishes, smooth_skin, soften_lines
from ppe_sdk.editing.restoring.square import Square
from ppe_sdk.images.photo import Photo
from ppe_sdk.runtimes.engine_set import EngineSet


@dataclass(frozen=True)
class Restoration:
    place: FaceFrame
    work: Callable[[Square, float], None]

    def apply(self, strength: float, person: Person, photo: Photo, pixels: np.ndarray, engines: EngineSet) -> None:
        """To `pixels`, in place. The sign of `strength` has chosen this edit already."""
        square = Square.of(person, replace(photo, pixels=pixels), self.place, partial(photo_engine, engines, "restore"))
        self.work(square, abs(strength))
        square.paste_into(pixels)


_GLASSES, _BEARD = Restoration(EYE_BAND, remove_glasses), Restoration(JAW, remove_beard)
_BLEMISHES = Restoration(WHOLE_FACE, remove_blemishes)
# For each attribute: what makes less of it, and what makes more. None is left to the generator.
RESTORATIONS: dict[str, tuple[Restoration | None, Restoration | None]] = {
    "with glasses": (_GLASSES, Restoration(EYE_BAND, add_glasses)),
    "sunglasses": (_GLASSES, None),
    "beard": (_BEARD, None),
    "goatee": (_BEARD, None),
    "stubble": (_BEARD, None),
    "mustache": (Restoration(JAW, partial(remove_beard, part=upper_lip)), None),
    "with wrinkles": (Restoration(WHOLE_FACE, soften_lines), None),
    "blemishes": (_BLEMISHES, None),
    "smooth skin": (None, Restoration(WHOLE_FACE, smooth_skin)),
    "freckles": (_BLEMISHES, None),
}
_ATTRIBUTES = {canonical_name(attribute): attribute for attribute in RESTORATIONS}


def find_restoration(text: str, is_more: bool) -> tuple[str, Restoration] | None:
    """With the attribute's usual text."""
    attribute = _ATTRIBUTES.get(canonical_name(text))
    return (attribute, found) if attribute and (found := RESTORATIONS[attribute][is_more]) else None
