"""Drawing glasses on a face: rims, bridge, arms and pads, their shadows, and what the lenses do to the light."""

import torch
from torch import Tensor

from ppe_training.restorer.crops import Crops
from ppe_training.restorer.fields import Dice, blurred, channels, grown, luma, shifted, smoothstep, spread

PLASTICS = (
    *[(14, 13, 15)] * 5,
    (35, 28, 26),
    (60, 32, 20),
    (95, 55, 28),
    (70, 20, 28),
    (165, 30, 38),
    (30, 40, 85),
    (75, 40, 90),
    (70, 70, 75),
    (215, 205, 195),
    (200, 150, 120),
)
METALS = ((190, 160, 105), (150, 115, 70), (175, 175, 178), (115, 112, 110), (70, 62, 58), (95, 65, 45), (30, 28, 28))
# What lenses reflect: the green, blue and violet of their coatings, and white.
GLARES = ((150, 255, 190), (150, 190, 255), (200, 170, 255), (255, 255, 255), (255, 255, 255))
METAL, RIMLESS, HALF_RIM, READING = 0.45, 0.3, 0.2, 0.06


def glasses_zone(crops: Crops) -> Tensor:
    x, y = crops.places.chunk(2, 1)
    return (1 - smoothstep(x.abs(), 0.32, 0.37)) * smoothstep(y, -0.16, -0.12) * (1 - smoothstep(y, 0.12, 0.16))


def with_borrowed_glasses(crops: Crops, donor: Crops, dice: Dice) -> Tensor:
    """Somebody else's frame, with whatever lies close beside it. The donor's eyes must lie on these."""
    frame = blurred(donor.glasses, 0.8)
    near = grown(frame, 1.6) * (1 - grown(donor.eyes, 1) * (1 - frame))
    picture = _shadowed(crops, frame, 0 * frame, dice)
    theirs, own = (spread(one, (1 - near) ** 4, 3) + 0.04 for one in (donor.picture, picture))
    gain = (own / theirs).clamp(0.4, 2) ** (1 - 0.6 * frame)
    borrowed = donor.picture * gain * (frame * (dice.normal(0.2) + dice.normal(0.08, 3))).exp()
    return torch.lerp(picture, borrowed.clamp(0, 1), near)


