"""How light each pixel of dyed hair is."""

from dataclasses import dataclass

import cv2
import numpy as np

from ppe_sdk.editing.colours.canvas import Canvas
from ppe_sdk.editing.colours.hair.strands import Strands, combed
from ppe_sdk.editing.colours.palette import to_rgb
from ppe_sdk.editing.photos.image_ops import LUMA, luma, scaled_to, smoothstep, softened, spread

# The lightness, from 0 to 100, at these percentiles of real hair. A row is the mean of the training portraits whose
# hair has that median, smoothed.
PERCENTILES, MEDIAN = (1, 5, 20, 50, 80, 95, 99), 3
REAL_HAIR = np.array(
    [
        (0, 0, 0, 0, 4, 12, 22),
        (0.4, 0.8, 1.8, 5.4, 16, 31, 44),
        (1.4, 2.6, 5.8, 14, 26, 40, 52),
        (2.5, 5, 11, 23, 37, 51, 62),
        (4, 9, 19, 33, 49, 63, 72),
        (8, 16, 30, 46, 62, 75, 83),
        (13, 23, 40, 57, 72, 83, 89),
        (18, 31, 50, 67, 80, 89, 94),
        (32, 47, 66, 81, 90, 95, 98),
        (70, 80, 92, 100, 100, 100, 100),
    ]
)
STEEPEST = 3.0
# Texture finer than these is that of strands, and of locks. The rest is shading.
STRANDS, LOCKS = 0.0035, 0.022
# For strands, locks and shading of lightened hair: the standard deviation of the log that they should have, and the
# least and most by which the old hair's may be multiplied to get there.
FAIR_CONTRAST = ((0.13, 0.35, 1.1), (0.13, 0.3, 1.0), (0.24, 0.45, 0.95))
# Levels up to this are crushed: they hold little but noise. Through this range they burn out.
CRUSHED = 14
BURNT = (195, 245)
# The area of a full head of hair.
FULL_HEAD = 0.22


@dataclass(frozen=True)
class Lift:
    """The hair's median level before and after, and how much lighter or darker that is, from 0 to 1."""

    old: float
    new: float
    lighter: np.float32
    darker: np.float32
    # How far the colour moves at all.
    repaint: float

    @classmethod
    def of(cls, canvas: Canvas, target: np.ndarray) -> "Lift":
        old, new = max(float(np.median(canvas.samples(canvas.foreground) @ LUMA)), 0), float(to_rgb(target) @ LUMA)
        ratio = np.log((new + 12) / (old + 12))
        lighter, darker = (np.float32(smoothstep(sign * ratio, 0.1, 0.9)) for sign in (1, -1))
        return cls(old, new, lighter, darker, float(smoothstep(np.linalg.norm(target - canvas.middle_colour()), 5, 25)))


def new_lightness(canvas: Canvas, lift: Lift, strands: Strands | None, exact: bool) -> np.ndarray:
    grey = luma(canvas.foreground).clip(0, 255)
    result = _along_curve(canvas, grey, lift) if lift.lighter < 1 else grey
    if lift.lighter:
        result = result + lift.lighter * (_lightened(canvas, grey, lift, strands) - result)
    if strands is not None:
        result *= _shading(canvas) ** max(lift.lighter, np.float32(0.55 * lift.repaint * (1 - lift.darker / 2)))
    percentile = 50 if exact else 50 + 20 * lift.lighter
    result *= np.float32(lift.new / max(np.percentile(canvas.samples(result), percentile), 1))
    if not exact and lift.lighter:
        # Black hair bleaches less far, and what a photo's blacks hide is mostly shadow.
        around = spread(grey[..., None], canvas.alpha**4, 0.02 * canvas.side)[..., 0]
        result *= 1 - np.float32(0.33) * lift.lighter * (1 - smoothstep(around, -12, 42))
    if strands is not None:
        result = _with_roots(canvas, result, lift)
        result += _lacking_texture(canvas, result, grey, lift, strands)
        result = _with_depth(canvas, result, grey, lift)
    result -= np.maximum(result - 215, 0) * (0.5 * lift.lighter)
    # Sunlight on hair is the light's own, and stays bright on all but the darkest colours.
    sunlit = smoothstep(grey, max(BURNT[0] - 20, lift.old + 40), max(255, lift.old + 90)) * canvas.alpha
    return result + sunlit * np.float32(0.55 * min(lift.new / 110, 1)) * np.maximum(grey - result, 0)


