"""Changing skin crudely: somebody else's wrinkles, and its own made fainter."""

import torch
from torch import Tensor

from ppe_training.translation.crops import Crops
from ppe_training.translation.fields import Dice, blurred, grown, luma, mean_of, smoothstep, spread

# The RMS of the log of borrowed wrinkles.
STRONGEST_LINES = 0.06


def skin_zone(crops: Crops) -> Tensor:
    features = crops.eyes + crops.brows + crops.mouth + crops.glasses
    return smoothstep(blurred(crops.skin, 1.5), 0.6, 0.95) * (1 - grown(features, 1.2))


def with_wrinkles(crops: Crops, donor: Crops, dice: Dice) -> Tensor:
    """The donor's crops must have their eyes and mouths where these have."""
    lines, where = _lines_of(donor, dice)
    where = where * skin_zone(crops)
    # In harsh light, much of that is the shading of the face itself.
    most = STRONGEST_LINES / (mean_of(lines.square(), where).mean(1, True).sqrt() + 1e-4)
    return (crops.picture * (lines * where * dice.uniform(0.7, 1.6) * most.clamp_max(1)).exp()).clamp(0, 1)


def with_fainter_lines(crops: Crops, dice: Dice) -> Tensor:
    lines, where = _lines_of(crops, dice)
    logs = dice.uniform(0, 0.025) * blurred(dice.noise(), 0.6) - lines * dice.uniform(0.2, 0.9)
    return (crops.picture * (logs * where).exp()).clamp(0, 1)


def _lines_of(crops: Crops, dice: Dice) -> tuple[Tensor, Tensor]:
    """The logs of the skin's detail, and where that is a matter of age."""
    skin = skin_zone(crops) * (1 - grown(crops.eyes, 2.5)) * crops.inside
    logs = (crops.picture + 0.03).log()
    lines = blurred(logs, 0.6) - torch.lerp(spread(logs, skin, 5), spread(logs, skin, 10), dice.uniform(0, 1))
    x, y = crops.places.chunk(2, 1)
    # Everybody has a nose, eyelids and a chin.
    nose = 1 - smoothstep(torch.hypot(x / 0.09, (y - 0.11) / 0.075), 0.9, 1.25)
    lids = torch.exp(-torch.hypot((x.abs() - 0.115) / 0.06, (y + 0.05) / 0.025).square().square())
    inner = smoothstep(blurred(crops.skin + crops.eyes + crops.brows + crops.mouth, 5), 0.8, 0.98)
    where = skin * inner * (1 - nose) * (1 - lids) * (1 - 0.6 * smoothstep(y, 0.34, 0.4))
    return torch.lerp(luma(lines), lines, 0.8).clamp(-0.6, 0.15), where
