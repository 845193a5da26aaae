"""Where in the aligned frame an edit may change the photo, and where it did. Blurs are shares of the side."""

from functools import cache

import cv2
import numpy as np

from ppe_sdk.editing.attribute_regions import regions_of
from ppe_sdk.editing.parsing.parts import EYES, FEATURES, MOUTH, Part
from ppe_sdk.editing.parsing.person import Person
from ppe_sdk.editing.photos.alignment import FaceFrame, inner_face
from ppe_sdk.editing.photos.image_ops import blurred, dilated, smoothstep
from ppe_sdk.editing.photos.optical_flow import FLOW_SIZE
from ppe_sdk.editing.plan import Step
from ppe_sdk.editing.requests.names import canonical_name

FACE = (Part.SKIN, *FEATURES)
# For each region: the parts that it lies about, and how far from them it reaches. The others take in the whole frame.
REGIONS = {
    "eyes": ((*EYES, Part.GLASSES), 0.095),
    "mouth": ((*MOUTH, Part.BEARD), 0.19),
    "face": (FACE, 0.02),
    "skin": (FACE, 0.01),
    "ears": ((*EYES, *MOUTH), 0.25),
}
BROW_DROP = round(0.05 * FLOW_SIZE)
# Edits of these regions keep this far from the area that the eyes and the mouth span.
AROUND_FEATURES, FEATURES_MARGIN = ("hair", "ears"), 0.025
# A region fades out over this distance, and over this margin of the frame.
FADE, BORDER_RANGE = 0.035, (0.004, 0.04)
# The distances over which an edit begins beside somebody else, and beside the eyes behind new glasses.
OTHERS_RANGE, EYES_RANGE = (0.012, 0.03), (0.012, 0.028)
HAIRLINE_REACH = (0.03, 0.08)
# The heights between which the forehead begins.
HAIRLINE_RANGE = (0.26, 0.36)

# The change mask rises between these shares of the strongest change, which is taken at this percentile.
CHANGE_RANGE, PEAK_PERCENTILE, LEAST_PEAK = (0.14, 0.32), 99.7, 1e-3
CHANGE_BLUR, CHANGE_DILATION, FAINTEST_CHANGE = 0.008, 5, 0.02


class AllowedMasks:
    """What a step may touch of one person, in the frame that the generator draws."""

    def __init__(self, person: Person, frame: FaceFrame) -> None:
        views, shape = person.head_views(), (FLOW_SIZE, FLOW_SIZE)
        self._chances = person.chances([[part] for part in Part], frame.matrix(FLOW_SIZE), shape, views)
        places = (np.arange(FLOW_SIZE, dtype=np.float32) + 0.5) / FLOW_SIZE
        border = smoothstep(np.minimum(places, 1 - places), *BORDER_RANGE)
        others = _distance_to(self._chances[Part.OTHER_PEOPLE] > 0.3)
        self._own = border * border[:, None] * smoothstep(others, *OTHERS_RANGE)

    def of(self, step: Step) -> np.ndarray:
        """By the words of its text."""
        allowed = self._own * np.max([self._region(name) for name in regions_of(step.text)], 0)
        if step.strength > 0 and canonical_name(step.text) == "glasses":
            allowed *= smoothstep(_distance_to(self._shown(EYES)), *EYES_RANGE)
        return allowed

    def around_hairline(self) -> np.ndarray:
        """The rim of the face, and the hair close to it."""
        head = 1 - smoothstep(_distance_to(self._shown(FACE)), *HAIRLINE_REACH)
        return head * (1 - inner_face(FLOW_SIZE)) ** 2

    def _region(self, name: str) -> np.ndarray:
        area = np.ones((FLOW_SIZE, FLOW_SIZE), np.float32)
        if name in REGIONS:
            parts, reach = REGIONS[name]
            distance = _distance_to(self._shown(parts))
            if name == "eyes":  # The brows take it further, and stand in for closed eyes.
                distance = np.minimum(distance, _distance_to(np.roll(self._shown((Part.BROWS,)), BROW_DROP, 0)))
            area -= smoothstep(distance, reach, reach + FADE)
        if (
            name in AROUND_FEATURES
            and (points := cv2.findNonZero(self._shown((*EYES, *MOUTH)).view(np.uint8))) is not None
        ):
            hull = cv2.fillConvexPoly(np.zeros(area.shape, np.uint8), cv2.convexHull(points), [1])
            area *= smoothstep(_distance_to(hull > 0), 0, FEATURES_MARGIN)
        return area

    def _shown(self, parts: tuple[Part, ...]) -> np.ndarray:
        return self._chances[list(parts)].sum(0) > 0.5


def _distance_to(where: np.ndarray) -> np.ndarray:
    """As a share of the side. It is 1 if there is no such place."""
    return np.minimum(cv2.distanceTransform((~where).view(np.uint8), cv2.DIST_L2, 5) / len(where), 1)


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
