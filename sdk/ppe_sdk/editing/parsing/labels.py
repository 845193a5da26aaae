"""A person's parts at the photo's own size."""

from collections.abc import Sequence

import cv2
import numpy as np

from ppe_sdk.editing.parsing.parts import OWN, Part
from ppe_sdk.editing.parsing.patch import Patch
from ppe_sdk.editing.parsing.person import Person
from ppe_sdk.editing.photos.image_ops import luma

MOST_PIXELS, TILE = 700_000, 192
# Of the guided filter: its radius in sides of the face's frame, and the variance of noise in levels.
RADIUS, NOISE = 0.004, 60.0
# A part is weighed in a tile if it is this likely somewhere there.
POSSIBLE = 0.2


def label_people(people: Sequence[Person], pixels: np.ndarray) -> np.ndarray:
    """uint8 [H,W]. A pixel that one of them owns is not somebody else's."""
    labels = _label_parts(people[0], pixels)
    for person in people[1:]:
        own = _label_parts(person, pixels)
        np.copyto(labels, own, where=(own != Part.BACKDROP) & ((own != Part.OTHER_PEOPLE) | (labels == Part.BACKDROP)))
    return labels


def _label_parts(person: Person, pixels: np.ndarray) -> np.ndarray:
    """A guided filter moves the parser's edges on to the photo's, and is applied at full size."""
    views, labels = person.features_views() + person.head_views(OWN), np.zeros(pixels.shape[:2], np.uint8)
    rows, columns = person.frame.moved(views[-1].place.centre, views[-1].place.across).bounds(pixels.shape)
    patch = Patch.around(np.array([(columns.start, rows.start), (columns.stop, rows.stop)]), 0, pixels, MOST_PIXELS)
    chances = person.chances([[part] for part in Part], patch.matrix, patch.shape, views)
    chances[Part.BACKDROP] += 1 - chances.sum(0)
    window = (2 * max(round(RADIUS * person.frame.side / patch.steps[0]), 1) + 1,) * 2
    grey = luma(patch.read(pixels))
    mean = cv2.blur(grey, window)
    variance = cv2.blur(grey * grey, window) - mean * mean + NOISE
    lines = []
    for chance in chances:
        usual = cv2.blur(chance, window)
        slope = (cv2.blur(grey * chance, window) - mean * usual) / variance
        lines.append(cv2.blur(cv2.merge([slope, (usual + chance) / 2 - slope * mean]), (3, 3)))

    box, own, (down, across) = pixels[patch.rows, patch.columns], labels[patch.rows, patch.columns], patch.steps
    for top in range(0, box.shape[0], TILE):
        for left in range(0, box.shape[1], TILE):
            tile, y, x = np.s_[top : top + TILE, left : left + TILE], int(top / down), int(left / across)
            near = chances[:, y : y + int(TILE / down) + 2, x : x + int(TILE / across) + 2].max((1, 2))
            parts = np.flatnonzero(near >= min(POSSIBLE, near.max()))
            if len(parts) > 1:
                fields = (patch.enlarged(lines[part], top, left, own[tile].shape) for part in parts)
                guide = luma(box[tile])
                parts = parts[np.argmax([field[..., 0] * guide + field[..., 1] for field in fields], 0)]
            own[tile] = parts
    return labels
