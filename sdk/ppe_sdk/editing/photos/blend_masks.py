"""Where in the aligned frame an edit may change the photo, and where it did. Blurs are shares of the side."""

from functools import cache

import numpy as np

from ppe_sdk.editing.attribute_regions import ellipses, inside, regions_of
from ppe_sdk.editing.photos.alignment import inner_face
from ppe_sdk.editing.photos.image_ops import blurred, dilated, smoothstep
from ppe_sdk.editing.photos.optical_flow import FLOW_SIZE
from ppe_sdk.editing.plan import Step
from ppe_sdk.editing.request_parser import canonical_name

# A region is blurred so, and rises through this range of that. It fades out over this margin of the frame.
REGION_BLUR, REGION_RANGE, BORDER_RANGE = 0.02, (0.05, 0.6), (0.004, 0.04)
# Behind clear glasses, the photo's own eyes stay.
EYES, EYES_BLUR = (0.472, 0.06, 0.028, 0.123), 0.006
HEAD, HEAD_BLUR = (0.47, 0.29, 0.34), 0.015
# The heights between which the forehead begins.
HAIRLINE_RANGE = (0.26, 0.36)

# The change mask rises between these shares of the strongest change, which is taken at this percentile.
CHANGE_RANGE, PEAK_PERCENTILE, LEAST_PEAK = (0.14, 0.32), 99.7, 1e-3
CHANGE_BLUR, CHANGE_DILATION, FAINTEST_CHANGE = 0.008, 5, 0.02


def allowed_mask(step: Step) -> np.ndarray:
    """What this step may touch, by the words of its text."""
    adds_glasses = step.strength > 0 and canonical_name(step.text) == "glasses"
    return _region_mask(tuple(regions_of(step.text)), keeps_eyes=adds_glasses)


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


@cache
def around_hairline() -> np.ndarray:
    """The head, less the inner face."""
    head = blurred(ellipses(FLOW_SIZE, *HEAD).astype(np.float32), HEAD_BLUR)
    return head * (1 - inner_face(FLOW_SIZE)) ** 2


@cache
def _region_mask(regions: tuple[str, ...], keeps_eyes: bool) -> np.ndarray:
    """Skin goes on over the ears and the neck."""
    places = (np.arange(FLOW_SIZE, dtype=np.float32) + 0.5) / FLOW_SIZE
    border = smoothstep(np.minimum(places, 1 - places), *BORDER_RANGE)
    area = inside(["whole"] if "skin" in regions else regions, FLOW_SIZE).astype(np.float32)
    area = smoothstep(blurred(area, REGION_BLUR), *REGION_RANGE) * border * border[:, None]
    if not keeps_eyes:
        return area
    return area * (1 - blurred(ellipses(FLOW_SIZE, *EYES).astype(np.float32), EYES_BLUR))
