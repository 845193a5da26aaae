"""Training pictures for the parser: portraits dyed, dressed, grouped, moved and photographed badly."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from ppe_sdk.editing.parsing.parts import Part
from ppe_sdk.editing.parsing.views import FEATURES_VIEW, HEAD_VIEWS, PADDING, VIEW_SIZE
from ppe_sdk.editing.photos.image_ops import resized
from ppe_training.parser import props
from ppe_training.parser.figures import Figure, any_colour, smooth_noise
from ppe_training.parser.portraits import Portrait

VIEWS, VIEW_CHANCES = (FEATURES_VIEW, HEAD_VIEWS[0], HEAD_VIEWS[1]), (0.24, 0.66, 0.1)
NOBODY, GROUP, NEW_BACKDROP = 0.035, 0.27, 0.22
TINTS = {Part.HAIR: 0.2, Part.CLOTHES: 0.3, Part.LIPS: 0.1, Part.IRISES: 0.1, Part.BEARD: 0.2}
SCARF, HAT, GLASSES, FACE_MASK, CLOSED_EYES, STRETCH, EARRINGS = 0.09, 0.08, 0.08, 0.025, 0.06, 0.25, 0.2
LEAST_CLOTH = 80
# Portraits with these parts, or with much hair, are drawn this many times as often.
RARE_PARTS, MUCH_HAIR = {Part.BEARD: 2.0, Part.HEAD_COVERING: 2.0}, 2.0


@dataclass(frozen=True)
class Scene:
    pixels: np.ndarray
    mask: np.ndarray
    # As the parser takes it.
    view: np.ndarray


class SceneMaker:
    def __init__(self, portraits: Sequence[Portrait], backdrops: Sequence[np.ndarray]) -> None:
        self._portraits, self._backdrops = portraits, backdrops
        shares = np.array([np.bincount(one.mask.ravel(), minlength=256) / one.frame.side**2 for one in portraits])
        weights = np.where(shares[:, Part.HAIR] > 0.2, MUCH_HAIR, 1.0)
        for part, weight in RARE_PARTS.items():
            weights[shares[:, part] > 0] = weight
        self._chances = weights / weights.sum()
        self._covered = [one for one, own in zip(portraits, shares, strict=True) if own[Part.HEAD_COVERING] > 0]
        self._cloths = [cloth for one in portraits if len(cloth := _cloth_of(one)) >= LEAST_CLOTH]

    def scene(self, size: int, random: Generator) -> Scene:
        """A picture smaller than the engines' shows a part of their view, at the same scale."""
        usual = VIEWS[random.choice(len(VIEWS), p=VIEW_CHANCES)]
        side = usual.side * size / VIEW_SIZE * np.exp(random.uniform(-0.2, 0.2))
        reach = max(usual.side - side, 0) / 2 + 0.05 * side
        centre = usual.centre + reach * complex(random.uniform(-1, 1), random.triangular(-1, -0.6, 1))
        steps = (np.arange(size, dtype=np.float32) + 0.5) / size - 0.5
        places = (centre + side * (steps + 1j * steps[:, None])).astype(np.complex64)
        figure = self._nobody(places, random) if random.random() < NOBODY else self._people(places, random)
        pixels = _photographed(figure.pixels, random)
        pixels[~figure.inside], figure.mask[~figure.inside] = PADDING, Part.BACKDROP
        return Scene(pixels, figure.mask, np.array([centre.real, centre.imag, side], np.float32))

    def _nobody(self, places: np.ndarray, random: Generator) -> Figure:
        backdrop = _any_of(self._backdrops, random)
        side = round(min(backdrop.shape[:2]) * random.uniform(0.5, 1))
        top, left = (random.integers(length - side + 1) for length in backdrop.shape[:2])
        pixels = resized(backdrop[top : top + side, left : left + side], len(places)).astype(np.float32)
        return Figure(pixels, np.zeros(places.shape, np.uint8), places, np.ones(places.shape, bool))

    def _people(self, places: np.ndarray, random: Generator) -> Figure:
        people = [(self._person(_jittered(places, 0.02, 0.08, random), random), True)]
        for side in random.permutation([-1, 1])[: 1 + (random.random() < 0.3)] if random.random() < GROUP else ():
            is_in_front = random.random() < 0.35
            at = complex(side * random.uniform(0.48 if is_in_front else 0.33, 0.8), random.normal(0.0, 0.2))
            neighbour = self._person(_jittered(places - np.complex64(at), 0, 0.18, random), random)
            people.insert(len(people) if is_in_front else 0, (neighbour, False))
        # The one furthest back may keep their own backdrop, so that a cut edge does not tell whose part it is.
        keeps_backdrop = random.random() > NEW_BACKDROP
        if keeps_backdrop and len(people) == 1:
            return people[0][0]
        scene = self._nobody(places, random)
        for place, (figure, is_own) in enumerate(people):
            where = figure.inside & ((figure.mask != Part.BACKDROP) | (keeps_backdrop and place == 0))
            scene.cover(where, figure.pixels, figure.mask if is_own else figure.as_somebody_else())
        return scene

    def _person(self, places: np.ndarray, random: Generator) -> Figure:
        portrait = self._portraits[random.choice(len(self._portraits), p=self._chances)]
        figure = Figure.of(portrait, places, random.uniform(1, 3) if random.random() < STRETCH else 1)
        for part, chance in TINTS.items():
            if random.random() < chance:
                figure.tint(part, any_colour(random, 0.5))
        patterns = self._cloths if self._cloths and random.random() < 0.6 else self._backdrops
        pattern = _any_of(patterns, random)
        if random.random() < CLOSED_EYES:
            props.close_eyes(figure, random)
        if random.random() < GLASSES and not (figure.mask == Part.GLASSES).any():
            props.add_glasses(figure, random)
        if random.random() < EARRINGS:
            props.add_earrings(figure, random)
        if random.random() < FACE_MASK:
            props.add_face_mask(figure, pattern, random)
        if random.random() < SCARF:
            props.add_scarf(figure, pattern, random)
        elif random.random() < HAT and self._covered:
            wearer = self._covered[random.integers(len(self._covered))]
            props.add_hat(figure, Figure.of(wearer, _jittered(places, 0.015, 0.06, random) * 0.93), random)
        return figure