def _along_curve(canvas: Canvas, grey: np.ndarray, lift: Lift) -> np.ndarray:
    """Spread as the lightness of real hair is."""
    # Dye evens out grey temples, and fair hair glows broadly where dark hair only glints.
    broad = spread(grey[..., None], canvas.alpha, 0.035 * canvas.side)[..., 0]
    evening = np.maximum(0.55 * lift.darker, (broad > lift.old) * np.float32(0.5 * lift.repaint))
    grey = grey * ((lift.old + 10) / (broad + 10)) ** (evening * (1 - np.float32(0.7) * smoothstep(grey, *BURNT)))
    own, white = np.percentile(canvas.samples(grey), PERCENTILES), 2.55 * float(canvas.light.gains @ LUMA)
    usual, wanted = (
        white * np.array([np.interp(median / white, REAL_HAIR[:, MEDIAN], column) for column in REAL_HAIR.T])
        for median in (own[MEDIAN], lift.new)
    )
    # The further the colour goes, the less the photo's own contrast counts.
    before = usual + 0.6 * (lift.lighter + lift.darker) * (own - usual)
    after = np.concatenate([[0], np.minimum(np.diff(wanted), STEEPEST * np.diff(before)).cumsum()])
    after += lift.new - after[MEDIAN]
    ends = (max(after[0] - before[0] - 1, 0), min(after[-1] + 0.7 * (256 - before[-1]), 255))
    curve = np.interp(np.arange(256), [-1, *before, 256], [ends[0], *after, ends[1]]).astype(np.float32)
    curve = cv2.GaussianBlur(curve[None], (0, 0), 1 + own[MEDIAN] / 20, borderType=cv2.BORDER_REPLICATE)
    return cv2.remap(curve, grey, np.zeros_like(grey), cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


def _lightened(canvas: Canvas, grey: np.ndarray, lift: Lift, strands: Strands | None) -> np.ndarray:
    """A curve would be steep in the dark, and turn noise into scratches. So each size of texture is scaled apart."""
    side, alpha = canvas.side, canvas.alpha
    # At the edge, what lies behind lightens a pixel, and must not be taken for sheen. The skin does so from afar.
    solid = alpha**6 * (1 - canvas.near_skin(0.02)) ** 2
    inner, near = spread(grey[..., None], solid, 0.012 * side)[..., 0] + 4, softened(grey, 0.005 * side) + 4
    grey = grey * np.minimum(inner / np.maximum(near, grey * (1 - alpha**3)), 1) ** (1 - solid)
    logs = np.log(grey + 2 * CRUSHED)
    if strands is not None:
        logs += (combed(logs, strands.run, 0.016 * side) - logs) * (0.8 - 0.7 * smoothstep(near, 5, 45))
    locks, broad = softened(logs, STRANDS * side), spread(logs[..., None], alpha**2, LOCKS * side)[..., 0]
    result = np.zeros_like(logs)
    # Short hair casts few shadows on itself, so there a dark patch is only darker hair.
    volume = float(np.clip(alpha.sum() / side**2 / FULL_HEAD, 0.55, 1))
    bands = ((logs - locks, 1), (locks - broad, volume**0.5), (broad, volume))
    for (band, share), (wanted, least_gain, most_gain) in zip(bands, FAIR_CONTRAST, strict=True):
        samples, most = canvas.samples(band), np.float32(1.3 * wanted)
        band = (band - np.median(samples)) * np.float32(
            share * np.clip(wanted / (samples.std() + 1e-3), least_gain, most_gain)
        )
        # The glints of black hair are far brighter than any lock of fair hair is.
        result += np.minimum(band, 0) + most * np.log1p(np.maximum(band, 0) / most)
    result *= np.float32(np.clip((275 - lift.new) / 130, 0.4, 1.2))
    return np.float32(lift.new) * (np.exp(np.minimum(result, 0)) + np.maximum(result, 0))


def _shading(canvas: Canvas) -> np.ndarray:
    """What dark hair hides and fair hair shows: its roundness, the shade by the neck, and the lit side."""
    shape, side = canvas.grid(64)
    skin, hair, places = scaled_to(canvas.skin, shape), scaled_to(canvas.alpha, shape), canvas.places(shape)
    beside_neck = smoothstep(places.imag, -0.05, 0.25) * (1 - smoothstep(places.imag, 0.45, 0.8))
    hollow = beside_neck * np.exp(-np.square(np.square(places.real / 0.3)))
    roots = np.minimum(2 * softened(skin, 0.025 * side), 1)
    rim = 1 - softened(np.minimum(hair + skin, 1), 0.04 * side)
    grey = spread(luma(scaled_to(canvas.pixels, shape))[..., None], skin**4, 0.06 * side)[..., 0]
    lit = np.log((grey + 10) / (canvas.light.skin @ LUMA + 10)).clip(-1.2, 0.3)
    logs = 0.65 * lit - 0.85 * hollow - (0.36 + 0.25 * beside_neck) * roots - 0.5 * rim
    return scaled_to(np.exp(logs).astype(np.float32), canvas.alpha.shape)


def _with_roots(canvas: Canvas, lightness: np.ndarray, lift: Lift) -> np.ndarray:
    """Hair that is brighter than the skin right beside it looks like a wig."""
    if not lift.lighter:
        return lightness
    broad = spread(lightness[..., None], canvas.alpha, 0.012 * canvas.side)[..., 0] + 1
    most = np.maximum(np.float32(0.72) * luma(canvas.skin_colours), np.float32(0.4 * lift.new))
    return lightness * (1 + lift.lighter * canvas.near_skin(0.02) * (np.minimum(most / broad, 1) - 1))


def _with_depth(canvas: Canvas, lightness: np.ndarray, old: np.ndarray, lift: Lift) -> np.ndarray:
    """Lightened hair gets the dark gaps and shadows of real hair. Only the narrow ones may hide the new colour."""
    if not lift.lighter:
        return lightness
    low, middle = np.percentile(canvas.samples(lightness), (10, 55)).clip(1).astype(np.float32)
    wanted = np.interp(lift.new, (110, 220), (0.42, 0.72))
    power = 1 + lift.lighter * np.float32(np.clip(np.log(wanted) / np.log(low / (middle + 1)), 1, 2.2) - 1)
    ratio = np.maximum(lightness, 1) / middle
    lightness = lightness * np.minimum(ratio, 1 + (ratio - 1) / 4) ** (power - 1)
    broad = spread(lightness[..., None], canvas.alpha, 0.013 * canvas.side)[..., 0] + 1
    before = np.minimum(softened(old, 0.01 * canvas.side), lift.old)
    floor = lift.lighter * (before + np.float32(0.42 * (lift.new - lift.old)))
    return lightness * (1 + np.square(np.square(floor / broad))) ** np.float32(0.25)


def _lacking_texture(canvas: Canvas, lightness: np.ndarray, old: np.ndarray, lift: Lift, drawn: Strands) -> np.ndarray:
    """Where strands or locks have less contrast than real hair's, drawn ones make it up."""
    side = canvas.side
    smooth, broad = softened(lightness, STRANDS * side), softened(lightness, LOCKS * side)
    usual, added = np.minimum(0.13 * broad + 1.5, 9), np.zeros_like(lightness)
    blank = 0.35 + 0.35 * (1 - smoothstep(old, 2, CRUSHED))
    # Some strands catch the light.
    fine = drawn.fine + np.float32(0.15) * (np.square(drawn.fine) - 1) * lift.lighter
    for band, texture, wanted in ((lightness - smooth, fine, usual), (smooth - broad, drawn.locks, 0.8 * usual)):
        present = 1.25 * softened(np.abs(band), 0.012 * side)
        added += texture * np.maximum(np.sqrt(np.maximum(0.8 * wanted * wanted - present * present, 0)), blank * wanted)
    # Where the photo is burnt out, the light glints on some strands and not on those between them.
    burnt = smoothstep(softened(old, 0.003 * side), *BURNT) * np.float32(lift.repaint * (0.1 + 0.25 * lift.darker))
    glints = drawn.fine + np.float32(0.7) * drawn.locks
    return max(lift.lighter, np.float32(0.7 * lift.repaint)) * added + burnt * broad * glints
