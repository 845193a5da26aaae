"""Working out, from the generator's pictures before and after an edit, what to change in the aligned photo.

The photo is the generator's picture plus a detail of its own. The result is the edited picture plus that detail, moved
along with the face, and left out where something new has appeared. Outside a soft mask nothing changes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from ppe_sdk.photos.alignment import inner_face, resized
from ppe_sdk.photos.flow import FLOW_SIZE, blurred, flow_between, warped
from ppe_sdk.planner import Step
from ppe_sdk.regions import ellipses, inside, regions_of
from ppe_sdk.wording import name_of

# Blurs, as shares of the side. The first is so wide that straight things stay straight.
REGISTRATION, MOVEMENT, LIGHTING = 0.035, 0.012, 0.07
# The mask rises between these shares of the strongest change.
MASK = (0.14, 0.32)
# The photo's detail fades between these differences, in 8-bit levels.
NEW = (12.0, 45.0)
MISSED = (20.0, 42.0)
EDGE = 0.04
GREY = np.tile(np.array([0.299, 0.587, 0.114], np.float32), (3, 1))
# Behind clear glasses, the photo's own eyes stay.
EYES = (0.472, 0.06, 0.028, 0.123)


@dataclass(frozen=True, eq=False)
class Change:
    """In the aligned frame: result = kept × (photo at place + shift) + added. Each is float32, at a size of its own."""

    # [S,S,2] as shares of the side; [S,S] from 0 to 1; and [S,S,3] in 8-bit levels.
    shift: np.ndarray
    kept: np.ndarray
    added: np.ndarray
    # [S,S]: 0 where there is no change at all.
    mask: np.ndarray


class Carrier:
    """For one face. `crop` is the aligned photo, brightened by `gain`, and `before` the render of its latent."""

    def __init__(self, crop: np.ndarray, gain: float, before: np.ndarray) -> None:
        self._size, self._unedited = len(crop), before
        self._registration = blurred(flow_between(crop, before), REGISTRATION)
        self._before = warped(resized(before, self._size), self._registration)
        self._small = [resized(picture, FLOW_SIZE).astype(np.float32) for picture in (crop, self._before)]
        self._misfit = _distance(*self._small)
        # What the generator adds is lit and tinted as the photo is nearby, wherever the two show the same thing.
        alike = np.exp(-self._misfit / 25)[..., None]
        photo, drawn = (blurred((picture + 10) * alike, LIGHTING) for picture in self._small)
        self._tone = resized(np.clip((photo + 1e-3) / (drawn + 1e-3), 0.6, 1.5) / np.float32(gain), self._size)
        self._is_grey = np.ptp(self._small[0], axis=2).max() < 3

    def change(self, after: np.ndarray, steps: Sequence[Step]) -> Change | None:
        """The texts of the `steps` tell what part of the face may be touched."""
        if np.array_equal(after, self._unedited) or not any(step.strength for step in steps):
            return None
        after = warped(resized(after, self._size), self._registration)
        before, small = self._small[1], resized(after, FLOW_SIZE).astype(np.float32)
        allowed = np.max(
            [_allowed(tuple(regions_of(step.text)), _adds_glasses(step)) for step in steps if step.strength], 0
        )
        mask = _mask(_distance(small, before) * allowed) * allowed
        shift = np.zeros((FLOW_SIZE, FLOW_SIZE, 2), np.float32)
        if any(
            regions_of(step.text) != ["hair"] for step in steps
        ):  # Hair is drawn anew: moved, it would look smeared.
            shift = blurred(flow_between(after, self._before), MOVEMENT) * mask[..., None] * _below_hairline()
        new = ramp(blurred(cv2.dilate(_distance(small, warped(before, shift)), _disc(3)), 0.004), *NEW) * mask
        # Where the generator missed the photo's hairline, that gap would show beside or inside a new thing.
        gaps = ramp(blurred(cv2.dilate(warped(self._misfit, shift), _disc(5)), 0.004), *MISSED)
        gaps *= ramp(blurred(new, 0.02), 0.08, 0.28)
        new = np.maximum(new, gaps * allowed * _hairline())
        mask = np.maximum(mask, new)
        drawn = resized(mask, self._size)[..., None] * after
        drawn -= resized(mask - new, self._size)[..., None] * warped(self._before, shift)
        drawn *= self._tone
        return Change(shift, 1 - new, cv2.transform(drawn, GREY) if self._is_grey else drawn, mask)


def _disc(width: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))


@cache
def _below_hairline() -> np.ndarray:
    return ramp(np.linspace(0, 1, FLOW_SIZE, dtype=np.float32), 0.26, 0.36)[:, None, None]


@cache
def _hairline() -> np.ndarray:
    return blurred(ellipses(FLOW_SIZE, 0.47, 0.29, 0.34).astype(np.float32), 0.015) * (1 - inner_face(FLOW_SIZE)) ** 2


def _adds_glasses(step: Step) -> bool:
    return step.strength > 0 and name_of(step.text) == "glasses"


@cache
def _allowed(regions: tuple[str, ...], keeps_eyes: bool) -> np.ndarray:
    """Soft, and fading out towards the frame's edge. Skin goes on over the ears and the neck."""
    places = (np.arange(FLOW_SIZE, dtype=np.float32) + 0.5) / FLOW_SIZE
    border = ramp(np.minimum(places, 1 - places), 0.004, EDGE)
    area = inside(["whole"] if "skin" in regions else regions, FLOW_SIZE).astype(np.float32)
    area = ramp(blurred(area, 0.02), 0.05, 0.6) * border * border[:, None]
    return area * (1 - blurred(ellipses(FLOW_SIZE, *EYES).astype(np.float32), 0.006)) if keeps_eyes else area


def _distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.sqrt(cv2.transform(np.square(first - second), np.full((1, 3), 1 / 3, np.float32)))


def ramp(values: np.ndarray, low: float, high: float) -> np.ndarray:
    share = np.clip((values - low) / (high - low), 0, 1)
    return share * share * (3 - 2 * share)


def _mask(distance: np.ndarray) -> np.ndarray:
    spread = blurred(distance, 0.008)
    peak = max(float(np.percentile(spread[::2, ::2], 99.7)), 1e-3)
    return ramp(blurred(cv2.dilate(ramp(spread, MASK[0] * peak, MASK[1] * peak), _disc(5)), 0.008), 0.02, 1)
