"""Where in the aligned frame an edit may change the photo, and where it did. Blurs are shares of the side."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ppe_sdk.editing.parsing.parts import EYES, MOUTH, Part
from ppe_sdk.editing.photos import zones
from ppe_sdk.editing.photos.alignment import inner_face
from ppe_sdk.editing.photos.image_ops import blurred, dilated, smoothstep
from ppe_sdk.editing.photos.looks import OPEN_MOUTH, WORN, Look
from ppe_sdk.editing.photos.optical_flow import FLOW_SIZE
from ppe_sdk.editing.photos.sighting import Sighting, filled, near, places

SURROUNDINGS = (Part.BACKDROP, Part.CLOTHES)
# An edit fades out over this margin of the frame, and begins over these distances from somebody else.
BORDER_RANGE, OTHERS_RANGE = (0.004, 0.03), (0.012, 0.018)
# One that brings nothing begins over these distances from the outline.
OUTLINE_RANGE = (0.018, 0.04)
# How far it keeps from a part that it holds, and over what distance it then begins.
HELD_MARGINS = dict.fromkeys(EYES, (0.006, 0.016)) | dict.fromkeys(MOUTH, (0.002, 0.012))
HELD_MARGIN = (0.003, 0.008)
# A step with no name of ours concerns the parts where its change is at least this share of its strongest.
CONCERN, CONCERN_PERCENTILE = 0.55, 85
# In levels. Where the generator's picture changed less, it only mistook the photo, and nothing arrives.
ARRIVAL_RANGE = (14, 30)
HAIRLINE_REACH = (0.03, 0.05)
# The heights between which the forehead begins.
HAIRLINE_RANGE = (0.26, 0.36)

# The change mask rises between these shares of the strongest change, which is taken at this percentile.
CHANGE_RANGE, PEAK_PERCENTILE, LEAST_PEAK = (0.14, 0.32), 99.7, 1e-3
CHANGE_BLUR, CHANGE_DILATION, FAINTEST_CHANGE = 0.008, 5, 0.02


@dataclass(frozen=True, eq=False)
class Leeway:
    """What some looks may do to one person. Each mask is from 0 to 1."""

    allowed: np.ndarray
    # Where a new thing lies, which must arrive whole; and where hair leaves, and the surroundings show instead.
    arriving: np.ndarray
    uncovered: np.ndarray
    is_hair: bool

    @classmethod
    def of(cls, looks: Sequence[Look], photo: Sighting, drawing: Sighting, distance: np.ndarray) -> "Leeway":
        """`drawing` is the generator's new picture, moved onto the photo, `distance` from its first picture."""
        own = smoothstep(0.5 - np.maximum(places()[0], np.abs(places()[1])), *BORDER_RANGE)
        own *= 1 - near(photo.chance([Part.OTHER_PEOPLE]) > 0.3, *OTHERS_RANGE)
        changed = smoothstep(blurred(dilated(distance, CHANGE_DILATION), CHANGE_BLUR), *ARRIVAL_RANGE)
        masks = own * np.max([_masks_of(look, photo, drawing, changed) for look in looks], 0)
        return cls(masks[0], masks[1], masks[2], all(Part.HAIR in look.brings for look in looks))


