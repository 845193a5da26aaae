"""The run of the hair, and strands drawn along it for where a photo's blacks or whites hold none."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from ppe_sdk.editing.colours.canvas import Canvas
from ppe_sdk.editing.photos.image_ops import luma, scaled_to, smoothstep, softened

# The reach over which the run is measured, and over which it is guessed where none shows.
NEAR, FAR, FAR_WEIGHT = 0.014, 0.05, 0.4
# Where the hair is blank it follows its own outline, as if that had this share of the usual texture's energy.
OUTLINE_WEIGHT = 0.3
# The width and length of a strand and of a lock.
STRAND, LOCK = (0.0016, 0.06), (0.012, 0.13)
# Cropped and coiled hair has no run: its gradients agree less than this.
COHERENCE_RANGE = (0.15, 0.42)
NOISE_SIZE = 256


@dataclass(frozen=True, eq=False)
class Strands:
    # [H,W,2]: unit steps along the hair. Their sign is of no matter, since each is taken both ways.
    run: np.ndarray
    # [H,W]: noise of unit variance, drawn out along the run. They are the same for the same picture.
    fine: np.ndarray
    locks: np.ndarray

    @classmethod
    def of(cls, canvas: Canvas) -> "Strands":
        run, coherence = _run_of(canvas)
        side, shape = canvas.side, coherence.shape
        fine, locks = (combed(_noise(shape, width * side), run, length * side) for width, length in (STRAND, LOCK))
        runs = np.float32(0.95) * smoothstep(coherence, *COHERENCE_RANGE)
        fine = runs * fine / fine[::3, ::3].std() + np.float32(0.75) * (1 - runs) * _noise(
            shape, 1.4 * STRAND[0] * side
        )
        return cls(run, fine, runs * locks / locks[::3, ::3].std())


def combed(field: np.ndarray, run: np.ndarray, length: float) -> np.ndarray:
    """Averaged along the run over about this many pixels, in passes of shrinking reach."""
    reach, flags = max(length / 4, 0.75), cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
    while reach >= 0.75:
        ahead, behind = (
            cv2.remap(field, run * np.float32(step), None, flags, None, cv2.BORDER_REFLECT) for step in (reach, -reach)
        )
        field, reach = (ahead + behind + field) * np.float32(1 / 3), reach / 2.5
    return field


def _run_of(canvas: Canvas) -> tuple[np.ndarray, np.ndarray]:
    """Across the gradients of the hair's lightness; and how far those agree, from 0 to 1."""
    (shape, side), full = canvas.grid(2 / NEAR), canvas.alpha.shape
    texture = _structure_tensor(
        softened(np.log(luma(canvas.pixels) + 25), 0.7), canvas.alpha**4 * (1 - canvas.near_skin(0.015)) ** 2, shape
    )
    outline = softened(
        _structure_tensor(softened(scaled_to(np.maximum(canvas.alpha, canvas.skin), shape), 0.03 * side), 1, shape),
        FAR * side,
    )
    far = softened(texture, FAR * side)
    usual = np.median(far[..., 2][scaled_to(canvas.alpha, shape) >= 0.5 * canvas.alpha.max()])
    tensor = softened(texture, NEAR * side) + FAR_WEIGHT * far
    # The outline may steer strands, but only the hair's own texture shows that it has any.
    agreement = np.hypot(far[..., 0], far[..., 1]) / (far[..., 2] + 0.1 * usual + 1e-12)
    tensor += OUTLINE_WEIGHT * usual * outline / (outline[..., 2:] + 1e-12)
    doubled = cv2.phase(scaled_to(tensor[..., 0], full), scaled_to(tensor[..., 1], full))
    x, y = cv2.polarToCart(np.ones_like(doubled), (doubled + np.float32(np.pi)) / 2)
    return cv2.merge([x, y]), scaled_to(agreement, full)


def _structure_tensor(field: np.ndarray, weights: np.ndarray | float, shape: list[int]) -> np.ndarray:
    """As the cosine and sine of the gradient's doubled angle, and its energy."""
    x, y = weights * cv2.Scharr(field, -1, 1, 0), weights * cv2.Scharr(field, -1, 0, 1)
    xx, yy, xy = (scaled_to(product, shape) for product in (x * x, y * y, x * y))
    return np.dstack([xx - yy, 2 * xy, xx + yy])


@cache
def _noise_tile() -> np.ndarray:
    return np.random.default_rng(0).standard_normal((NOISE_SIZE, NOISE_SIZE), np.float32)


def _noise(shape: tuple[int, ...], grain: float) -> np.ndarray:
    """`grain` is its size in pixels."""
    small = [max(int(length / max(grain, 1)), 1) for length in shape]
    tiled = np.tile(_noise_tile(), [length // NOISE_SIZE + 1 for length in small])
    return cv2.resize(tiled[: small[0], : small[1]], shape[::-1], interpolation=cv2.INTER_CUBIC)
