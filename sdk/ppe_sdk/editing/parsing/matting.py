"""From the parser's coarse chances to an alpha that follows the picture's own edges and strands.

Near a part's edge, a pixel is a mix of the part's colour and the colour behind it. Both are known from well inside
each side, so the pixel's place between them measures its alpha. That measure and the parser's chance are weighed by how
far each can be trusted there: where the two colours are alike, or the backdrop is busy, the parser decides.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ppe_sdk.editing.photos.image_ops import colour_distance, scaled_to, smoothstep, softened, spread

# The statistics are gathered on a grid on which the band of doubt is this many cells wide.
BAND_CELLS = 2.5
# The variance of the parser's chance at the very edge, and of a pixel's noise in levels.
DOUBT, NOISE = 0.6, 9.0
# Alphas this near to 0 or 1 are noise.
DEAD_ZONE = 0.08
# In bands: how far away the part's colour is taken from, in each round.
REACHES = (5, 1.5)
# Near the edge, a pixel within about this many levels of what lies behind is left alone: it already looks like that.
ALIKE = 11
PAIRS = np.triu_indices(3)


@dataclass(frozen=True, eq=False)
class Matte:
    # float32 [H,W], and [H,W,3]: the part's own colour, with what is behind it taken out.
    alpha: np.ndarray
    foreground: np.ndarray
    # [H,W]: how far the alpha rests on the picture, from 0 to 1.
    certainty: np.ndarray


def matte(
    pixels: np.ndarray, chance: np.ndarray, band: float, leeway: np.ndarray | None = None, most_doubt: float = DOUBT
) -> Matte:
    """`pixels` is float32 RGB. `band` is how many pixels the edge may lie from where the parser has it.

    `leeway`, of any size and from 0 to 1, marks other places where the parser may be wrong.
    """
    shape, cells = chance.shape, min(BAND_CELLS, band)
    grid = [max(round(length * cells / band), 1) for length in shape]
    coarse, samples = scaled_to(chance, grid), cv2.resize(pixels, grid[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    around = softened(coarse, cells)
    doubt = np.maximum(4 * around * (1 - around), 4 * coarse * (1 - coarse)).clip(0, 1) ** 1.5
    doubt = most_doubt * (doubt if leeway is None else np.maximum(doubt, scaled_to(leeway, grid)))
    moments = np.dstack([samples, samples[..., PAIRS[0]] * samples[..., PAIRS[1]]])
    inside = smoothstep(np.minimum(around, coarse), 0.6, 0.95) + 1e-3 * coarse**4
    outside = 1 - smoothstep(np.maximum(around, coarse), 0.03, 0.3)
    for reach in REACHES:
        front, back = spread(moments, inside, reach * cells), spread(moments, outside, REACHES[-1] * cells)
        line, trust = _alpha_line(front, back, coarse, doubt)
        # What has turned out to be on the other side no longer speaks for this one.
        found = _alpha(samples, coarse, line, trust)
        inside, outside = inside * (found**3 + 1e-3), outside * ((1 - found) ** 3 + 1e-3)
    trust = scaled_to(trust, shape)
    alpha = _alpha(pixels, chance, scaled_to(line, shape), trust)
    own, behind = (scaled_to(np.ascontiguousarray(side[..., :3]), shape) for side in (front, back))
    alike = np.exp(np.square(colour_distance(softened(pixels, 0.7), behind)) * np.float32(-1 / ALIKE**2))
    alpha *= 1 - alike * scaled_to(np.minimum(doubt * (1.5 / DOUBT), 1), shape)
    unexplained = pixels - cv2.blendLinear(own, behind, alpha, 1 - alpha)
    return Matte(alpha, own + cv2.merge([alpha] * 3) * unexplained, smoothstep(1 - trust, 0.5, 0.92))


def _alpha_line(
    front: np.ndarray, back: np.ndarray, chance: np.ndarray, doubt: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Alpha is line[:3] · pixel + line[3] + trust × chance. The line is Fisher's, between the two sides' colours."""
    near, far = (np.ascontiguousarray(side.transpose(2, 0, 1)) for side in (front, back))
    share = 0.15 + 0.7 * chance
    rr, rg, rb, gg, gb, bb = share * _covariance(near) + (1 - share) * _covariance(far)
    rr, gg, bb, difference = rr + NOISE, gg + NOISE, bb + NOISE, near[:3] - far[:3]
    # The covariance is inverted by Cholesky's steps, written out so that they run on all cells at once.
    g_r, b_r = rg / rr, rb / rr
    own_g = np.maximum(gg - g_r * rg, NOISE)
    b_g = (gb - b_r * rg) / own_g
    rest_g = difference[1] - g_r * difference[0]
    blue = (difference[2] - b_r * difference[0] - b_g * rest_g) / np.maximum(bb - b_r * rb - b_g * b_g * own_g, NOISE)
    green = rest_g / own_g - b_g * blue
    weights = doubt * np.stack([difference[0] / rr - g_r * green - b_r * blue, green, blue])
    trust = 1 / (1 + (weights * difference).sum(0))
    return cv2.merge([*(weights * trust), -(weights * far[:3]).sum(0) * trust]), trust


def _alpha(pixels: np.ndarray, chance: np.ndarray, line: np.ndarray, trust: np.ndarray) -> np.ndarray:
    alpha = cv2.transform(line * cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA), np.ones((1, 4), np.float32)) + trust * chance
    return ((alpha - DEAD_ZONE) / (1 - 2 * DEAD_ZONE)).clip(0, 1)


def _covariance(moments: np.ndarray) -> np.ndarray:
    return moments[3:] - moments[PAIRS[0]] * moments[PAIRS[1]]