def _masks_of(look: Look, photo: Sighting, drawing: Sighting, changed: np.ndarray) -> np.ndarray:
    zone = np.max([one(photo) for one in look.zones], 0)
    for margin in {HELD_MARGINS.get(part, HELD_MARGIN) for part in look.held}:
        zone *= 1 - photo.near([part for part in look.held if HELD_MARGINS.get(part, HELD_MARGIN) == margin], *margin)
    if Part.LIPS in look.held:  # The generator may have opened the mouth.
        zone *= 1 - drawing.near(MOUTH, 0.01, 0.03)
    head = 1 - photo.near(SURROUNDINGS, 0, 0.012)
    arriving, uncovered = np.zeros((2, *zone.shape), np.float32)
    if look.brings:
        head = np.maximum(head, changed * near(drawing.chance(look.brings) > 0.3, 0.004, 0.008))
        new = drawing.shown(set(look.brings) - set(SURROUNDINGS)) & ~photo.shown(look.brings)
        arriving = (
            near(new, 0, 0.006)
            if Part.GLASSES in look.brings
            else smoothstep(blurred(np.float32(1) * new, 0.012), 0.4, 1)
        )
    else:  # The generator's outline is not the photo's, and where it moves, the backdrop would show within the face.
        head *= 1 - near(photo.shown(SURROUNDINGS) | drawing.shown(SURROUNDINGS), *OUTLINE_RANGE)
    if look.redraws:
        arriving = near(photo.shown(look.redraws) | drawing.shown(look.redraws), 0.012, 0.04)
    if look.reach is not None:
        zone *= near(filled(drawing.chance(look.brings) > 0.2), look.reach, 3 * look.reach)
    if Part.HAIR in look.brings and not look.cuts:  # The old outline stays, or blurred backdrop would show within it.
        head *= 1 - drawing.near(SURROUNDINGS, 0, 0.008)
        head *= drawing.near([Part.HAIR], 0.004, 0.02)  # It adds no skin.
    if look.cuts:
        leaving = near((photo.chance([Part.HAIR]) > 0.2) & ~drawing.shown([Part.HAIR]), 0.024, 0.016)
        zone *= 1 - zones.ears(photo) * (1 - photo.near([Part.HAIR], 0.004, 0.01)) * photo.near([Part.SKIN], 0.01, 0.01)
        head, arriving = np.maximum(head, leaving), np.maximum(arriving, leaving)
        arriving = np.maximum(arriving, near(leaving > 0.5, 0, 0.07) * photo.chance([Part.SKIN]))  # Or a seam shows.
        uncovered = (leaving > 0) * smoothstep(drawing.chance([Part.BACKDROP]), 0.4, 0.8)
    return zone * np.array([head, arriving * head, uncovered], np.float32)


def measured_look(photo: Sighting, distance: np.ndarray) -> Look:
    """For a step that has no name of ours: by where the generator's two pictures differ most."""
    groups = {"hair": [Part.HAIR], "eyes": EYES, "brows": [Part.BROWS], "mouth": MOUTH, "skin": [Part.SKIN, Part.BEARD]}
    areas = {name: photo.shown(parts) for name, parts in groups.items()}
    areas["ears"] = zones.ears(photo) > 0.5
    areas["eyes"] = photo.near(EYES, 0.01, 0.01) > 0.5
    changes = {name: np.percentile(distance[at], CONCERN_PERCENTILE) for name, at in areas.items() if at.any()}
    concerned = {name for name, change in changes.items() if change >= CONCERN * max(changes.values())}
    has_hair = bool(concerned & {"hair", "ears"})
    held = [*WORN, *(() if "eyes" in concerned else EYES), *(() if "mouth" in concerned else OPEN_MOUTH)]
    brings = [Part.GLASSES, Part.BEARD, *[Part.HAIR, Part.HEAD_COVERING] * has_hair]
    return Look((zones.face, *[zones.hair] * has_hair), held, brings)


def around_hairline(photo: Sighting) -> np.ndarray:
    """The rim of the face, and the hair close to it."""
    return photo.near(zones.FACE, *HAIRLINE_REACH) * (1 - inner_face(FLOW_SIZE)) ** 2


def change_mask(distance: np.ndarray) -> np.ndarray:
    """Soft, and a little wider than where the generator's two pictures differ by `distance`."""
    smooth = blurred(distance, CHANGE_BLUR)
    peak = max(float(np.percentile(smooth[::2, ::2], PEAK_PERCENTILE)), LEAST_PEAK)
    changed = smoothstep(smooth, CHANGE_RANGE[0] * peak, CHANGE_RANGE[1] * peak)
    return smoothstep(blurred(dilated(changed, CHANGE_DILATION), CHANGE_BLUR), FAINTEST_CHANGE, 1)


@cache
def below_hairline() -> np.ndarray:
    """[S,1,1]."""
    return smoothstep(np.linspace(0, 1, FLOW_SIZE, dtype=np.float32), *HAIRLINE_RANGE)[:, None, None]
