"""Recolouring lips, irises, teeth, brows and beards. Each function gives the change for a middle colour in CIELAB."""

from dataclasses import replace

import cv2
import numpy as np

from ppe_sdk.editing.colours.canvas import Canvas
from ppe_sdk.editing.colours.hair.dye import dye_short_hair
from ppe_sdk.editing.colours.palette import to_lab, to_rgb
from ppe_sdk.editing.photos.image_ops import luma, smoothstep, softened, spread

# Added to levels before they are divided, so that noise in the dark is not raised.
FLOOR = 12
# As shares of an iris's radius: where the pupil ends, and where the dark ring at its rim begins and ends.
PUPIL, RIM = (0.21, 0.36), (0.8, 1.1)
# The share of the skin that the thickest brows and beards cover.
THICKEST = 0.92
# In telling them from skin, this share of a difference in lightness is put down to shading. Differences of the log of
# the colour under the faintest are not raised.
SHADING_DISCOUNT, FAINTEST = 0.6, 0.12


def paint_lips(canvas: Canvas, target: np.ndarray) -> np.ndarray:
    """Pigment is shaded as the lips were. What was brighter than they are is sheen, and stays white."""
    grey = luma(canvas.foreground)
    middle, bright = np.percentile(canvas.samples(grey), (50, 75))
    matt = np.minimum(grey, softened(grey, 0.006 * canvas.side).clip(middle, bright) + 4)
    shading, colour = ((np.maximum(matt, 0) + FLOOR) / (middle + FLOOR)) ** np.float32(1.1), to_rgb(target)
    room = max(245 / (colour.max() + FLOOR) - 1, 0.05)
    shading = np.minimum(shading, 1) + room * np.tanh(np.maximum(shading - 1, 0) / room)
    pigment = np.maximum(shading[..., None] * (colour + FLOOR) - FLOOR, 0)
    sheen = (grey - matt) / (256 - matt)
    return canvas.replaced(pigment + 0.85 * sheen[..., None] * (255 - pigment))


def colour_irises(canvas: Canvas, target: np.ndarray) -> np.ndarray:
    """Pupils and catchlights stay, and so do the lid's shadow and the dark rim."""
    grey, radii = luma(canvas.pixels), _iris_radii(canvas)
    ring = (radii > PUPIL[1]) & (canvas.chance > 0.7)
    middle = float(np.median(grey[ring] if ring.any() else canvas.samples(grey)))
    colour = to_rgb(target)
    lift = float(smoothstep(luma(colour[None, None])[0, 0] - np.float32(middle), 0, 60))
    catchlight = smoothstep(grey, middle + 50, middle + 110)
    shading = ((np.minimum(grey, middle + 45) + FLOOR) / (middle + FLOOR)) ** np.float32(0.85 - 0.35 * lift)
    shading -= np.float32(0.6 * lift) * np.maximum(shading - 1, 0)  # A haze on a dark iris is not pigment.
    shading *= 1 - 0.5 * lift * smoothstep(radii, *RIM)
    # Most irises are a little warmer around the pupil.
    warmth = (1 - smoothstep(radii, 0.35, 0.75))[..., None] * np.array([9, -2, -7], np.float32)
    wanted = shading[..., None] * (colour + warmth + FLOOR) - FLOOR
    weight = (
        np.maximum(canvas.alpha, smoothstep(canvas.chance, 0.1, 0.55)) * smoothstep(radii, *PUPIL) * (1 - catchlight)
    )
    return weight[..., None] * (wanted - canvas.pixels)


def _iris_radii(canvas: Canvas) -> np.ndarray:
    """Each pixel's distance from the nearer pupil, in radii of that iris."""
    places = np.arange(canvas.alpha.shape[1]) + 1j * np.arange(len(canvas.alpha))[:, None]
    count, labels = cv2.connectedComponents((canvas.chance > 0.5 * canvas.chance.max()).astype(np.uint8))
    radii, along = np.full(places.shape, 2, np.float32), canvas.frame.across / canvas.side
    for label in range(1, count):
        own = places[labels == label] / along
        radius = max(np.ptp(own.real) + 1, np.ptp(own.imag) + 1) / 2
        # The upper lid hides more than the lower.
        centre = along * complex(own.real.mean(), own.imag.mean() - 0.25 * (radius - (np.ptp(own.imag) + 1) / 2))
        near = np.exp(-np.square(np.abs(places - centre) / (0.45 * radius)))
        darkness = near / np.square(softened(luma(canvas.pixels), max(0.1 * radius, 0.5)) + FLOOR)
        centre = (places * darkness).sum() / darkness.sum()
        radii = np.minimum(radii, np.abs(places - centre) / radius).astype(np.float32)
    return radii


def colour_teeth(canvas: Canvas, target: np.ndarray) -> np.ndarray:
    """Teeth lie in the mouth's shade, so they go only part of the way in lightness. The gaps and gums stay."""
    lab, own = to_lab(canvas.pixels), canvas.middle_colour()
    wanted = lab.copy()
    wanted[..., 0] += 0.4 * (target[0] - own[0]) * (100 - lab[..., 0]).clip(0, 100 - own[0]) / (100.1 - own[0])
    wanted[..., 1:] += (0.5, 0.8) * (target[1:] - lab[..., 1:])
    enamel = smoothstep(lab[..., 0], 0.35 * own[0], 0.8 * own[0]) * (1 - smoothstep(lab[..., 1] - own[1], 7, 18))
    return (canvas.alpha * enamel)[..., None] * (to_rgb(wanted) - to_rgb(lab))


def dye_facial_hair(canvas: Canvas, target: np.ndarray, fringe: float) -> np.ndarray:
    """Skin shows between these hairs. So a place is dyed as far as it differs from bare skin as the thickest do.

    They thin out over `fringe`, in sides of the face's frame.
    """
    side, pixels = canvas.side, canvas.pixels
    bare = spread(pixels, canvas.skin**4 * (1 - softened(canvas.chance, 0.02 * side)) ** 8, 0.08 * side)
    difference = np.log((bare + FLOOR) / (softened(pixels, 0.0025 * side) + FLOOR))
    difference -= SHADING_DISCOUNT * luma(difference)[..., None]
    samples = canvas.samples(difference)
    sizes = np.linalg.norm(samples, axis=1)
    thickest = samples[sizes >= np.percentile(sizes, 60)].mean(0)
    thickness = difference @ thickest / max(thickest @ thickest, FAINTEST**2)
    around = softened(canvas.chance, fringe * side)
    region = np.minimum(canvas.chance + canvas.skin, 1) * smoothstep(around + 0.25 * canvas.chance, 0.03, 1.05)
    alpha = THICKEST * region * smoothstep(thickness + 0.15 * around**4, 0.12, 0.85)
    own = canvas.middle_colour()
    target = np.array([min(target[0], own[0] + 0.7 * (target[0] - own[0])), *target[1:]])
    return dye_short_hair(replace(canvas, alpha=alpha, foreground=pixels), target)