def _any_of(pictures: Sequence[np.ndarray], random: Generator) -> np.ndarray:
    return pictures[int(random.integers(len(pictures)))]


def _cloth_of(portrait: Portrait) -> np.ndarray:
    """The largest square of their clothes."""
    room = cv2.distanceTransform(np.pad(portrait.mask == Part.CLOTHES, 1).view(np.uint8), cv2.DIST_C, 3)[1:-1, 1:-1]
    (y, x), reach = np.unravel_index(room.argmax(), room.shape), int(room.max())
    return portrait.pixels[y - reach + 1 : y + reach, x - reach + 1 : x + reach]


def _jittered(places: np.ndarray, shift: float, turn: float, random: Generator) -> np.ndarray:
    """Moved, turned and scaled a little, and mirrored half of the time."""
    moved = (places + complex(*random.normal(0, shift, 2))) * np.exp(complex(*random.normal(0, turn, 2)))
    return (-moved.conj() if random.random() < 0.5 else moved).astype(np.complex64)


def relit(pixels: np.ndarray, random: Generator) -> np.ndarray:
    """uint8, with another exposure, white balance and contrast."""
    levels = np.linspace(0, 1, 256)[:, None] ** np.exp(random.normal(0, 0.18))
    table = levels * np.exp(random.normal(-0.03, 0.12) + random.normal(0, 0.05, 3)) + random.normal(0, 0.015)
    return cv2.LUT(pixels, (255 * table.clip(0, 1)).astype(np.uint8)[:, None])


def _photographed(pixels: np.ndarray, random: Generator) -> np.ndarray:
    size = len(pixels)
    if random.random() < 0.4:
        pixels = pixels * np.exp(random.uniform(0, 0.3) * smooth_noise(random, 3, size))[..., None]
    if random.random() < 0.15:
        pixels = pixels + random.uniform(1, 9) * random.standard_normal((size, size, 1), np.float32)
    pixels = relit(pixels.clip(0, 255).astype(np.uint8), random)
    if random.random() < 0.04:
        pixels = cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    if random.random() < 0.25:
        small = resized(pixels, round(size / random.uniform(1, 3)))
        encoded = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(35, 95))])[1]
        pixels = resized(np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR)), size)
    return pixels
