"""Putting a beard on a shaven face: somebody else's, or one that is drawn."""

import torch
from torch import Tensor

from ppe_training.restorer.crops import Crops
from ppe_training.restorer.fields import Dice, blurred, channels, grown, luma, mean_of, shifted, smoothstep, spread

COLOURS = ((18, 16, 16), (30, 24, 21), (52, 36, 26), (85, 55, 35), (125, 75, 42), (150, 120, 85), (120, 116, 112))


def beard_zone(crops: Crops) -> Tensor:
    x, y = crops.places.chunk(2, 1)
    return (
        (1 - smoothstep(x.abs(), 0.3, 0.35))
        * smoothstep(y + 0.6 * x.abs(), 0.1, 0.16)
        * (1 - smoothstep(y, 0.56, 0.62))
    )


def with_borrowed_beard(crops: Crops, donor: Crops, dice: Dice) -> Tensor:
    """The donor's crops must have their mouths where these have."""
    near = grown(donor.beard, 6) * donor.skin
    own_skin, their_skin = (mean_of(one.picture, one.skin * near + 1e-3 * one.skin) for one in (crops, donor))
    shade = (luma(spread(crops.picture, crops.skin**2, 8)) / (luma(own_skin) + 0.02)).clamp(0.3, 1.4)
    gain = ((own_skin + 0.03) / (their_skin + 0.03)).clamp(0.3, 2.5)
    core = smoothstep(blurred(donor.beard, 5), 0.5, 0.95)
    gain = torch.lerp(gain, luma(gain) ** dice.uniform(0, 1) * dice.log_uniform(0.4, 1.1), core * dice.uniform(0.3, 1))
    beard = (donor.picture * gain * shade ** dice.uniform(0.2, 0.7)).clamp(0, 1)
    # The edge takes in a little of the donor's skin, so that the hairs thin out as they really do.
    cover = torch.maximum(
        smoothstep(blurred(donor.beard, 1.2), 0.3, 0.8), grown(donor.beard, 4) * donor.skin * crops.skin
    )
    cover = cover * (1 - grown(donor.mouth, 0.8)) * _room(crops, dice) * donor.inside
    return torch.lerp(crops.picture, beard, cover * dice.uniform(0.75, 1.6).clamp_max(1))


def with_drawn_beard(crops: Crops, dice: Dice) -> Tensor:
    """From stubble to a short full beard; or only a mustache, or a goatee."""
    mouth_x, mouth_y, half_width, half_height = crops.landmarks[:, 2:6].chunk(4, 1)
    wobble = 0.006 * dice.noise(9, channels=2)
    x, y = (crops.places + wobble).chunk(2, 1)
    x, y, soft = x - mouth_x, y - mouth_y, dice.uniform(0.008, 0.035)
    out = x.abs()
    lip = -half_height + dice.uniform(0, 0.012) * (out / half_width).square()
    mustache = smoothstep(y - lip + dice.uniform(0.035, 0.052) - 0.02 * (out / half_width).square(), 0, 0.014)
    mustache = mustache * (1 - smoothstep(out - half_width, 0, 0.035)) * (1 - smoothstep(y - lip, 0.025, 0.05))
    chin = half_height + dice.uniform(0.12, 0.24)
    goatee = 1 - smoothstep(
        torch.hypot(x / (half_width + 0.03), (y - 0.4 * chin) / (0.6 * chin + 0.02)), 1 - 8 * soft, 1.1
    )
    cheeks = smoothstep(y + dice.uniform(-0.02, 0.03) + dice.uniform(0.3, 1.1) * (out - half_width), -soft, soft)
    jaw = torch.hypot(crops.places[:, :1] / dice.uniform(0.25, 0.3), (y + 0.18) / (chin + 0.18))
    cheeks = torch.maximum(cheeks, smoothstep(y, 0, 0.03)) * (1 - smoothstep(jaw, 1 - 4 * soft, 1.05))
    bare = torch.exp(-torch.hypot((out - 0.055) / 0.035, (y - half_height - 0.02) / 0.028).square()) * dice.uniform(
        0, 1
    )
    shape = torch.stack([mustache * dice.chance(0.93), goatee * dice.chance(0.85), cheeks * dice.chance(0.65)]).amax(0)
    density = shape * (1 - bare) * dice.uniform(0.3, 1.15) * (1 + 0.15 * dice.noise(10))

    hairs = _hairs(crops, dice)
    cover = torch.sigmoid(dice.uniform(0.8, 2.4) * (hairs[:, :1] + 4.5 * density - 2.6)) * smoothstep(density, 0, 0.2)
    cover = cover * _room(crops, dice)
    light = luma(spread(crops.picture, crops.skin**2, 4))
    shade = (light / (mean_of(light, crops.skin) + 0.02)).clamp(0.2, 1.5)
    greying = dice.chance(0.5) * dice.uniform(0.3, 4.5) + 0.5 * dice.noise(7) * dice.chance(0.5)
    grey = smoothstep(hairs[:, 1:2] + greying * (1.2 - 2 * out), 2, 3.2)
    colour = torch.lerp(dice.colour(COLOURS), dice.uniform(0.55, 0.88) * channels((1, 0.96, 0.92), x), grey)
    colour = colour * shade * (0.28 * hairs[:, 2:] * (1 - 0.5 * grey)).exp() * dice.uniform(0.7, 1.15)
    # Roots darken the skin and turn it grey.
    roots = blurred(cover, 4) * dice.uniform(0.05, 0.45)
    skin = crops.picture * (1 - roots * channels((1.15, 1, 0.85), x) * (1 - grown(crops.mouth, 1)))
    layer = blurred(torch.cat([colour.clamp(0, 1) * cover, cover], 1), 0.5)
    return skin * (1 - layer[:, 3:]) + layer[:, :3]


def _hairs(crops: Crops, dice: Dice) -> Tensor:
    """Three fields of noise, drawn out downwards and away from the middle."""
    short, long = dice.noise(channels=3), dice.noise(dice.size // 5, dice.size, 3)
    length = dice.uniform(-0.3, 1.3).clamp(0, 1)
    hairs = (short * (1 - length) + long * length) / torch.hypot(length, 1 - length)
    x, y = (crops.places - crops.landmarks[:, 2:4]).chunk(2, 1)
    lean = (
        dice.uniform(0.3, 1.4) * dice.noise(dice.size // 7) - dice.uniform(0, 0.2) * torch.tanh(6 * x) * y * crops.side
    )
    return shifted(hairs, torch.cat([lean, 0 * lean], 1))


def _room(crops: Crops, dice: Dice) -> Tensor:
    """The skin and a little beyond it. A mustache may hang over the upper lip."""
    lips = shifted(crops.mouth, torch.cat([0 * crops.side, -crops.side * dice.uniform(0, 0.014)], 1)) * crops.mouth
    reach = torch.lerp(grown(crops.skin, 1.5), grown(crops.skin, 6), dice.uniform(-0.3, 1).clamp_min(0))
    reach = smoothstep(torch.maximum(reach, grown(crops.mouth, 3)) + 0.15 * dice.noise(dice.size // 2), 0.4, 0.8)
    return reach * (1 - blurred(lips, 1.2)) * (1 - crops.alpha) * (1 - crops.glasses)
