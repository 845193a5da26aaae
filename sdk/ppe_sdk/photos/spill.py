"""Carrying a new hair colour on to the hair that the generator does not draw: a bun, loose strands, long ends."""

import re
from collections.abc import Callable
from functools import cache

import cv2
import numpy as np

from ppe_sdk.photos.carry import Change, ramp
from ppe_sdk.photos.flow import blurred
from ppe_sdk.regions import ellipses
from ppe_sdk.wording import COLOUR

# The wider frame, in sides of the face's own, and the sizes of both in pixels.
WIDER = 2
INNER = 128
OUTER = WIDER * INNER
BINS = 12
# A pixel was recoloured if it changed by this many levels.
RECOLOURED = 22.0
GROWTH_STEPS = 48
RIM = 24
MOST_SPILLED = 0.9
# Ellipses in the wider frame.
SKIN = ((0.535, 0.15, 0.19), (0.52, 0.18, 0.07), (0.75, 0.12, 0.25))


def recolours_hair(look: str) -> bool:
    return bool(re.fullmatch(rf"(?:(?:dark|light|bright|platinum) )?(?:{COLOUR}|auburn|ginger) hair", look))


@cache
def _off_skin() -> np.ndarray:
    """Fair hair has the colours of shaded skin, so the face, the ears and the neck are ruled out."""
    skin = np.any([ellipses(OUTER, *part) for part in SKIN], 0)
    return 1 - blurred(skin.astype(np.float32), 0.005)


def spill(crop: Callable[[int], np.ndarray], edited: np.ndarray, size: int) -> Change | None:
    """A change of the wider frame. `crop` gives that of the photo, and `edited` [OUTER,OUTER,3] that of the result.

    Hair is taken to be what has the colours that were recoloured, and hangs together with them.
    """
    photo, drawn = crop(OUTER), np.zeros((OUTER, OUTER), bool)
    drawn[INNER // 2 + 6 : -INNER // 2 - 6, INNER // 2 + 6 : -INNER // 2 - 6] = True
    # With the generator's own picture, the far rim counts as evidence of what is not hair.
    drawn[:RIM] = drawn[:, :RIM] = drawn[:, -RIM:] = True
    difference = np.abs(edited.astype(np.float32) - photo).mean(2)
    changed = (difference > RECOLOURED) & drawn
    if changed.sum() < 0.02 * INNER**2:
        return None
    cells = np.ravel_multi_index(tuple((np.sqrt(photo / 256) * BINS).astype(int).transpose(2, 0, 1)), (BINS,) * 3)
    counts = [np.bincount(cells[where], minlength=BINS**3) for where in (changed, drawn)]
    hairlike = ramp((counts[0] / (counts[1] + 3))[cells].astype(np.float32), 0.3, 0.55) * _off_skin()
    reached = grown = cv2.morphologyEx((changed & (hairlike > 0.5)).astype(np.float32), cv2.MORPH_OPEN, np.ones((3, 3)))
    seeds, passable = (
        reached > 0,
        cv2.morphologyEx((hairlike > 0.5).astype(np.float32), cv2.MORPH_CLOSE, np.ones((3, 3))),
    )
    if not seeds.any():
        return None
    for step in range(GROWTH_STEPS):
        grown = np.maximum(grown, cv2.dilate(grown, np.ones((3, 3))) * passable)
        reached = np.maximum(reached, grown * min(3 * (1 - step / GROWTH_STEPS), 1))
    if (grown > 0)[~changed].sum() > MOST_SPILLED * seeds.sum():  # It has run into a backdrop or a coat of that colour.
        return None
    old, new = photo[seeds].astype(np.float32), edited[seeds].astype(np.float32)
    contrast = float(np.clip(new.mean(1).std() / (old.mean(1).std() + 1), 0.5, 1.5))
    wanted = float(np.abs(new.mean(0) - old.mean(0)).mean())
    mask = blurred(
        cv2.dilate(reached, np.ones((3, 3))) * _off_skin() * (1 - ramp(difference, 0, max(wanted, 1))), 0.003
    )
    # At full size, a strand counts as far as its own colour is that of hair.
    fine = crop(size).astype(np.float32)
    spread = 2.5 * old.std(0).mean() + 10
    likeness = 1 - ramp(np.abs(fine - old.mean(0)).max(2), spread, 2 * spread)
    amount = likeness * cv2.resize(mask, (size, size))
    grey = fine.mean(2, keepdims=True)
    added = amount[..., None] * (new.mean(0) + contrast * (grey - old.mean()) - fine)
    return Change(np.zeros((OUTER, OUTER, 2), np.float32), np.ones_like(mask), added, mask * (mask > 0.02))
