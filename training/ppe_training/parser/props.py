"""What portraits seldom show, drawn on to a figure: scarves, hats, glasses, earrings, face masks and closed eyes."""

import cv2
import numpy as np
from numpy.random import Generator

from ppe_sdk.editing.parsing.parts import Part
from ppe_sdk.editing.photos.image_ops import dilated, resized
from ppe_training.parser.figures import Figure, any_colour, smooth_noise

EYE = 0.122 - 0.026j
# Pearl, silver, gold, old gold, turquoise and coral.
JEWELS = np.array([(240, 228, 215), (205, 205, 210), (225, 180, 95), (175, 135, 75), (70, 160, 165), (190, 60, 55)])


def add_scarf(figure: Figure, pattern: np.ndarray, random: Generator) -> None:
    """A headscarf, a turban, or a hood that leaves some hair showing."""
    places, size = figure.places, len(figure.mask)
    wobble = 1 + 0.035 * smooth_noise(random, 6, size)
    head = figure.within(-0.08j, random.uniform(0.31, 0.42), random.uniform(0.4, 0.56)) * wobble < 1
    hair = cv2.GaussianBlur((figure.mask == Part.HAIR).astype(np.float32), (0, 0), min(0.02 / figure.step, 7)) > 0.12
    kind = random.choice(["scarf", "turban", "hood"], p=[0.5, 0.3, 0.2])
    wider = random.uniform(1.12, 1.35) if kind == "hood" else 1
    opening = figure.within(0.07j, wider * random.uniform(0.22, 0.27), wider * random.uniform(0.29, 0.37)) * wobble
    if kind == "turban":
        cloth = (head | hair) & (places.imag < random.uniform(-0.14, 0.08))
    else:
        drape = (places.imag > 0) & (np.abs(places.real) < 0.3 + random.uniform(0, 0.35) * places.imag)
        cloth = head | hair | (drape & (places.imag * wobble < random.uniform(0.55, 1.1)))
    cloth &= opening > 1
    figure.pixels *= (1 - random.uniform(0, 0.45) * np.exp(-np.square((opening - 1) / 0.09)) * cloth.any())[..., None]
    around = np.abs(places - np.complex64(complex(*random.normal(0, 0.15, 2))))
    figure.cover(cloth, _fabric(figure, around, pattern, random), Part.HEAD_COVERING)


def add_hat(figure: Figure, wearer: Figure, random: Generator) -> None:
    """The head covering of somebody else."""
    if random.random() < 0.6:
        wearer.tint(Part.HEAD_COVERING, any_colour(random, 0.65))
    hat = wearer.mask == Part.HEAD_COVERING
    under = cv2.GaussianBlur(np.roll(hat, int(0.025 / figure.step), 0).astype(np.float32), (0, 0), 4)
    figure.pixels *= (1 - random.uniform(0, 0.5) * under)[..., None]
    figure.cover(hat, wearer.pixels, Part.HEAD_COVERING)


def add_glasses(figure: Figure, random: Generator) -> None:
    places = figure.places - np.complex64(_eyes_offset(figure))
    mirrored = Figure(figure.pixels, figure.mask, np.abs(places.real) + 1j * places.imag, figure.inside)
    width, height = random.uniform(0.085, 0.108), random.uniform(0.05, 0.09)
    lens = mirrored.within(EYE + 0.008 + 0.25j * height, width, height, random.uniform(2, 4))
    rim = random.uniform(0.003, 0.018)
    bar = np.abs(places.imag - EYE.imag + random.uniform(0.005, 0.025)) < 0.6 * rim
    frame = (lens > 1) & ((lens < 1 + rim / height) | (bar & (np.abs(places.real) < 0.28)))
    shade = 1 + 0.3 * smooth_noise(random, 12, len(lens))[..., None]
    if random.random() < 0.35:
        figure.cover(lens <= 1, any_colour(random, 0.7) * random.uniform(0.1, 0.5) * shade, Part.GLASSES, 0.95)
    figure.cover(frame, any_colour(random, 0.7) * random.uniform(0.3, 1) * shade, Part.GLASSES)


