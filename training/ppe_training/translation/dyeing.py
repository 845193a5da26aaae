"""What the dyer learns from. Its truth is always real hair: a crude dye, or its own, makes the input."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ppe_sdk.editing.parsing.parts import Part
from ppe_sdk.errors import InputError
from ppe_training.translation.crops import Crops, PortraitStack, hair_lightness, relit
from ppe_training.translation.fields import Dice, blurred, channels, grown, luma, mean_of, shifted, smoothstep, spread
from ppe_training.translation.fit import Attempt, FreeAttempt, Translate
from ppe_training.translation.hair_props import with_trinkets, with_wisps

LEAST_HAIR, MUCH_HAIR = 0.025, 0.2
# Portraits are drawn so that each of these ranges of the hair's lightness comes about as often.
LIGHTNESS_STEPS = (0.14, 0.24, 0.36, 0.48, 0.6)
# How often real hair is given another hue, a vivid one among those, and how often the input is the dyer's own work.
TINTED, VIVID, OWN_INPUT = 0.5, 0.25, 0.4
# All of the hair should go this share of the way to its new colour, and its fine detail correlate so well with the old.
LEAST_REACH, LEAST_DETAIL = 0.46, 0.84
COLOUR_WEIGHT, REACH_WEIGHT, DETAIL_WEIGHT, SPILL_WEIGHT = 0.5, 3.0, 0.06, 3.0


class Dyeing:
    def __init__(self, stack: PortraitStack, batch: int, size: int, device: torch.device) -> None:
        self._stack, self._shape = stack, (batch, size, device)
        areas = np.array([one.area(Part.HAIR) for one in stack.portraits])
        if not (weights := (areas > LEAST_HAIR) * np.sqrt(np.minimum(areas, 2 * MUCH_HAIR))).any():
            raise InputError("none of the portraits shows hair")
        weights *= np.array([min(one.frame.side / 400, 1) for one in stack.portraits])
        ranges = np.digitize([hair_lightness(one) for one in stack.portraits], LIGHTNESS_STEPS)
        self._weights = stack.values(weights / (np.bincount(ranges, weights)[ranges] + 1e-9) ** 0.7)
        random = np.random.default_rng(0)
        spots = [one.frame.places(one.labels.shape)[one.labels == Part.HAIR] for one in stack.portraits]
        self._spots = stack.values([random.choice(own if len(own) else [0j], 32) for own in spots], np.complex64)

    def __call__(self, step: int, translate: Translate, with_free: bool) -> Attempt:
        dice = Dice(step, *self._shape)
        crops = self.real(dice)
        core, chances = _core(crops), _misplaced(crops.chances, dice)
        colour = hair_colour(crops.picture, core)
        # Half of the time, the darkest hair is given the fairest colour.
        order = luma(colour).flatten().argsort()
        other = colour[order.flip(0)][order.argsort()] if step % 2 else colour.roll(1, 0)
        free, _ = translate(crops.picture, chances, torch.stack([colour, other], 1)[..., 0, 0])

        made = torch.lerp(crudely_dyed(crops, colour, other, dice), free.detach(), dice.chance(OWN_INPUT))
        made = _photographed(made, crops.alpha, dice)
        made, truth, true_gate = with_trinkets(made, crops, dice)
        result, logit = translate(made, chances, torch.stack([hair_colour(made, core), colour], 1)[..., 0, 0])
        zones = torch.cat([grown(crops.alpha, 7) * crops.inside, blurred(crops.chances[:, :2], 3)], 1)
        unpaired = FreeAttempt(free, _free_loss(crops, core, free, colour, other), zones) if with_free else None
        return Attempt(result, logit, truth, true_gate, zones, free=unpaired)

    def real(self, dice: Dice) -> Crops:
        rows = dice.rows(self._weights)
        spot = self._spots[rows, dice.rows(torch.ones_like(self._spots[0].real))]
        crops = self._stack.around(rows, 0.75 * torch.view_as_real(spot)[..., None, None], dice, 0.2)
        crops = with_wisps(replace(crops, picture=relit(crops.picture, dice)), dice)
        core = _core(crops)
        old = hair_colour(crops.picture, core)
        own = _foreground(crops.picture, crops.alpha)
        change = crops.alpha * (_in_hue(own, old, _any_hue(old, dice), dice) - own)
        return replace(crops, picture=(crops.picture + dice.chance(TINTED) * change).clamp(0, 1))


def _core(crops: Crops) -> Tensor:
    return (crops.alpha * crops.chances[:, :1]) ** 4 + 1e-6


def hair_colour(picture: Tensor, core: Tensor) -> Tensor:
    """A mean that lies near the median."""
    return mean_of((picture.clamp_min(0) + 1e-3).sqrt(), core).square()


def _foreground(picture: Tensor, alpha: Tensor) -> Tensor:
    own, behind = spread(picture, alpha**6, 4), spread(picture, (1 - alpha) ** 6, 4)
    return (own + alpha * (picture - torch.lerp(behind, own, alpha))).clamp(0, 1)


def _any_hue(old: Tensor, dice: Dice) -> Tensor:
    """A colour as light as the old one: from grey through blond and brown to copper, or any at all."""
    grey = luma(old)
    red = dice.uniform(0, 1) * (1.05 - 0.85 * smoothstep(grey, 0.25, 0.72)) * (1 - 0.85 * dice.chance(0.25))
    blue = -torch.minimum(
        red * (0.7 + dice.uniform(0, 1) * (0.5 + 1.1 * smoothstep(grey, 0.3, 0.6))), dice.uniform(0.45, 0.8)
    )
    vivid = dice.normal(0.75, 3).clamp(-1, 1) * (1.25 - grey)
    colour = torch.lerp(torch.cat([red, 0 * red, blue], 1), vivid, dice.chance(VIVID)).exp()
    colour = colour * grey / luma(colour)
    return colour / (colour.amax(1, keepdim=True) / 0.88).clamp_min(1)


def _in_hue(hair: Tensor, old: Tensor, new: Tensor, dice: Dice) -> Tensor:
    """Pigment absorbs, so a colour is richest in the shade and fades in the sheen. The hair's own tints partly stay."""
    grey, middle = luma(hair) + 0.01, luma(old) + 0.01
    depth = (1 - 1.15 * (grey - middle).clamp_min(0) / (1.05 - middle)).clamp_min(0.05)
    depth = depth * (1 + dice.uniform(0, 0.35) * (1 - grey / middle).clamp_min(0))
    was, wanted = (((colour + 0.01) / (luma(colour) + 0.01)).log() for colour in (old, new))
    tints = ((hair + 0.05) / (grey + 0.04)).log() - depth * ((old + 0.05) / (middle + 0.04)).log()
    coloured = (depth * wanted + tints * dice.uniform(0.35, 0.9) * torch.exp(-(wanted - was).abs().mean(1, True))).exp()
    return (coloured * (grey - 0.01) / luma(coloured)).clamp(0, 1)


