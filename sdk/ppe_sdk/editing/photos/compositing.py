"""Working out, from the generator's pictures before and after an edit, what to change in the aligned photo.

The photo is the generator's picture plus a detail of its own. The result is the edited picture plus that detail, moved
along with the face, and left out where something new has appeared. Outside a soft mask nothing changes.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from ppe_sdk.editing.parsing.parts import MOUTH, Part
from ppe_sdk.editing.photos.blend_masks import Leeway, around_hairline, below_hairline, change_mask, measured_look
from ppe_sdk.editing.photos.image_ops import blurred, colour_distance, dilated, resized, smoothstep, spread
from ppe_sdk.editing.photos.looks import Look
from ppe_sdk.editing.photos.matching import like_own_hair, like_own_lips
from ppe_sdk.editing.photos.mouth import MOST_STRETCH, Lips, between_lips, follow_lips
from ppe_sdk.editing.photos.optical_flow import FLOW_SIZE, flow_between, warped
from ppe_sdk.editing.photos.paste_back import Layer
from ppe_sdk.editing.photos.shading import shading_change, without_folds
from ppe_sdk.editing.photos.sighting import Sighting, near

# Blurs are shares of the side, dilations are pixels, and differences are 8-bit levels.
# The registration's blur is so wide that straight things stay straight.
REGISTRATION_BLUR, MOVEMENT_BLUR, DETAIL_BLUR = 0.035, 0.012, 0.004
# The photo's light is taken from where it differs from the render by about this much or less. The offset quiets black.
LIGHTING_BLUR, LIGHTING_TOLERANCE, LIGHTING_OFFSET, LIGHTING_GAIN_RANGE = 0.07, 25, 10, (0.6, 1.5)
EPSILON, BACKDROP_BLUR = 1e-3, 0.015
# The photo's detail fades between these differences: from the unedited render, and of that render from the photo.
NEW_RANGE, NEW_DILATION = (12.0, 45.0), 3
MISFIT_RANGE, MISFIT_DILATION = (20.0, 42.0), 5
# A misfit counts only this near to something new.
NEAR_NEW_BLUR, NEAR_NEW_RANGE = 0.02, (0.08, 0.28)
# Shading fades where the render is this unlike the photo.
UNLIKE_RANGE = (25.0, 55.0)
EXPRESSION_BLUR, FOLD_BLUR, LIP_MARGIN = 0.02, 0.0025, (0.002, 0.014)
# A mouth that narrows by these ratios loses the photo's folds, and takes only the broad shading of the render.
RELAXED_RANGE, CHEEK_BLUR = (1.02, 1.15), 0.012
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
        if len(finest := [look.shading for look in looks if look and look.shading is not None]) == len(looks):
            return self._shading(after, leeway.allowed, min(finest))
        if all(look and Part.LIPS in look.redraws for look in looks):
            own, drawn = Lips.of(self._seen, self._crop), Lips.of(drawing, after)
            if own and drawn and drawn.width < MOST_STRETCH * own.width:
                return self._expression(after, drawing, leeway.allowed, own, drawn.as_thick_as(own))
        if all(looks) and any(look and Part.HAIR in look.brings for look in looks):
            light = self._lighting * np.float32(self._gain)
            after = like_own_hair(after * light, drawing, self._crop, self._seen) / light
            small_after = _small(after)
        mask = change_mask(distance * leeway.allowed) * leeway.allowed
        shift = self._movement(cv2.convertScaleAbs(after), mask, leeway.is_hair)
        new = np.maximum(self._new_content(small_after, shift, mask, leeway.allowed), leeway.arriving)
        mask = new + (mask - new).clip(0) * (1 - leeway.uncovered)
        added = resized(mask, self._size)[..., None] * after
        added -= resized(mask - new, self._size)[..., None] * warped(self._before, shift)
        added *= self._lighting
        if leeway.uncovered.any():
            added += resized(leeway.uncovered * new, self._size)[..., None] * (
                self._backdrop() - after * self._lighting
            )
        return self._finished(shift, new, added, mask)

    def _shading(self, after: np.ndarray, allowed: np.ndarray, finest: float) -> Layer:
        """The photo moves as the render did, and takes its new light and shade. No colour or detail is replaced."""
        allowed = allowed * (1 - smoothstep(blurred(dilated(self._misfit, NEW_DILATION), DETAIL_BLUR), *UNLIKE_RANGE))
        movement = blurred(flow_between(after, self._before), MOVEMENT_BLUR)
        shift = movement * (blurred(allowed, MOVEMENT_BLUR) * allowed)[..., None]
        moved = warped(self._crop, shift)
        added = moved * shading_change(moved, warped(self._before, movement), after, allowed, finest)
        return self._finished(shift, np.zeros_like(allowed), added / np.float32(self._gain), allowed)

    def _expression(self, after: np.ndarray, drawing: Sighting, allowed: np.ndarray, own: Lips, drawn: Lips) -> Layer:
        """As `_shading`, with the photo's own lips. Only what shows between them is the generator's."""
        movement = blurred(flow_between(after, self._before), EXPRESSION_BLUR)
        shift = follow_lips(movement * blurred(allowed, MOVEMENT_BLUR)[..., None], own, drawn) * allowed[..., None]
        moved, before = warped(self._crop, shift), warped(self._before, shift)
        lips = drawing.shown(MOUTH) | (warped(self._seen.chance(MOUTH), shift) > 0.5)
        bare = allowed * (1 - near(lips, *LIP_MARGIN)) * (1 - warped(self._seen.chance([Part.BEARD]), shift))
        if (relaxed := float(smoothstep(own.width / drawn.width, *RELAXED_RANGE))) > 0:
            change = shading_change(moved, before, after, bare, CHEEK_BLUR)
            change += relaxed * without_folds(moved, bare * drawn.smile_folds())
        else:
            change = shading_change(moved, before, after, bare, FOLD_BLUR)
        added = moved * change / np.float32(self._gain)
        new = between_lips(drawing, own, drawn) * allowed
        inside = like_own_lips(after * self._lighting, drawing, self._crop / np.float32(self._gain), self._seen)
        added += resized(new, self._size)[..., None] * (inside - added)
        return self._finished(shift, new, added, allowed)

    def _finished(self, shift: np.ndarray, new: np.ndarray, added: np.ndarray, mask: np.ndarray) -> Layer:
        return Layer(shift, 1 - new, cv2.transform(added, TO_GREY) if self._is_grey else added, mask)

    def _backdrop(self) -> np.ndarray:
        """The photo's own, carried on behind the person. The generator's is only a likeness of it."""
        clear = self._seen.chance([Part.BACKDROP]) ** 4 * (1 - self._seen.near([Part.HAIR], 0.024, 0.01))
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