def add_earrings(figure: Figure, random: Generator) -> None:
    """Pearls, drops or hoops, where they hang before the hair."""
    radius, length, is_hoop = random.uniform(0.008, 0.02), random.choice([1, 1, 1.6, 2.5]), random.random() < 0.35
    height, across = random.uniform(0.14, 0.22), np.abs(figure.places.real)
    for side in (-1, 1):
        level = (
            (figure.mask == Part.SKIN) & (np.abs(figure.places.imag - height) < 0.01) & (side * figure.places.real > 0)
        )
        if not level.any() or not 0.15 < (edge := across[level].max()) < 0.33:
            continue
        size = radius * (2 if is_hoop else 1)
        centre = complex(side * (edge + 0.7 * radius), height + size * length)
        distance = figure.within(centre, size, size * length)
        shine = np.exp(-np.square(figure.within(centre - 0.4j * size * length, size, size * length)))
        shade = (0.5 + 0.6 * shine) * np.exp(
            random.uniform(0, 0.35) * smooth_noise(random, len(shine) // 3, len(shine))
        )
        where = (distance < 1) & (distance > 0.75 * is_hoop)
        figure.cover(where, np.minimum(random.choice(JEWELS) * shade[..., None], 255), Part.CLOTHES)


def add_face_mask(figure: Figure, pattern: np.ndarray, random: Generator) -> None:
    where = figure.within(0.25j, random.uniform(0.2, 0.26), random.uniform(0.17, 0.23), random.uniform(2, 3)) < 1
    figure.cover(where, _fabric(figure, figure.places.imag, pattern, random), Part.CLOTHES)


def close_eyes(figure: Figure, random: Generator) -> None:
    """Skin from round about is drawn over the eyes, with lashes along the lower edge."""
    eyes = np.isin(figure.mask, (Part.EYES, Part.IRISES)).astype(np.uint8)
    pixels = max(round(0.006 / figure.step), 1)
    lids = dilated(eyes, 4 * pixels + 1) > 0
    skin = ((figure.mask == Part.SKIN) & ~lids).astype(np.float32)
    near = cv2.GaussianBlur(np.dstack([figure.pixels * skin[..., None], skin]), (0, 0), 3 * pixels)
    colours = near[..., :3] / (near[..., 3:] + 1e-4)
    figure.cover(lids, colours * random.uniform(0.8, 1), Part.SKIN)
    figure.cover(np.roll(eyes, random.integers(1, 2 * pixels + 1), 0) > eyes, colours * random.uniform(0.1, 0.5), None)


def _eyes_offset(figure: Figure) -> complex:
    eyes = figure.places[figure.mask == Part.IRISES]
    return complex(0, eyes.imag.mean() - EYE.imag) if len(eyes) else 0j


def _fabric(figure: Figure, across_folds: np.ndarray, pattern: np.ndarray, random: Generator) -> np.ndarray:
    size = len(figure.mask)
    phase = random.uniform(4, 16) * (across_folds + 0.035 * smooth_noise(random, 5, size))
    folds = np.sqrt(np.abs(np.sin(np.pi * phase))) * np.maximum(0.5 + 0.5 * smooth_noise(random, 5, size), 0)
    shade = np.exp(random.uniform(0.1, 0.8) * (folds - 0.4) + 0.15 * smooth_noise(random, 4, size))
    shade *= 1 + random.uniform(0, 0.07) * smooth_noise(random, size // int(random.integers(1, 4)), size)
    colours = any_colour(random, 0.65)
    if random.random() < 0.55:
        more = [random.integers(3) * length for length in pattern.shape[:2]]
        mirrored = resized(cv2.copyMakeBorder(pattern, 0, more[0], 0, more[1], cv2.BORDER_REFLECT), size)
        colours = colours + min(random.uniform(0.3, 1.7), 1) * (mirrored - colours)
    return np.minimum(colours * shade[..., None], 255)
