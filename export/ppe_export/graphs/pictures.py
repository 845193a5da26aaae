"""Seeded pictures that stand in for photos, so that a build needs none."""

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFilter
from torch import Tensor
from torch.nn import functional as F

from ppe_export.graphs.spec import PROBE_SEED
from ppe_models.networks.generator import to_bytes

PROBES, CLOUDS, DARKNESS = 4, 1, 0.3
# The calibration pictures come to about so many tokens.
CALIBRATION_TOKENS, LEAST_PICTURES = 1600, 8
COLOURS, MOST_LEAVES, MOST_WORDS = 6, 2000, 60


def probe_pictures(size: int) -> Tensor:
    """Clouds with detail at every scale, as in photos; and dark things on white, which rounding moves most."""
    random = np.random.default_rng(PROBE_SEED)
    clouds = _clouds(random, (PROBES, 3), size, (2, 5, 16, 64), 0.5).tanh()
    dark = DARKNESS * clouds[:, 1:2].relu() - 1
    things = torch.lerp(dark, torch.ones_like(dark), (30 * (clouds[:, :1] - 0.2)).sigmoid()).expand_as(clouds)
    return to_bytes(torch.cat([clouds[:CLOUDS], things[CLOUDS:]])).contiguous()


def calibration_pictures(size: int, patches: int) -> Tensor:
    """Dead leaves: shapes and words of every size on top of each other. One in four is on white and has no grain."""
    random, pictures = np.random.default_rng(PROBE_SEED), []
    for number in range(max(CALIBRATION_TOKENS // patches, LEAST_PICTURES)):
        is_plain = number % 4 == 0
        grain = _clouds(random, (1, 1), size, (3, 12, 50, 150), 0.3)[0, 0, ..., None]
        strength = 0 if is_plain else random.uniform(0, 0.3)
        pictures.append(torch.from_numpy(np.array(_leaves(random, size, is_plain))) * (1 + strength * grain))
    return torch.stack(pictures).clamp(0, 255)


def _clouds(
    random: np.random.Generator, shape: tuple[int, int], size: int, cells: tuple[int, ...], fall: float
) -> Tensor:
    layers = (torch.from_numpy(random.standard_normal((*shape, n, n), np.float32)) / n**fall for n in cells)
    return torch.stack([F.interpolate(layer, size, mode="bicubic") for layer in layers]).sum(0)


def _leaves(random: np.random.Generator, size: int, on_white: bool) -> Image.Image:
    palette = random.uniform(0, 255, (COLOURS, 1)) + random.normal(0, random.uniform(5, 60), (COLOURS, 3))

    def colour() -> tuple[int, ...]:
        return tuple((random.choice(palette) + random.normal(0, 15, 3)).clip(0, 255).astype(int))

    canvas = Image.new("RGB", (2 * size, 2 * size), "white" if on_white else colour())
    draw = ImageDraw.Draw(canvas)
    for leaf in range(1, int(10 * (MOST_LEAVES / 10) ** random.random())):
        centre, radius = random.normal(size, size / 2, 2), 4 + size * leaf**-0.6 * random.uniform(0.2, 1)
        corners = random.normal(centre, radius, (4, 2)).ravel().tolist()
        match random.choice(["ellipse", "polygon", "line", "word"], p=[3 / 8, 3 / 8, 1 / 8, 1 / 8]):
            case "ellipse":
                radii = radius * random.uniform(0.4, 1, 2)
                draw.ellipse([*(centre - radii), *(centre + radii)], colour())
            case "polygon":
                draw.polygon(corners, colour())
            case "line":
                draw.line(corners, colour(), 2)
            case "word" if leaf < MOST_WORDS:
                draw.text(tuple(centre), f"Word {leaf}", colour(), font_size=int(8 + radius / 2))
    return canvas.filter(ImageFilter.GaussianBlur(random.uniform(0, 2))).resize((size, size))
