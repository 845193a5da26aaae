"""Working out, from the generator's pictures before and after an edit, what to change in the aligned photo.

The photo is the generator's picture plus a detail of its own. The result is the edited picture plus that detail, moved
along with the face, and left out where something new has appeared. Outside a soft mask nothing changes.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from ppe_sdk.editing.parsing.parts import Part
from ppe_sdk.editing.photos.blend_masks import Leeway, around_hairline, below_hairline, change_mask, measured_look
from ppe_sdk.editing.photos.image_ops import blurred, colour_distance, dilated, resized, smoothstep, spread
from ppe_sdk.editing.photos.looks import Look
from ppe_sdk.editing.photos.optical_flow import FLOW_SIZE, flow_between, warped
from ppe_sdk.editing.photos.paste_back import Layer
from ppe_sdk.editing.photos.sighting import Sighting

# Blurs are shares of the side, dilations are pixels, and differences are 8-bit levels.
# The registration's blur is so wide that straight things stay straight.
REGISTRATION_BLUR, MOVEMENT_BLUR, DETAIL_BLUR = 0.035, 0.012, 0.004
# The photo's light is taken from where it differs from the render by about this much or less. The offset quiets black.
LIGHTING_BLUR, LIGHTING_TOLERANCE, LIGHTING_OFFSET, LIGHTING_GAIN_RANGE = 0.07, 25, 10, (0.6, 1.5)
EPSILON, BACKDROP_BLUR, TONE_BLUR = 1e-3, 0.015, 0.05
# The photo's detail fades between these differences: from the unedited render, and of that render from the photo.
NEW_RANGE, NEW_DILATION = (12.0, 45.0), 3
MISFIT_RANGE, MISFIT_DILATION = (20.0, 42.0), 5
# A misfit counts only this near to something new.
NEAR_NEW_BLUR, NEAR_NEW_RANGE = 0.02, (0.08, 0.28)
# A photo is grey if no pixel's channels differ by this much.
GREY_TOLERANCE = 3
TO_GREY = np.tile(np.array([0.299, 0.587, 0.114], np.float32), (3, 1))


class Compositor:
    """For one face. `crop` is the aligned photo, brightened by `gain`, and `unedited` the render of its latent."""

    def __init__(self, crop: np.ndarray, gain: float, unedited: np.ndarray, seen: Sighting) -> None:
        self._size, self._crop, self._gain, self._seen = len(crop), crop, gain, seen
        self._registration = blurred(flow_between(crop, unedited), REGISTRATION_BLUR)
        self._before = self._registered(unedited)
        small_photo, self._small_before = _small(crop), _small(self._before)
        self._misfit = colour_distance(small_photo, self._small_before)
        self._lighting = resized(self._lighting_ratio(small_photo) / np.float32(gain), self._size)
        self._is_grey = np.ptp(small_photo, axis=2).max() < GREY_TOLERANCE

    def layer(self, edited: np.ndarray, drawing: Sighting, looks: Sequence[Look | None]) -> Layer:
        """`edited` is the render with these looks, and `drawing` what the parser sees in it. None has no name."""
        after = self._registered(edited)
        small_after = _small(after)
        distance = colour_distance(small_after, self._small_before)
        drawing = Sighting(np.array([warped(chance, self._registration) for chance in drawing.chances]))
        leeway = Leeway.of(
            [look or measured_look(self._seen, distance) for look in looks], self._seen, drawing, distance
        )
        if all(look and look.keeps_tone for look in looks):
            tint = spread(small_after - self._small_before, leeway.allowed, TONE_BLUR * FLOW_SIZE)
            after, small_after = after - resized(tint, self._size), small_after - tint
            distance = colour_distance(small_after, self._small_before)
        mask = change_mask(distance * leeway.allowed) * leeway.allowed
        shift = self._movement(cv2.convertScaleAbs(after), mask, leeway.is_hair)
        new = np.maximum(self._new_content(small_after, shift, mask, leeway.allowed), leeway.arriving)
        mask = np.maximum(mask, new)
        added = resized(mask, self._size)[..., None] * after
        added -= resized(mask - new, self._size)[..., None] * warped(self._before, shift)
        added *= self._lighting
        if leeway.uncovered.any():
            added += resized(leeway.uncovered, self._size)[..., None] * (self._backdrop() - after * self._lighting)
        return Layer(shift, 1 - new, cv2.transform(added, TO_GREY) if self._is_grey else added, mask)

    def _backdrop(self) -> np.ndarray:
        """The photo's own, carried on behind the person. The generator's is only a likeness of it."""
        clear = self._seen.chance([Part.BACKDROP]) ** 4 * (1 - self._seen.near([Part.HAIR], 0.012, 0.01))
        return resized(spread(_small(self._crop), clear, BACKDROP_BLUR * FLOW_SIZE), self._size) / np.float32(
            self._gain
        )

    def _registered(self, render: np.ndarray) -> np.ndarray:
        """Moved onto the photo, at the crop's size."""
        return warped(resized(render, self._size), self._registration)

    def _lighting_ratio(self, small_photo: np.ndarray) -> np.ndarray:
        """What the generator adds is lit and tinted as the photo is nearby, wherever the two show the same thing."""
        alike = np.exp(-self._misfit / LIGHTING_TOLERANCE)[..., None]
        photo = blurred((small_photo + LIGHTING_OFFSET) * alike, LIGHTING_BLUR)
        render = blurred((self._small_before + LIGHTING_OFFSET) * alike, LIGHTING_BLUR)
        return np.clip((photo + EPSILON) / (render + EPSILON), *LIGHTING_GAIN_RANGE)

    def _movement(self, after: np.ndarray, mask: np.ndarray, is_hair: bool) -> np.ndarray:
        """How the photo's detail follows the face. Hair is drawn anew: moved, it would look smeared."""
        if is_hair:
            return np.zeros((FLOW_SIZE, FLOW_SIZE, 2), np.float32)
        return blurred(flow_between(after, self._before), MOVEMENT_BLUR) * mask[..., None] * below_hairline()

    def _new_content(self, after: np.ndarray, shift: np.ndarray, mask: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        """Where the render replaces the photo, detail and all."""
        unexplained = colour_distance(after, warped(self._small_before, shift))
        new = smoothstep(blurred(dilated(unexplained, NEW_DILATION), DETAIL_BLUR), *NEW_RANGE) * mask
        # Where the generator missed the photo's hairline, that gap would show beside or inside a new thing.
        misfit = dilated(warped(self._misfit, shift), MISFIT_DILATION)
        gaps = smoothstep(blurred(misfit, DETAIL_BLUR), *MISFIT_RANGE)
        gaps *= smoothstep(blurred(new, NEAR_NEW_BLUR), *NEAR_NEW_RANGE)
        return np.maximum(new, gaps * allowed * around_hairline(self._seen))


def _small(picture: np.ndarray) -> np.ndarray:
    return resized(picture, FLOW_SIZE).astype(np.float32)
