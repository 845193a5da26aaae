"""A colour edit, and making it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ppe_sdk.editing.colours.canvas import Canvas
from ppe_sdk.editing.colours.features import colour_irises, colour_teeth, dye_facial_hair, paint_lips
from ppe_sdk.editing.colours.hair.dye import dye_hair
from ppe_sdk.editing.colours.palette import Colour, read_colour, to_lab, to_rgb
from ppe_sdk.editing.parsing.parts import Part
from ppe_sdk.editing.parsing.person import Person
from ppe_sdk.editing.photos.image_ops import luma, smoothstep
from ppe_sdk.images.photo import Photo
from ppe_sdk.runtimes.engine_set import EngineSet

PAINTERS: dict[Part, Callable[[Canvas, np.ndarray], np.ndarray]] = {
    Part.HAIR: dye_hair,
    Part.BROWS: partial(dye_facial_hair, fringe=0.005),
    Part.BEARD: partial(dye_facial_hair, fringe=0.025),
    Part.LIPS: paint_lips,
    Part.IRISES: colour_irises,
    Part.TEETH: colour_teeth,
}
# What a part goes back to when a colour is taken out of it: the first of these that is not much like that colour.
PLAIN = dict.fromkeys((Part.HAIR, Part.BROWS, Part.BEARD), ("brown", "blond")) | {Part.IRISES: ("brown", "blue")}
ALIKE = 25
# A named colour under this lightness is a black, and never lightens a part.
BLACK = 14
# One over this lightness is fair, and a part that is paler still keeps this share of that.
FAIR, KEPT_PALENESS = 55, 0.35


@dataclass(frozen=True)
class Shift:
    """A colour that is told from the part's own: so much lighter, with its chroma multiplied and then added to."""

    lightness: float = 0
    gain: float = 1
    tint: tuple[float, float] = (0, 0)
    # Whether it is told from the skin's colour instead.
    from_skin: bool = False


NUDE = Shift(-11, 1, (10, -2), from_skin=True)


@dataclass(frozen=True)
class Recolouring:
    part: Part
    # None until it is taken from another picture.
    colour: Colour | Shift | None

    def apply(self, strength: float, person: Person, photo: Photo, pixels: np.ndarray, engines: EngineSet) -> None:
        """To `pixels`, in place. They began as a copy of the photo's."""
        canvas = Canvas.of(self.part, person, photo, pixels)
        target, share = self._target(canvas, strength)
        is_named_dye = self.part == Part.HAIR and isinstance(self.colour, Colour) and self.colour.kind != "exact"
        painter = partial(dye_hair, exact=False) if is_named_dye else PAINTERS[self.part]
        change = painter(canvas, np.clip(target, (1, -110, -110), (97, 110, 110)))
        if canvas.light.is_monochrome and np.hypot(*target[1:]) < 1:  # Or rounding would tint single pixels.
            change = np.dstack([luma(change)] * 3)
        canvas.patch.add(change if share == 1 else change * np.float32(share), canvas.pixels, pixels)

    def _target(self, canvas: Canvas, strength: float) -> tuple[np.ndarray, float]:
        """The part's new middle colour, and the share of that change which is made."""
        assert self.colour is not None
        own, share, beyond = canvas.middle_colour(), min(abs(strength), 1), max(abs(strength), 1)
        colour = NUDE if self.part == Part.LIPS and strength < 0 and isinstance(self.colour, Colour) else self.colour
        if isinstance(colour, Shift):
            start, amount = (to_lab(canvas.light.skin), 1) if colour.from_skin else (own, np.sign(strength) * beyond)
            chroma = start[1:] * colour.gain**amount + amount * np.array(colour.tint)
            return np.array([start[0] + amount * colour.lightness, *chroma]), share
        asked = canvas.light.shown(colour)
        if strength > 0:
            if colour.kind == "natural" and colour.lab[0] < BLACK:
                asked[0] = min(asked[0], own[0])
            if colour.kind == "natural" and colour.lab[0] > FAIR:
                asked[0] += KEPT_PALENESS * max(own[0] - asked[0], 0)
            return own + beyond * (asked - own), share
        if self.part not in PLAIN:
            return own - beyond * (asked - own), share
        plain = [canvas.light.shown(named) for name in PLAIN[self.part] if (named := read_colour(name, self.part))]
        back = next((lab for lab in plain if np.linalg.norm(lab - asked) > ALIKE), plain[-1])
        # There is nothing to take out of a part that is not that colour.
        nearness = np.linalg.norm(own - back) / (np.linalg.norm(own - back) + np.linalg.norm(own - asked))
        return back, share * float(smoothstep(nearness, 0.33, 0.45))


def colour_of(part: Part, person: Person, photo: Photo) -> str:
    """The hex code that gives another person this part's colour."""
    canvas = Canvas.of(part, person, photo, photo.pixels)
    return canvas.light.own(to_rgb(canvas.middle_colour()))