def crudely_dyed(crops: Crops, old: Tensor, new: Tensor, dice: Dice) -> Tensor:
    """Dark hair has more contrast for its lightness than fair hair, and uneven greys, roots and glints."""
    own = _foreground(crops.picture, crops.alpha)
    grey, before, after = luma(own) + 0.02, luma(old) + 0.02, luma(new) + 0.02
    logs = (grey / before).log()
    broad = spread(logs, crops.alpha**2, 9)
    power = (before / after) ** (dice.uniform(0.3, 0.75) + 0.1 * (after > before))
    logs = power * (broad * dice.uniform(0.5, 1.15) + (logs - broad) * dice.uniform(0.75, 1.35))
    logs = logs + dice.uniform(0, 0.4) * dice.noise(5) * (1 - after) + dice.uniform(0, 0.15) * dice.noise(14)
    levels = logs.clamp(-4, 2.5).exp()
    levels = after * levels / hair_colour(levels, _core(crops))
    levels = (levels - 0.02 - 0.6 * (levels - 0.8).clamp_min(0)).clamp(0, 1)
    # The tints of dark hair are mostly noise.
    own = torch.lerp(old * grey / before, own, (before / after).clamp_max(1).square())
    dyed = _in_hue(own * levels / grey, old * after / before, new, dice)
    # Dye does not dim what the hair's surface reflects.
    lit = broad + 0.1 * dice.noise(6) + dice.uniform(0.5, 2) * ((grey / before).log() - broad)
    sheen = smoothstep(lit, -0.05, 0.55) * (before - after).clamp_min(0) * dice.uniform(0.03, 0.5)
    dyed = dyed + sheen * (dice.normal(0.04, 3) + dice.uniform(0, 1) * channels((-0.08, 0, 0.12), sheen)).exp()
    return crops.picture + crops.alpha ** dice.uniform(0.65, 1.15) * (dyed - own)


