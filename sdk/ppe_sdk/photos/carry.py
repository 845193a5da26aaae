"""Working out, from the generator's pictures before and after an edit, what to change in the aligned photo.

The photo is the generator's picture plus a detail of its own. The result is the edited picture plus that detail, moved
along with the face, and left out where something new has appeared. Outside a soft mask nothing changes.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ppe_sdk.photos.alignment import inner_face, resized
from ppe_sdk.photos.flow import FLOW_SIZE, blurred, flow_between, warped

# Blurs, as shares of the side. The first is so wide that straight things stay straight.
REGISTRATION, MOVEMENT, LIGHTING = 0.035, 0.012, 0.02
# The mask rises between these shares of the strongest change.
MASK = (0.14, 0.32)
# The photo's detail fades between these differences, in 8-bit levels.
NEW = (12.0, 45.0)
EDGE = 0.04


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
        self._crop, self._gain, self._size = crop, gain, len(crop)
        self._unedited = before
        self._registration = blurred(flow_between(crop, before), REGISTRATION)
        self._before = warped(resized(before, self._size), self._registration)
        self._small = [resized(picture, FLOW_SIZE).astype(np.float32) for picture in (crop, self._before)]
        face = inner_face(FLOW_SIZE)[..., None]
        photo, drawn = ((picture * face).sum((0, 1)) / face.sum() for picture in self._small)
        # What the generator adds is lit and tinted as the photo's face is.
        self._tone = np.clip((photo + 8) / (drawn + 8), 0.5, 1.6).astype(np.float32)

    def change(self, after: np.ndarray) -> Change | None:
        if np.array_equal(after, self._unedited):
            return None
        photo, before = self._small
        after = warped(resized(after, self._size), self._registration)
        small = resized(after, FLOW_SIZE).astype(np.float32)
        mask = _mask(_distance(small, before))
        shift = blurred(flow_between(after, self._before), MOVEMENT) * mask[..., None]
        moved = warped(before, shift)
        new = _ramp(blurred(cv2.dilate(_distance(small, moved), np.ones((3, 3))), 0.004), *NEW)
        # Under a new thing, only the lighting of the photo's detail stays.
        kept = 1 - new * mask
        lighting = blurred(warped(photo, shift) - moved * self._tone, LIGHTING) * (0.0 * (1 - kept))[..., None]
        drawn = resized(mask, self._size)[..., None] * after
        drawn -= resized(mask - (1 - kept), self._size)[..., None] * warped(self._before, shift)
        return Change(shift, kept, (drawn * self._tone + resized(lighting, self._size)) / self._gain, mask)


def _distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.sqrt(cv2.transform(np.square(first - second), np.full((1, 3), 1 / 3, np.float32)))


def _ramp(values: np.ndarray, low: float, high: float) -> np.ndarray:
    share = np.clip((values - low) / (high - low), 0, 1)
    return share * share * (3 - 2 * share)


def _mask(distance: np.ndarray) -> np.ndarray:
    places = (np.arange(len(distance), dtype=np.float32) + 0.5) / len(distance)
    border = _ramp(np.minimum(places, 1 - places), 0.004, EDGE)
    spread = blurred(distance, 0.008)
    peak = max(float(np.percentile(spread[::2, ::2], 99.7)), 1e-3)
    mask = _ramp(spread, MASK[0] * peak, MASK[1] * peak)
    mask = blurred(cv2.dilate(mask, np.ones((5, 5))), 0.008) * border * border[:, None]
    return _ramp(mask, 0.02, 1)