def with_drawn_glasses(crops: Crops, dice: Dice) -> Tensor:
    eye_x, eye_y = crops.landmarks[:, :2].chunk(2, 1)
    x, y = crops.places.chunk(2, 1)
    x, y = x - dice.normal(0.008), y - eye_y + dice.normal(0.018) * x
    out, is_metal, pixel = x.abs(), dice.chance(METAL), 1 / crops.side
    gap, height = dice.uniform(0.018, 0.038), dice.uniform(0.045, 0.078) + dice.chance(0.3) * dice.uniform(0, 0.035)
    width = dice.uniform(0.085, 0.114) * eye_x / 0.122 * (1 + dice.normal(0.04) * x.sign())
    middle = height * (dice.uniform(0.0, 0.38) + dice.chance(READING) * dice.uniform(0.2, 0.6))
    across = (out - gap - width) / width
    down = (y - middle) / height + dice.uniform(-0.12, 0.2) * across
    distance = _from_outline(across, down, dice) * pixel
    lens = 1 - smoothstep(distance, -pixel, pixel)

    thickness = torch.lerp(dice.uniform(0.006, 0.017), dice.uniform(0.0022, 0.007), is_metal)
    is_bare = torch.maximum(is_metal * dice.chance(RIMLESS), dice.chance(HALF_RIM) * smoothstep(down, -0.4, -0.2))
    rim_width = thickness * (1 + dice.uniform(0, 0.55) * smoothstep(-down, -0.3, 0.8))
    rim_width = rim_width * (1 + dice.uniform(0, 1) * smoothstep(across - down, 1, 1.7))
    rim_width = torch.lerp(rim_width, dice.uniform(0.002, 0.0045), is_bare)
    rim_place = distance / rim_width
    rim = (1 - lens) * (1 - smoothstep(distance - rim_width, -pixel / 2, pixel / 2))

    def bar(away: Tensor, half: Tensor) -> Tensor:
        return (1 - smoothstep(away.abs() - half, -pixel / 2, pixel / 2)) * (1 - lens)

    arch = y - middle + height * dice.uniform(0.2, 0.75) - dice.uniform(0, 10) * x * x
    bridge = bar(arch, thickness * dice.uniform(0.45, 0.9) + 0.0008) * (out < gap + 0.025)
    brow_bar = bar(y - middle + 0.95 * height, 0.5 * thickness) * (out < gap + 0.7 * width) * dice.chance(0.1)
    hinge, edge = gap + 2 * width, torch.where(x < 0, crops.landmarks[:, 6:7], crops.landmarks[:, 7:])
    slope = dice.normal(0.3) + dice.normal(0.2) * x.sign()
    arm_place = y - middle + height * dice.uniform(0.25, 0.8) - slope * (out - hinge - 0.01).clamp_min(0)
    arms = bar(arm_place, thickness * dice.uniform(0.5, 1.1) + dice.uniform(0, 0.003))
    end = torch.maximum(edge.clamp_max(0.29) + dice.uniform(-0.02, 0.03), hinge + 0.015)
    arms = arms * (out > hinge - 0.025) * (1 - smoothstep(out, end - 0.004, end + dice.uniform(0, 0.015)))
    fittings = torch.stack([bridge, brow_bar, arms]).amax(0)
    frame = torch.maximum(
        rim * (1 - is_bare * dice.uniform(0.3, 0.85) * (1 + 0.4 * dice.noise(14)).clamp(0, 1.15)), fittings
    )

    picture = _shadowed(crops, frame, lens, dice)
    bent = x.sign() * (out - eye_x - 0.045).clamp_min(0) * dice.uniform(-0.15, 0.6) * dice.chance(0.6) * crops.side
    picture = torch.lerp(picture, _through_lens(shifted(picture, torch.cat([bent, 0 * bent], 1)), distance, dice), lens)
    light = luma(blurred(crops.picture, 12)).amax((2, 3), keepdim=True) * 1.25
    pads = torch.hypot((out - gap - dice.uniform(0, 0.008)) / 0.006, (y - middle - dice.uniform(0, 0.02)) / 0.016)
    pads = (1 - smoothstep(pads, 0.7, 1.2)) * is_metal * dice.uniform(0, 0.7)
    picture = torch.lerp(picture, (picture * (0.9 + 0.35 * dice.noise(dice.size // 4)) + 0.1).clamp(0, 1), pads)

    place = torch.where(rim > fittings, rim_place, 0.5 + torch.where(arms > bridge, arm_place, arch) / thickness / 1.5)
    colour = _material(place.clamp(0, 1), is_metal, is_bare * (1 - fittings), dice) * light.clamp(0.3, 1.1)
    layer = torch.cat([colour.clamp(0, 1) * frame, frame], 1) * (1 - dice.chance(0.12) * dice.uniform(0, 0.6))
    layer = torch.lerp(blurred(layer, 0.5), blurred(layer, 1.1), dice.uniform(0, 1))
    behind_hair = 1 - crops.alpha * dice.chance(0.6) * smoothstep(out, 0.18, 0.24)
    return torch.lerp(crops.picture, picture * (1 - layer[:, 3:]) + layer[:, :3], behind_hair)


def _from_outline(across: Tensor, down: Tensor, dice: Dice) -> Tensor:
    """In pixels, and below 0 inside. A lens is a superellipse that narrows towards its foot."""
    across = across / (1 - (dice.uniform(0, 0.2) + dice.normal(0.05) * across.sign()) * down.clamp(-1.5, 1.5))
    power = torch.lerp(dice.uniform(2.1, 5.5), dice.uniform(2, 4), smoothstep(down, -0.3, 0.3))
    radius = (across.abs() ** power + down.abs() ** power) ** (1 / power)
    steepness = torch.hypot(*torch.gradient(radius, dim=(2, 3)))
    return torch.where((radius - 1).abs() < 0.6, (radius - 1) / (steepness + 1e-4), 100 * (radius - 1))


def _shadowed(crops: Crops, frame: Tensor, lens: Tensor, dice: Dice) -> Tensor:
    """By two lights. A lens also throws a bright or dark band, and a frame darkens the skin that it rests on."""
    shade = dice.uniform(0, 0.25) * blurred(frame, 2.5)
    for strength in (0.75, 0.3):
        offset = torch.cat([dice.normal(0.011), -dice.uniform(0.002, 0.035)], 1) * crops.side
        cast = shifted(torch.cat([frame, lens], 1), offset * (1 + 0.3 * dice.noise(7, channels=2)))
        cast = torch.lerp(blurred(cast, 1.5), blurred(cast, 4.5), dice.uniform(0, 1))
        band = cast[:, 1:] * (1 - cast[:, 1:]) * dice.normal(0.25)
        shade = shade + (dice.uniform(-0.1, strength).clamp_min(0) * cast[:, :1] + band) * (1 + 0.35 * dice.noise(6))
    on_face = grown(crops.skin, 3)
    return (crops.picture * (1 - shade.clamp(-0.2, 0.7) * on_face) ** channels((0.85, 1.1, 1.2), shade)).clamp(0, 1)


def _through_lens(picture: Tensor, distance: Tensor, dice: Dice) -> Tensor:
    tint = dice.uniform(-0.02, 0.09) + dice.normal(0.012, 3) + dice.chance(0.08) * dice.uniform(0, 0.25)
    picture = torch.lerp(
        picture * (1 - tint), picture.mean((2, 3), keepdim=True), dice.uniform(-0.05, 0.14).clamp_min(0)
    )
    # A thick lens shows its own edge as rings.
    rings = (1 - smoothstep(-distance, 0.002, dice.uniform(0.003, 0.012))) * dice.normal(0.12) * (1 + dice.noise(8))
    picture = picture * (1 + rings * (1 + 0.5 * torch.sin(distance * 1500)))
    level = dice.uniform(0.6, 2.2)
    glare = smoothstep(dice.noise(16, 11), level, level + dice.log_uniform(0.1, 1.5)) * dice.uniform(0.05, 0.5)
    glints = smoothstep(dice.noise(60), 2.7, 3.1) * dice.chance(0.4) * dice.uniform(0.3, 1)
    return torch.lerp(picture, dice.colour(GLARES), (glare * dice.chance(0.45) + glints).clamp(0, 1)).clamp(0, 1)


def _material(place: Tensor, is_metal: Tensor, is_glass: Tensor, dice: Dice) -> Tensor:
    """`place` goes from 0 to 1 across a rim or a bar."""
    colour = (
        torch.lerp(dice.colour(PLASTICS), dice.colour(METALS), is_metal)
        * (dice.normal(0.2) + dice.normal(0.05, 3)).exp()
    )
    tortoise = dice.chance(0.3) * (1 - is_metal) * smoothstep(dice.noise(50), 0.2, 1.2) * dice.uniform(0.2, 0.9)
    colour = torch.lerp(colour, channels((0.62, 0.36, 0.13), place), tortoise)
    colour = torch.lerp(colour, dice.uniform(0.3, 1) * channels((1, 0.88, 0.8), place), is_glass)
    colour = colour * ((0.15 + 0.4 * is_metal) * (dice.noise(20) + dice.normal(1.2) * (2 * place - 1))).exp()
    line = torch.exp(-((place - dice.uniform(0.1, 0.9) - 0.15 * dice.noise(9)) / 0.22).square())
    shine = line * smoothstep(dice.noise(24), -0.2, 1.6) * dice.uniform(0, 0.9)
    return colour.clamp(0, 1) + shine * (1 - colour.clamp(0, 1))
