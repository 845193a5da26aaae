"""Moving the photo's own lips to where the generator drew them, so that only what lies between them is new.

Lengths are shares of the generator's square, and places are complex numbers in its pixels at FLOW_SIZE.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ppe_sdk.editing.parsing.parts import MOUTH
from ppe_sdk.editing.photos.image_ops import blurred, luma, resized, smoothstep
from ppe_sdk.editing.photos.looks import OPEN_MOUTH
from ppe_sdk.editing.photos.optical_flow import FLOW_SIZE
from ppe_sdk.editing.photos.sighting import Sighting

# The lips are traced at these shares of the way from one corner to the other.
STOPS = np.linspace(0.02, 0.98, 13)
LEAST_WIDTH = 0.06
# Lips that must widen more than this are pursed, and would keep their pout.
MOST_STRETCH = 1.5
# A lip keeps its own thickness within these ratios, whatever the generator drew.
THICKNESS_RANGE = (0.72, 1.2)
# How far about the lips the skin follows them, and how loosely.
PULL, SLACK = 0.028, 0.01
CORNER_RADIUS, SEAM = 0.014, 0.004


@dataclass(frozen=True, eq=False)
class Lips:
    # [4, stops]: the upper lip's top and foot, then the lower lip's.
    edges: np.ndarray

    @classmethod
    def of(cls, seen: Sighting, picture: np.ndarray) -> "Lips | None":
        """None if too little of them shows."""
        _, pieces, stats, _ = cv2.connectedComponentsWithStats(seen.shown(MOUTH).view(np.uint8))
        if len(stats) < 2:
            return None
        left, _, width, _, _ = stats[largest := 1 + stats[1:, cv2.CC_STAT_AREA].argmax()]
        if width < LEAST_WIDTH * FLOW_SIZE:
            return None
        own = cv2.dilate((pieces == largest).view(np.uint8), np.ones((5, 5), np.uint8))
        whole, opening = own * seen.chance(MOUTH), own * seen.chance(OPEN_MOUTH)
        grey = np.log(luma(resized(picture, FLOW_SIZE)).astype(np.float32) + 10)
        # Closed lips meet in a dark line.
        seam = whole**2 * (cv2.GaussianBlur(grey, (1, 9), 2) - grey).clip(1e-3) ** 2
        columns, rows = left - 0.5 + width * STOPS, np.arange(FLOW_SIZE)

        def along(field: np.ndarray, weights: np.ndarray | float = 1) -> np.ndarray:
            sums = cv2.GaussianBlur((field.T * weights).sum(1)[None].astype(np.float32), (0, 0), width / 24)[0]
            return np.interp(columns, rows, sums)

        height, gap = along(whole), along(opening)
        middle, meeting = (along(field, rows) / (along(field) + 1e-9) for field in (whole, opening**2 + 10 * seam))
        inner = _fitted(meeting, 3) + np.outer([-0.5, 0.5], _fitted(gap, 4).clip(0))
        upper, lower = (
            _fitted(one, 2).clip(0.5) for one in (inner[0] - middle + height / 2, middle + height / 2 - inner[1])
        )
        return cls(columns + 1j * np.array([inner[0] - upper, *inner, inner[1] + lower]))

    @property
    def width(self) -> float:
        return float(np.ptp(self.edges.real))

    @property
    def gap(self) -> np.ndarray:
        return (self.edges[2] - self.edges[1]).imag

    def as_thick_as(self, other: "Lips") -> "Lips":
        inner = self.edges[[1, 2]]
        drawn, own = ((lips.edges[[0, 3]] - lips.edges[[1, 2]]).imag for lips in (self, other))
        outer = inner + 1j * own * (drawn.sum(1) / own.sum(1)).clip(*THICKNESS_RANGE)[:, None]
        return Lips(np.array([outer[0], *inner, outer[1]]))

    def below_middle(self) -> np.ndarray:
        """[S,S]: how far each pixel lies below the line between the lips, which goes on level past the corners."""
        middle, steps = self.edges[1:3].mean(0), np.arange(FLOW_SIZE)
        return (steps[:, None] - np.interp(steps, middle.real, middle.imag)).astype(np.float32)

    def beside(self) -> np.ndarray:
        """[S]: how far each column lies past the corners. Between them it is negative."""
        steps = np.arange(FLOW_SIZE, dtype=np.float32)
        return np.maximum(self.edges[0, 0].real - steps, steps - self.edges[0, -1].real).astype(np.float32)

    def smile_folds(self) -> np.ndarray:
        """[S,S]: beside the corners and up to the wings of the nose, where a smile leaves its folds."""
        beside, below = self.beside() / FLOW_SIZE, self.below_middle() / FLOW_SIZE
        outside = smoothstep(beside - 0.2 * below.clip(None, 0), -0.02, 0) * smoothstep(beside, -0.03, -0.005)
        return outside * (1 - smoothstep(np.hypot(beside / 0.1, (below + 0.02) / 0.14), 0.7, 1.1))


def follow_lips(flow: np.ndarray, old: Lips, new: Lips) -> np.ndarray:
    """`flow`, bent so that it takes the new lips to the old. It tears between them."""
    steps = (np.arange(FLOW_SIZE // 2, dtype=np.float32) * 2 + 0.5).astype(np.complex64)
    places, jaws = (steps + 1j * steps[:, None])[..., None], []
    for lip in (slice(0, 2), slice(2, 4)):
        ends, starts = new.edges[lip].ravel(), old.edges[lip].ravel()
        rows, columns = (part.round().astype(int).clip(0, FLOW_SIZE - 1) for part in (ends.imag, ends.real))
        lacking = (starts - ends).view(float).reshape(-1, 2) / FLOW_SIZE - flow[rows, columns]
        weights = np.linalg.solve(_likeness(ends[:, None] - ends) + SLACK * np.eye(len(ends)), lacking)
        bend = np.einsum("yxn,nc->yxc", _likeness(places - ends.astype(np.complex64)), weights.astype(np.float32))
        jaws.append(resized(bend, FLOW_SIZE))
    softness = 0.5 + 1.5 * (new.beside() + 3).clip(0)
    lower = smoothstep(new.below_middle() / softness, -1, 1)[..., None]
    return flow + jaws[0] + lower * (jaws[1] - jaws[0])


def between_lips(drawing: Sighting, old: Lips, new: Lips) -> np.ndarray:
    """[S,S]: what must be the generator's. That is the open mouth with its corners, or the line where one has shut."""
    steps, beside, below = np.arange(FLOW_SIZE), new.beside(), new.below_middle()
    changed = smoothstep(np.abs(new.gap - old.gap).max(), 0.5, 2.5)
    seam = (1 - smoothstep(np.abs(below) / FLOW_SIZE, 0.6 * SEAM, 2 * SEAM)) * (1 - smoothstep(beside, 0, 3))
    seam *= smoothstep(np.interp(steps, new.edges[0].real, old.gap - new.gap), 0, 2)
    corners = 1 - smoothstep(np.hypot(beside + 1, below) / FLOW_SIZE, 0.4 * CORNER_RADIUS, 1.8 * CORNER_RADIUS)
    opening = smoothstep(blurred(drawing.chance(OPEN_MOUTH), SEAM), 0.05, 0.45)
    return np.max([opening, seam, changed * corners], 0).astype(np.float32)


def _fitted(values: np.ndarray, degree: int) -> np.ndarray:
    """At the stops. A tracing that wavers would bend the lips."""
    return np.polyval(np.polyfit(STOPS, values, degree), STOPS)


def _likeness(away: np.ndarray) -> np.ndarray:
    """Matérn's kernel."""
    distance = np.abs(away) / (PULL * FLOW_SIZE)
    return (1 + distance) * np.exp(-distance)
