"""Drawing a pair of glasses on a face. The generator's come out warped, with garbled hinges and other brows.

Lengths of the glasses are millimetres, on a face whose pupils are 63 apart.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ppe_sdk.editing.parsing.parts import EYES, FEATURES, Part
from ppe_sdk.editing.photos.image_ops import luma, resized, smoothstep, softened, spread
from ppe_sdk.editing.restoring.square import Square

PUPILS, LEAST_EYE_AREA = 63, 1e-4
# A face that has this area of them wears some already.
WORN = 6e-4
BRIDGE, LENS_HEIGHT, BELOW_PUPILS, RIM, HINGE = 9, 18, 3.5, 2.3, 5
# Half of the whole width lies in this range. The front stands so far before the eyes, and bends back at its ends.
WIDTH_RANGE, STAND_OFF, BEND = (63, 71), 15, 1.6e-3
# The middle of the head lies this far behind the eyes. Past this sine of a turn, the far lens would be lost.
HEAD_DEPTH, MOST_TURN = 75, 0.62
# Hair that stands out further than this from the temple falls over the arm.
SHORT_HAIR = 26
TO_THE_EAR = 11
ACETATE, AMBER = np.array([0.085, 0.07, 0.07], np.float32), np.array([0.27, 0.14, 0.07], np.float32)
SHADE_COLOUR, COATING = np.array([0.85, 1.05, 1.15], np.float32), np.array([0.8, 0.95, 1], np.float32)


@dataclass(frozen=True, eq=False)
class _Head:
    # Each pixel's place from between the eyes: across, and down.
    x: np.ndarray
    y: np.ndarray
    # A pixel's length; where the face ends on the left and the right; and the sine of its turn to the right.
    pixel: float
    sides: tuple[float, float]
    turn: float
    # Where the arms end on either side, and whether that is under long hair.
    ears: tuple[tuple[float, bool], ...]


def add_glasses(square: Square, strength: float) -> None:
    """A stronger step draws a thicker frame."""
    worn, face, hair, hiding = square.chances(
        [Part.GLASSES], (Part.SKIN, *FEATURES), [Part.HAIR], (Part.HEAD_COVERING, Part.OTHER_PEOPLE)
    )
    if square.area(worn) > WORN:
        return
    head, size = _measure(square, face, hair), len(square.after)
    face, hair, hiding = (resized(chance, size) for chance in (face, hair, hiding))
    half_width = float(np.clip((head.sides[1] - head.sides[0]) / 2 + 1, *WIDTH_RANGE))
    cosine, thickness = np.sqrt(1 - head.turn**2), RIM * float(np.clip(strength, 0.4, 2))
    x = (head.x - head.turn * STAND_OFF) / cosine
    x = (x + head.turn * BEND * x * x / cosine).astype(np.float32)
    y = head.y - BELOW_PUPILS
    lens, front = _front(np.abs(x), y, half_width, thickness, head.pixel)
    arms = _arms(head, x, y, half_width, thickness)

    def cover(distance: np.ndarray) -> np.ndarray:
        return 1 - smoothstep(distance, -0.9 * head.pixel, 0.9 * head.pixel)

    glass, on_head = cover(lens), np.minimum(face + hair, 1)
    under_hair = smoothstep(softened(hair, 3 / head.pixel), 0.6, 0.98) * np.where(
        head.x < 0, *(is_long for _, is_long in head.ears)
    )
    in_front = ((1 - hiding) * (1 - under_hair)).astype(np.float32)
    rims, temples = cover(front) * (1 - hiding), cover(arms) * in_front
    solid = np.maximum(rims, temples)
    light, from_right = _light(square.after, head, face)
    picture = square.after * np.exp(-_shadow(solid, head, from_right)[..., None] * on_head[..., None] * SHADE_COLOUR)
    picture = _through_lenses(picture, glass * (1 - hiding), lens, x, y, light)
    around = spread(luma(square.after)[..., None], face, 14 / head.pixel)
    lit = light * (around / np.average(around[..., 0], weights=face + 1e-9)).clip(0.5, 1.5)
    for alpha, distance, gloss in ((temples, arms, 0.5), (rims, front, 1)):
        picture += alpha[..., None] * (lit * _acetate(distance, x, y, head.pixel, from_right, gloss) - picture)
    pins = np.exp(-np.square((np.abs(x) - half_width + 3.6) / 1.5) - np.square((y + 0.62 * LENS_HEIGHT) / 0.55))
    picture += (0.7 * pins * rims)[..., None] * (0.85 * light - picture)
    own_eyes = smoothstep(softened(square.chances(EYES)[0], 0.006 * square.side), 0.02, 0.4)
    square.change(picture - square.after, 1 - resized(own_eyes, size) * (1 - solid), solid)


def _measure(square: Square, face: np.ndarray, hair: np.ndarray) -> _Head:
    (eyes,) = square.chances(EYES)
    places = square.places
    middle = np.average(places.real, weights=eyes + 1e-9)
    halves = [eyes * (side * (places.real - middle) > 0) * (eyes > 0.3) for side in (-1, 1)]
    if min(map(square.area, halves)) < LEAST_EYE_AREA:
        (brows,) = square.chances([Part.BROWS])  # Shut eyes lie below them.
        halves = [np.roll(brows, round(0.055 * square.side), 0) * (side * places.real > 0) for side in (-1, 1)]
    left, right = (complex(np.average(places, weights=half + 1e-9)) for half in halves)
    if min(map(square.area, halves)) < LEAST_EYE_AREA or abs(right - left) < 0.1:
        raise square.failure("glasses cannot be drawn on", "both eyes must show")
    local = (places - (left + right) / 2) / (right - left) * PUPILS
    temples, forehead, skull = (
        np.percentile(np.append(local.real[(chance > 0.5) & (np.abs(local.imag + height) < 4)], [-45, 45]), [0.5, 99.5])
        for chance, height in ((face, 14), (face, 27), (face + hair, 27))
    )
    # An ear would pass for the side of the face, but it does not reach as high as the forehead.
    sides = np.sign(temples) * np.minimum(np.abs(temples), np.maximum(np.abs(forehead) + 5, 66))
    turn = float(np.clip(-temples.mean() / HEAD_DEPTH, -1, 1))
    if abs(turn) > MOST_TURN:
        raise square.failure("glasses cannot be drawn on", "the head is turned too far")
    scale, size = np.sqrt(1 - turn**2), len(square.after)
    steps = ((np.arange(size) + 0.5) / size - 0.5) * square.place.side
    local = (steps + 1j * steps[:, None] + square.place.centre - (left + right) / 2) / (right - left) * PUPILS * scale
    x, y = local.real.astype(np.float32), local.imag.astype(np.float32)
    near_side = (HEAD_DEPTH * turn * np.array([1, -1])).clip(0)
    hair_width = np.abs(skull - sides)
    is_long = hair_width > SHORT_HAIR + near_side
    ends = scale * (sides + np.sign(sides) * np.minimum(hair_width - 4, TO_THE_EAR + near_side))
    ears = tuple(zip(ends.tolist(), is_long.tolist(), strict=True))
    return _Head(x, y, float(abs(local[0, 1] - local[0, 0])), (scale * sides[0], scale * sides[1]), turn, ears)


def _front(
    out: np.ndarray, y: np.ndarray, half_width: float, thickness: float, pixel: float
) -> tuple[np.ndarray, np.ndarray]:
    """The distances from the lenses and from the frame, which are below 0 inside."""
    reach = (half_width - HINGE - BRIDGE) / 2
    across, down = (out - BRIDGE - reach) / reach, y / LENS_HEIGHT
    # A lens is a superellipse, flatter on top, that narrows towards its foot and leaves room for the nose.
    across = across / (1 - (0.09 - 0.04 * np.tanh(3 * across)) * (down.clip(-1.5, 1.5) + 0.5))
    down = down + 0.035 * across
    power = 3.5 - 0.7 * np.tanh(3 * down)
    radius = (np.abs(across) ** power + np.abs(down) ** power) ** (1 / power)
    lens = (radius - 1) / np.maximum(np.hypot(*np.gradient(radius, pixel)), 0.03)
    width = thickness * (0.85 + 0.6 * smoothstep(-down, -0.2, 0.9))
    bridge = np.maximum(np.abs(y + 0.48 * LENS_HEIGHT - 0.012 * out * out) - thickness, out - BRIDGE - 1)
    hinges = np.maximum(np.abs(y + 0.62 * LENS_HEIGHT) - 1.15 * thickness, np.abs(out - half_width + 4) - 4)
    whole = lens - width
    for part, fillet in ((bridge, 2.5), (hinges, 3.5)):
        whole = np.minimum(whole, part) - np.square((fillet - np.abs(whole - part)).clip(0)) / (4 * fillet)
    return lens, np.maximum(whole, -lens).astype(np.float32)


def _arms(head: _Head, x: np.ndarray, y: np.ndarray, half_width: float, thickness: float) -> np.ndarray:
    """From each hinge to the side of the head, where that lies further out."""
    distance = np.full_like(x, 9)
    for side, (edge, _) in zip((-1, 1), head.ears, strict=True):
        hinge = side * half_width * np.sqrt(1 - head.turn**2) + head.turn * (STAND_OFF - BEND * half_width**2)
        length = max(side * (edge - hinge), 0.5)
        along = side * (head.x - hinge)
        share = (along / max(length, 1)).clip(0, 1)
        away = np.abs(y + 0.62 * LENS_HEIGHT - min(0.4 * length, 4) * share) - thickness * (1.05 - 0.3 * share)
        distance = np.minimum(distance, np.maximum(away, np.maximum(-along - 2, along - length)))
    return distance.astype(np.float32)


def _light(picture: np.ndarray, head: _Head, face: np.ndarray) -> tuple[float, float]:
    """The level of white in the photo, and from -1 to 1 how far its light comes from the right."""
    grey = luma(picture)
    left, right = (np.average(grey, weights=face * (side * head.x > 15) + 1e-9) for side in (-1, 1))
    level = np.clip(1.15 * np.percentile(grey[::4, ::4], 98), 120, 255)
    return float(level), float(np.clip(3 * (right - left) / (right + left + 1), -1, 1))


def _shadow(solid: np.ndarray, head: _Head, from_right: float) -> np.ndarray:
    """In the logs of levels: one that the light throws, and one where the frame lies close."""
    fall = np.array([[1, 0, -3 * from_right / head.pixel], [0, 1, 4.2 / head.pixel]], np.float32)
    thrown = softened(cv2.warpAffine(solid, fall, solid.shape), 1.7 / head.pixel)
    return 0.42 * thrown + 0.25 * softened(solid, 1 / head.pixel) + 0.14 * softened(solid, 6 / head.pixel)


def _through_lenses(
    picture: np.ndarray, glass: np.ndarray, lens: np.ndarray, x: np.ndarray, y: np.ndarray, light: float
) -> np.ndarray:
    """They take a little light, reflect a little in their upper corners, and show their own polished edge."""
    corner = smoothstep(np.abs(x - 4) - 0.9 * y, 48, 72)
    reflected = glass * (0.018 + 0.075 * corner + 0.1 * smoothstep(lens, -1.1, -0.3) * smoothstep(y, -5, 12))
    return picture * (1 - 0.035 * glass - 0.6 * reflected)[..., None] + reflected[..., None] * light * COATING


def _acetate(
    distance: np.ndarray, x: np.ndarray, y: np.ndarray, pixel: float, from_right: float, gloss: float
) -> np.ndarray:
    """Dark tortoiseshell, from 0 to 1, whose rounded edges catch the light."""
    down, across = np.gradient(softened(distance, 0.8), pixel)
    random = np.random.default_rng(0)
    mottle, uneven = (
        cv2.resize(random.standard_normal((cells, cells), np.float32), distance.shape, interpolation=cv2.INTER_CUBIC)
        for cells in (56, 20)
    )
    facing = (0.6 * from_right * across - 0.85 * down).clip(0) ** 2
    edge = np.exp(-np.square((distance + 0.6) / max(0.38, 0.7 * pixel)))
    sheen = 0.12 * np.exp(-np.square((np.abs(x - 12 * from_right) - 26) / 16) - np.square((y + 16) / 14))
    shine = gloss * (0.6 * edge * facing * (0.7 + 0.3 * uneven).clip(0.15, 1.3) + sheen)
    amber = smoothstep(mottle, -0.3, 1.6) * (0.45 + 0.55 * smoothstep(y, -8, 16))
    grain = 0.03 * softened(random.standard_normal(distance.shape, np.float32), 0.7)
    return ACETATE + amber[..., None] * (AMBER - ACETATE) + (shine + grain)[..., None]
