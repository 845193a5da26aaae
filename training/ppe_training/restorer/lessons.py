"""What the restorer learns from: faces that lack a thing and are given it, and faces that really have it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ppe_sdk.editing.parsing.parts import EYES, Part
from ppe_sdk.editing.restoring.tasks import Task
from ppe_sdk.errors import InputError
from ppe_training.restorer.beards import beard_zone, with_borrowed_beard, with_drawn_beard
from ppe_training.restorer.crops import Crops, PortraitStack, relit
from ppe_training.restorer.fields import Dice, blurred, channels, grown, smoothstep
from ppe_training.restorer.fit import Attempt, FreeAttempt, Restore
from ppe_training.restorer.glasses import glasses_zone, with_borrowed_glasses, with_drawn_glasses

# The tasks take turns. Their number shares no factor with the judges' jitter.
TURNS = (Task.GLASSES, Task.BEARD, Task.GLASSES, Task.BEARD, Task.GLASSES)
# The areas under which a face has no glasses or beard, and over which it has.
GLASSES_AREAS, BEARD_AREAS = (1e-4, 2e-3), (2e-4, 8e-3)
# How often an input is the truth itself; and how often the thing is somebody else's, and not drawn.
UNCHANGED, BORROWED = 0.04, {Task.GLASSES: 0.35, Task.BEARD: 0.6}
BORROWERS = {Task.GLASSES: with_borrowed_glasses, Task.BEARD: with_borrowed_beard}
DRAWERS = {Task.GLASSES: with_drawn_glasses, Task.BEARD: with_drawn_beard}
# Crops stray so that they cover a lesson's reach on a face of this many pixels.
LARGE_SIDE, LEAST_STRAY = 500, 0.06
KEEP_WEIGHT = 3.0


@dataclass(frozen=True)
class _Lesson:
    # How often each portrait is drawn as one that is as it should be, and as one to be changed.
    finished: Tensor
    unfinished: Tensor
    # The middle of the crops, and how far to either side the thing reaches.
    centre: tuple[float, float]
    reach: tuple[float, float]
    zone: Callable[[Crops], Tensor]


class Lessons:
    def __init__(self, stack: PortraitStack, batch: int, size: int, device: torch.device) -> None:
        self._stack, self._shape, portraits = stack, (batch, size, device), stack.portraits
        glasses, beard, eyes = (
            np.array([one.area(*parts) for one in portraits]) for parts in ([Part.GLASSES], [Part.BEARD], EYES)
        )
        sides, manliness = np.array([(one.frame.side, one.manliness) for one in portraits]).T
        bare, shaven = glasses < GLASSES_AREAS[0], beard < BEARD_AREAS[0]

        def weights(which: np.ndarray, name: str) -> Tensor:
            if not which.any():
                raise InputError(f"none of the portraits is {name}")
            return stack.values(which * np.minimum(sides / 400, 1) ** 2)

        self._lessons = {
            Task.GLASSES: _Lesson(
                weights(bare, "without glasses"),
                weights((glasses > GLASSES_AREAS[1]) & (eyes > 0), "with glasses"),
                *((0, 0), (0.36, 0.2), glasses_zone),
            ),
            Task.BEARD: _Lesson(
                weights(shaven * np.where(manliness > 0, 1, 0.03), "shaven"),
                weights(beard > BEARD_AREAS[1], "bearded"),
                *((0, 0.3), (0.32, 0.28), beard_zone),
            ),
        }

    def __call__(self, step: int, restore: Restore, with_free: bool) -> Attempt:
        task, dice = TURNS[step % len(TURNS)], Dice(step, *self._shape)
        lesson = self._lessons[task]
        clean, made = self._pair(task, dice, step)
        result, logit = restore(made, clean.places, _condition(task, made))
        gate = grown(smoothstep((made - clean.picture).abs().amax(1, keepdim=True), 0.008, 0.04), 1.2)
        attempt = Attempt(result, logit, clean.picture, gate, lesson.zone(clean) * clean.inside, task)
        if not with_free:
            return attempt
        real = self._crops(lesson, lesson.unfinished, dice)
        free = restore(real.picture, real.places, _condition(task, made))[0]
        return replace(attempt, free=FreeAttempt(free, _free_loss(task, real, free), lesson.zone(real) * real.inside))

    def _pair(self, task: Task, dice: Dice, step: int) -> tuple[Crops, Tensor]:
        """Faces that are as they should be, and their pictures before that."""
        lesson = self._lessons[task]
        clean = self._crops(lesson, lesson.finished, dice)
        if np.random.default_rng(step).random() < BORROWED[task]:
            made = BORROWERS[task](clean, self._donors(lesson.unfinished, clean, dice), dice)
        else:
            made = DRAWERS[task](clean, dice)
        made = torch.lerp(made, clean.picture, dice.chance(UNCHANGED))
        grain = dice.chance(0.3) * dice.uniform(0, 0.012) * dice.noise()
        return replace(clean, picture=(clean.picture + grain).clamp(0, 1)), (made + grain).clamp(0, 1)

    def _crops(self, lesson: _Lesson, weights: Tensor, dice: Dice) -> Crops:
        stray = (channels(lesson.reach, weights) - dice.size / 2 / LARGE_SIDE).clamp_min(LEAST_STRAY)
        centre = channels(lesson.centre, weights) + stray * dice.uniform(-1, 1, 2)
        crops = self._stack.around(dice.rows(weights), centre, dice, 0.04)
        return replace(crops, picture=relit(crops.picture, dice))

    def _donors(self, weights: Tensor, crops: Crops, dice: Dice) -> Crops:
        """Other faces, bent so that their eyes and mouths lie on these."""
        rows, mirror = dice.rows(weights), 1 - 2 * dice.chance(0.5)
        own, theirs = crops.landmarks, self._stack.landmarks(rows, mirror)
        (x, y), (_, eye_y, mouth_x, mouth_y, half_width, half_height, _, _) = crops.places.chunk(2, 1), own.chunk(8, 1)
        _, eye_dy, mouth_dx, mouth_dy, wider, higher, _, _ = (theirs - own).chunk(8, 1)
        low, out = smoothstep(y, eye_y, mouth_y - half_height), (x - mouth_x) / half_width
        near = torch.exp(-(out / 2).square() - ((y - mouth_y) / 0.15).square())
        across = x + low * (mouth_dx + wider * out * near * 1.25)
        down = y + torch.lerp(eye_dy, mouth_dy + higher * ((y - mouth_y) / half_height).clamp(-1, 1), low)
        return self._stack.at(rows, torch.cat([across, down], 1), crops.side, mirror)


def _condition(task: Task, batch: Tensor) -> Tensor:
    return F.one_hot(torch.full((len(batch),), task, device=batch.device), len(Task)).float()


def _free_loss(task: Task, real: Crops, result: Tensor) -> Tensor:
    """It is the same person afterwards, with the same eyes and mouth, in the same place."""
    change = result - real.picture
    if task == Task.GLASSES:
        near = glasses_zone(real) * (1 - real.eyes) * (1 - 0.3 * real.brows)
        free = torch.maximum(0.8 * near, near * grown(real.glasses, 4))
    else:
        free = torch.maximum(0.8 * beard_zone(real) * grown(real.skin, 2), grown(real.beard, 4))
        free = free * (1 - smoothstep(blurred(real.mouth, 2), 0.6, 0.95))
    return KEEP_WEIGHT * (change.abs() * (1 - 0.97 * free)).mean()
