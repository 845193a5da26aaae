"""What the parser sees of one person, in the square that the generator draws. Lengths are shares of its side."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from ppe_sdk.editing.parsing.parts import Part
from ppe_sdk.editing.parsing.person import Person
from ppe_sdk.editing.parsing.views import View
from ppe_sdk.editing.photos.alignment import FaceFrame
from ppe_sdk.editing.photos.image_ops import smoothstep
from ppe_sdk.editing.photos.optical_flow import FLOW_SIZE

Parts = Collection[Part]
# From the middle, as far as an edit is made whole. It fades out before the square's edge.
REACH = 0.48


@dataclass(frozen=True, eq=False)
class Sighting:
    # float32 [parts, S, S].
    chances: np.ndarray
    # The area of the hair that lies out of reach.
    hair_beyond: float = 0

    @classmethod
    def of(cls, person: Person, frame: FaceFrame, views: Sequence[View]) -> "Sighting":
        chances = person.chances([[part] for part in Part], frame.matrix(FLOW_SIZE), (FLOW_SIZE, FLOW_SIZE), views)
        widest = views[-1]
        points = np.argwhere(widest.shown([Part.HAIR]).T) @ widest.matrix(person.frame)[:, :2].T
        places = ((points + widest.matrix(person.frame)[:, 2]) @ (1, 1j) - frame.centre) / frame.across
        beyond = (np.maximum(np.abs(places.real), np.abs(places.imag)) > REACH).sum()
        return cls(chances, float(beyond * (widest.place.side / len(widest.inside)) ** 2))

    def chance(self, parts: Parts) -> np.ndarray:
        return self.chances[list(parts)].sum(0)

    def shown(self, parts: Parts) -> np.ndarray:
        return self.chance(parts) > 0.5

    def area(self, parts: Parts, within: np.ndarray | bool = True) -> float:
        return float((self.shown(parts) & within).mean())

    def near(self, parts: Parts, reach: float, fade: float) -> np.ndarray:
        return near(self.shown(parts), reach, fade)


def near(where: np.ndarray, reach: float, fade: float) -> np.ndarray:
    """1 up to `reach` from there, and 0 from `fade` further."""
    distance = np.minimum(cv2.distanceTransform((~where).view(np.uint8), cv2.DIST_L2, 5) / len(where), 1)
    return 1 - smoothstep(distance, reach, reach + fade)


def filled(where: np.ndarray) -> np.ndarray:
    """Its convex hull."""
    hull = np.zeros(where.shape, np.uint8)
    if (points := cv2.findNonZero(where.view(np.uint8))) is not None:
        cv2.fillConvexPoly(hull, cv2.convexHull(points), [1])
    return hull > 0


@cache
def places() -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's distance from the middle column, and how far it is below the middle row."""
    steps = (np.arange(FLOW_SIZE, dtype=np.float32) + 0.5) / FLOW_SIZE - 0.5
    x, y = np.meshgrid(np.abs(steps), steps)
    return x, y