def _photographed(picture: Tensor, alpha: Tensor, dice: Dice) -> Tensor:
    """A camera and a JPEG file lose the detail of the darks, and leave noise there."""
    smooth = blurred(picture, 1.3)
    lost = alpha * dice.uniform(-0.4, 1).clamp_min(0) * (1 - smoothstep(luma(smooth), 0.03, 0.22))
    noise = dice.uniform(0, 0.006) * dice.noise() + dice.uniform(0, 0.006) * dice.noise(dice.size // 8, channels=3)
    return ((torch.lerp(picture, smooth, lost) + alpha * noise).clamp(0, 1) * 255).round() / 255


def _misplaced(chances: Tensor, dice: Dice) -> Tensor:
    """On a person whom it has not learned, the parser's edges are further off, and it doubts more."""
    moved = shifted(chances, dice.uniform(-1, 3.5).clamp_min(0) * dice.noise(10, channels=2))
    moved = torch.lerp(moved, blurred(moved, 4), dice.uniform(-0.5, 1).clamp_min(0))
    hair = (moved[:, :1].logit(0.004) + dice.uniform(0, 1.3) * dice.noise(12)).sigmoid()
    hair = hair * smoothstep(moved[:, :1], 0, 0.02)
    return torch.cat([hair, torch.minimum(moved[:, 1:], 1 - hair)], 1)


def _free_loss(crops: Crops, core: Tensor, result: Tensor, old: Tensor, new: Tensor) -> Tensor:
    """The hair takes the colour, all over, and keeps its strands. Nothing else changes."""
    change, way = result - crops.picture, new - old
    length = way.norm(dim=1, keepdim=True)
    sure = smoothstep(blurred(torch.minimum(grown(crops.alpha, 1), crops.chances[:, :1]), 3), 0.8, 0.98)
    # What is as light or as dark as the new colour already need not move.
    left = ((new - blurred(crops.picture, 3.5)) * way).sum(1, keepdim=True) / (length + 1e-3)
    gone = (blurred(change, 3.5) * way).sum(1, keepdim=True) / (length + 1e-3)
    short = F.relu(torch.minimum(LEAST_REACH * length, left + 0.25 * length) - gone)

    before, after = (luma(picture) - blurred(luma(picture), 3.5) for picture in (crops.picture, result))
    energy = mean_of(before.square(), sure) * mean_of(after.square(), sure)
    lost = F.relu(LEAST_DETAIL - mean_of(before * after, sure) / (energy + 1e-12).sqrt())

    hair = torch.maximum(crops.alpha, smoothstep(crops.chances[:, :1], 0.2, 0.6))
    away = 1 - 0.75 * grown(hair, 5) - 0.25 * grown(hair, 1.5) + crops.eyes + crops.brows * (1 - hair)
    return (
        COLOUR_WEIGHT * F.l1_loss(hair_colour(result, core), new)
        + REACH_WEIGHT * (short * sure).mean()
        + DETAIL_WEIGHT * lost.mean()
        + SPILL_WEIGHT * ((change.abs() * away).mean() + (result - result.clamp(0, 1)).abs().mean())
    )
