"""What no matte of a real photo is sure of, drawn so that it is known: loose strands, and small things in the hair."""

import math
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from ppe_training.translation.crops import Crops
from ppe_training.translation.fields import Dice, blurred, pixel_grid, smoothstep, spread

# So many locks start at the hair's edge, each of so many strands, drawn through so many points.
LOCKS, STRANDS, POINTS = 14, 6, 96
WISPY, TRINKETS = 0.45, 0.4
# Pearl, silver, gold, old gold, turquoise, coral, jet and a pale ear lobe.
JEWELS = (
    (240, 228, 215),
    (205, 205, 210),
    (225, 180, 95),
    (175, 135, 75),
    (70, 160, 165),
    (190, 60, 55),
    (25, 25, 30),
    (215, 150, 130),
)


def with_wisps(crops: Crops, dice: Dice) -> Crops:
    """The parser's chances stay as they were, since it misses such strands."""
    soft = blurred(crops.alpha, 4)
    down, across = torch.gradient(soft[:, 0], dim=(1, 2))
    edge = (soft * (1 - soft))[:, 0].square() * (soft[:, 0] > 0.5) + 1e-12
    starts = dice.rows(edge.flatten(1), LOCKS)
    outward = torch.atan2(-down.flatten(1).gather(1, starts), -across.flatten(1).gather(1, starts))[..., None, None]
    # A lock leaves the edge at a slant, and most hang down.
    turn = dice.uniform(0.3, 1.4, LOCKS) * torch.where(dice.chance(0.8, LOCKS) * outward.cos() >= 0, 1, -1)
    along = torch.linspace(0, 1, POINTS, device=dice.device)
    bend = dice.normal(0.9, LOCKS) + dice.normal(0.3, LOCKS, STRANDS)
    wave = dice.uniform(0, 0.5, LOCKS) * torch.sin(dice.uniform(2, 9, LOCKS) * along + dice.uniform(0, 6, LOCKS))
    angle = outward + turn + dice.normal(0.12, LOCKS, STRANDS) + bend * along + wave
    length = crops.side * dice.log_uniform(0.03, 0.15, LOCKS) * dice.normal(0.2, LOCKS, STRANDS).exp()
    x, y = (
        start[..., None, None] + dice.normal(2, LOCKS, STRANDS) + (way * length / POINTS).cumsum(3)
        for start, way in ((starts % dice.size, angle.cos()), (starts // dice.size, angle.sin()))
    )
    shown = dice.chance(0.6, LOCKS) * (dice.normal(1, LOCKS, STRANDS) + dice.normal(1, LOCKS) > 0)
    ink = shown * dice.uniform(0.25, 1, LOCKS) * (1 - along**2) * length / POINTS
    cover = 1 - torch.exp(-1.2 * blurred(_splatted(x, y, ink, dice.size), 0.5))
    cover = cover * dice.chance(WISPY) * (1 - crops.alpha**2) * (1 - crops.chances[:, 2:]) * crops.inside
    colour = spread(crops.picture, crops.alpha**6, 8) * (dice.normal(0.12) + 0.15 * dice.noise(30)).exp()
    picture = torch.lerp(crops.picture, colour.clamp(0, 1), cover)
    return replace(crops, picture=picture, alpha=crops.alpha + cover * (1 - crops.alpha))


def _splatted(x: Tensor, y: Tensor, ink: Tensor, size: int) -> Tensor:
    """Points in pixels, drawn at twice the size."""
    x, y = ((2 * axis + 3).clamp(0, 2 * size + 3).long().flatten(1) for axis in (x, y))
    wide = 2 * size + 4
    sheet = ink.new_zeros(len(ink), wide * wide).scatter_add_(1, y * wide + x, ink.flatten(1))
    return 4 * F.avg_pool2d(sheet.view(-1, 1, wide, wide)[..., 2:-2, 2:-2], 2)


def with_trinkets(made: Tensor, crops: Crops, dice: Dice) -> tuple[Tensor, Tensor, Tensor]:
    """The input, the truth and the matte, with an earring or the arm of a pair of glasses before the hair."""
    y = crops.places[:, 1:]
    at = dice.rows((crops.alpha * blurred(crops.skin, 8) * smoothstep(y, -0.1, 0.1) + 1e-9).flatten(1), 1)
    grid = pixel_grid(dice.size, dice.device)
    across, down = ((grid - grid.flatten(2)[0, :, at[:, 0]].T[..., None, None]) * dice.size / 2 / crops.side).chunk(
        2, 1
    )
    is_hoop, is_arm = dice.chance(0.25), dice.chance(0.2)
    radius = dice.uniform(0.008, 0.02) * (1 + is_hoop) * (1 - 0.7 * is_arm)
    across = across / (radius + 0.05 * is_arm)
    down = down / (radius * (1 + (1 - is_arm) * dice.chance(0.4) * dice.uniform(0, 1.8)))
    distance = torch.hypot(across, down)
    cover = blurred(((distance < 1) & (distance > 0.78 * is_hoop * (1 - is_arm))).float(), 0.8) * dice.chance(TRINKETS)
    shade = 0.45 + 0.65 * torch.exp(-across.square() - (down + 0.4).square()) + torch.exp(-math.tau * distance)
    colour = (dice.colour(JEWELS) * shade * (dice.uniform(0, 0.45) * dice.noise(dice.size // 3)).exp()).clamp(0, 1)
    return torch.lerp(made, colour, cover), torch.lerp(crops.picture, colour, cover), crops.alpha * (1 - cover)
