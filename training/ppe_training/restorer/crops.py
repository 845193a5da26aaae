"""Portraits held on the device that trains, and batches of crops from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ppe_sdk.editing.parsing.parts import EYES, MOUTH, Part
from ppe_sdk.editing.parsing.views import PADDING
from ppe_training.restorer.fields import Dice, pixel_grid
from ppe_training.restorer.portraits import Portrait

MASKS = (EYES, (Part.BROWS,), MOUTH, (Part.BEARD,), (Part.GLASSES,))
# A crop shows a portrait at these scales, so that its detail stays real; and no face's frame is fewer pixels wide.
SCALES, LEAST_SIDE = (0.68, 1.08), 170
# Where the landmarks of `Crops` lie on most faces.
USUAL_LANDMARKS = (0.122, -0.026, 0.0, 0.235, 0.11, 0.04, 0.26, 0.26)


@dataclass(frozen=True)
class Crops:
    """All are float32. Pictures and masks [B,C,S,S] go from 0 to 1, and the rest are [B,C,1,1]."""

    picture: Tensor
    alpha: Tensor
    skin: Tensor
    eyes: Tensor
    brows: Tensor
    mouth: Tensor
    beard: Tensor
    glasses: Tensor
    # Where the photo reaches.
    inside: Tensor
    # Each pixel's x and y about the face, and how many pixels the face's frame is wide.
    places: Tensor
    side: Tensor
    # The eyes' distance from the middle and their height; the mouth's x, y, half width and half height; and how far
    # the skin reaches to the left and to the right.
    landmarks: Tensor


class PortraitStack:
    def __init__(self, portraits: Sequence[Portrait], device: torch.device) -> None:
        self.portraits, self._device = portraits, device
        self._size = max(max(one.labels.shape) for one in portraits)
        self._planes = torch.stack([self._planes_of(one) for one in portraits])
        self._frames = self.values([(one.frame.centre, one.frame.across) for one in portraits], np.complex64)
        self._landmarks = self.values([landmarks_of(one) for one in portraits])

    def values(self, rows: object, dtype: type = np.float32) -> Tensor:
        return torch.from_numpy(np.asarray(rows, dtype)).to(self._device)

    def around(self, rows: Tensor, centre: Tensor, dice: Dice, turn: float) -> Crops:
        """About the portraits' `centre` [B,2,1,1], turned by so many radians or so, and mirrored half of the time."""
        side = (self._frames[rows, 1].abs().view(-1, 1, 1, 1) * dice.log_uniform(*SCALES)).clamp_min(LEAST_SIDE)
        x, y = (pixel_grid(dice.size, self._device) * (dice.size / 2) / side).chunk(2, 1)
        angle, mirror = dice.normal(turn), 1 - 2 * dice.chance(0.5)
        centre = centre * torch.cat([mirror, mirror.abs()], 1)
        places = centre + torch.cat([x * angle.cos() - y * angle.sin(), x * angle.sin() + y * angle.cos()], 1)
        return self.at(rows, places, side, mirror)

    def at(self, rows: Tensor, places: Tensor, side: Tensor, mirror: Tensor) -> Crops:
        """`mirror` is 1 or -1."""
        centre, across = self._frames[rows, :, None, None].unbind(1)
        points = centre + across * torch.complex(mirror[:, 0] * places[:, 0], places[:, 1])
        planes, grid = self._windows(rows, torch.view_as_real(points))
        picture = F.grid_sample(planes[:, :3] / 255, grid, "bicubic", "border", False).clamp(0, 1)
        maps = F.grid_sample(planes[:, 3:] / 255, grid, "bilinear", "zeros", False)
        picture = torch.lerp(torch.full_like(picture, PADDING / 255), picture, maps[:, -1:])
        return Crops(picture, *maps.split(1, 1), places, side, self.landmarks(rows, mirror))  # type: ignore[call-arg]

    def _windows(self, rows: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        """Only as much of each portrait as holds these points, and the points as `grid_sample` takes them there."""
        least, most = points.amin((1, 2)).floor() - 2, points.amax((1, 2)) + 3
        size = min(int((most - least).max()) + 1, self._size)
        corners = least.clamp(0, self._size - size).long()
        places = zip(rows.tolist(), corners.tolist(), strict=True)
        planes = torch.stack([self._planes[row, :, y : y + size, x : x + size] for row, (x, y) in places])
        return planes, (2 * (points - corners[:, None, None]) + 1) / size - 1

    def landmarks(self, rows: Tensor, mirror: Tensor) -> Tensor:
        marks = self._landmarks[rows, :, None, None]
        mirrored = torch.cat([marks[:, :2], -marks[:, 2:3], marks[:, 3:6], marks[:, 6:].flip(1)], 1)
        return torch.where(mirror > 0, marks, mirrored)

    def _planes_of(self, portrait: Portrait) -> Tensor:
        labels = self.values(portrait.labels, np.uint8)
        masks = [torch.isin(labels, self.values(parts, np.uint8)) for parts in MASKS] + [labels >= 0]
        arrays = self.values(np.dstack([portrait.pixels, portrait.alpha, portrait.skin]), np.uint8)
        planes = torch.cat([arrays.permute(2, 0, 1), 255 * torch.stack(masks).byte()])
        more = (0, self._size - labels.shape[1], 0, self._size - len(labels))
        return torch.cat([F.pad(planes[:3].float(), more, "replicate").byte(), F.pad(planes[3:], more)])


def landmarks_of(portrait: Portrait) -> np.ndarray:
    places, labels = portrait.frame.places(portrait.labels.shape)[::2, ::2], portrait.labels[::2, ::2]
    found = np.array(USUAL_LANDMARKS)
    if len(eyes := places[np.isin(labels, EYES)]):
        found[:2] = np.abs(eyes.real).mean(), eyes.imag.mean()
    if len(mouth := places[np.isin(labels, MOUTH)]):
        (left, right), (top, bottom) = (np.percentile(axis, (0.5, 99.5)) for axis in (mouth.real, mouth.imag))
        found[2:6] = (left + right) / 2, (top + bottom) / 2, (right - left) / 2, (bottom - top) / 2
    if len(level := places.real[(labels == Part.SKIN) & (np.abs(places.imag + 0.05) < 0.02)]):
        found[6:] = np.clip([-level.min(), level.max()], 0.18, 0.36)
    return found


def relit(picture: Tensor, dice: Dice) -> Tensor:
    """With another exposure, white balance, contrast and vividness."""
    grey = picture.mean(1, keepdim=True)
    picture = torch.lerp(grey, picture, dice.uniform(0.75, 1.15) * (1 - dice.chance(0.02))).clamp_min(0)
    gains = (dice.normal(0.11) + dice.normal(0.025, 3) - 0.03 - dice.chance(0.08) * dice.uniform(0, 0.7)).exp()
    return (picture ** dice.normal(0.13).exp() * gains + dice.normal(0.008)).clamp(0, 1)
