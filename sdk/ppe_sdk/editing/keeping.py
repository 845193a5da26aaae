"""Keeping a person's own pixels where a request says that something is to stay."""

import re
from collections.abc import Collection, Iterable

import cv2
import numpy as np

from ppe_sdk.editing.masks import changed_mask, keep_within
from ppe_sdk.editing.parsing.parts import EYES, FEATURES, MOUTH, Part
from ppe_sdk.editing.parsing.patch import Patch
from ppe_sdk.editing.parsing.person import Person
from ppe_sdk.editing.photos.image_ops import smoothstep, softened
from ppe_sdk.editing.plan import EditPlan

_HAIR = r"(?<!facial )hair\w*|bangs|fringe|curls|bald|afro|braids?|ponytail|bun"
_BEARD = r"beard|goatee|stubble|facial hair|sideburns"
# The parts that a name speaks of.
PARTS: dict[str, Collection[Part]] = {
    _HAIR: (Part.HAIR,),
    _BEARD: (Part.BEARD,),
    r"(?:sun)?glasses": (Part.GLASSES,),
    r"(?:eye)?brows?": (Part.BROWS,),
    r"eyes|eye colour": EYES,
    r"lips|lipstick|lip colour": (Part.LIPS,),
    r"teeth": (Part.TEETH,),
    r"mouth|smil\w+": MOUTH,
    r"expression": (*MOUTH, *EYES, Part.BROWS),
    r"skin|complexion|freckles|wrinkles": (Part.SKIN,),
    r"face|features": (Part.SKIN, *FEATURES),
    r"hat|cap|hijab|headscarf|turban": (Part.HEAD_COVERING,),
    r"clothes|clothing|shirt|outfit|jacket|dress|suit": (Part.CLOTHES,),
    r"background|backdrop": (Part.BACKDROP,),
}
# What the generator cannot draw a change of without moving, besides its own part and the skin.
MOVED: dict[str, Collection[Part]] = {
    _HAIR: (Part.BACKDROP, Part.CLOTHES),
    _BEARD: (Part.CLOTHES,),
    r"bangs|fringe": (Part.BROWS,),
    r"sunglasses": (*EYES, Part.BROWS),
    r"smil\w+|mouth|sad|angry|surprised": (*MOUTH, Part.BEARD),
    r"closed eyes|sad|angry|surprised|tired": (*EYES, Part.BROWS),
    r"mustache|chin|jaw\w*": (Part.BEARD,),
}
# In sides of the face's frame: over what distance a kept part gives way; and the middle and the radii of a mustache,
# and of a pair of glasses. The parser knows no mustache from a beard, and sees thin rims only here and there.
FADE, MUSTACHE, SPECTACLES = 0.005, (0.185j, 0.15, 0.05), (-0.01j, 0.3, 0.1)
WORKING_PIXELS = 200_000


def keep_parts(plan: EditPlan, person: Person, before: np.ndarray, after: np.ndarray) -> None:
    """Takes `after` back to `before`, in place. A part that a step must change is left to that step."""
    drawn = [step.text for step in plan.drawn_steps]
    moved = _parts(MOVED, drawn) | ({Part.SKIN} if drawn else set())
    changing = _parts(PARTS, [step.text for step in plan.listed])
    parts = _parts(PARTS, plan.kept) - changing - moved
    keeps_mustache = "mustache" in plan.kept and Part.LIPS not in moved
    if not (parts or keeps_mustache):
        return
    left, top, width, height = cv2.boundingRect(changed_mask(before, after))
    patch = Patch.around(np.array([(left, top), (left + width, top + height)]), 0, after, WORKING_PIXELS)
    frame, views = patch.frame_of(person.frame), person.features_views() + person.head_views(parts)
    groups = [parts, [Part.BEARD, Part.SKIN], [Part.GLASSES], changing - {Part.SKIN}]
    kept, beard, glasses, changed = person.chances(groups, patch.matrix, patch.shape, views)
    if keeps_mustache:
        kept += beard * _within(frame.places(patch.shape), *MUSTACHE)
    if Part.GLASSES in parts and glasses.max() > 0.5 and not moved & set(EYES):
        others = softened(changed, 4 * FADE * frame.side) > 0.05
        kept += ~others * _within(frame.places(patch.shape), *SPECTACLES)
    weights = smoothstep(softened(kept.astype(np.float32), FADE * frame.side), 0.05, 0.6)
    box = (patch.rows, patch.columns)
    keep_within(cv2.convertScaleAbs(1 - weights, alpha=255), before[box], after[box])


def _within(places: np.ndarray, middle: complex, width: float, height: float) -> np.ndarray:
    """1 in a rounded box, and fading about its edge."""
    away = places - middle
    return 1 - smoothstep(np.hypot(np.square(away.real / width), np.square(away.imag / height)), 0.5, 1.5)


def _parts(table: dict[str, Collection[Part]], names: Iterable[str]) -> set[Part]:
    text = ", ".join(names)
    return {part for words, parts in table.items() if re.search(rf"\b(?:{words})\b", text) for part in parts}
