"""The one optimisation loop: Adam on a cosine schedule, with a progress bar, that goes on after a kill."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from ppe_sdk.errors import ModelError
from ppe_training.resuming import ResumeState

WARM_UP = 0.05
SAVE_SECONDS = 20
MOMENTS = ("step", "exp_avg", "exp_avg_sq")


@dataclass(frozen=True)
class Schedule:
    steps: int
    rate: float
    betas: tuple[float, float] = (0.9, 0.99)
    decay: float = 0.0

    def rate_at(self, step: int) -> float:
        progress = (step + 1) / (self.steps + 1)
        return self.rate * min(progress / WARM_UP, (1 + math.cos(math.pi * progress)) / 2)


def optimise(
    title: str,
    groups: Sequence[dict[str, Any]],
    loss_at: Callable[[int], Tensor],
    schedule: Schedule,
    run: ResumeState,
    also_saved: Mapping[str, Tensor] | None = None,
) -> None:
    """A group's `lr_multiplier` multiplies its rate. `loss_at` must draw its batch from the step's number alone."""
    optimiser = torch.optim.AdamW(groups, betas=schedule.betas, weight_decay=schedule.decay, fused=True)
    state = _live_state(optimiser) | dict(also_saved or {})
    done, stored = run.load(torch.device("cpu"))
    for name, values in stored.items():
        state[name].data.copy_(values)
    saved = time.monotonic()
    for step in tqdm(range(done, schedule.steps), title, schedule.steps, initial=done, disable=None, leave=False):
        for group in optimiser.param_groups:
            group["lr"] = schedule.rate_at(step) * group.get("lr_multiplier", 1)
        loss = loss_at(step)
        if not loss.isfinite():
            raise ModelError(f"training {title!r} went out of range at step {step + 1}: lower its coefficients")
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if time.monotonic() - saved >= SAVE_SECONDS:
            run.save(step + 1, state)
            saved = time.monotonic()


def batch_indices(step: int, batch: int, count: int, seed: int) -> list[int]:
    """The rows of a step's batch, going round `count` rows in a new order each time."""
    laps = [divmod(place, count) for place in range(step * batch, (step + 1) * batch)]
    orders = {lap: np.random.default_rng([seed, lap]).permutation(count) for lap in {lap for lap, _ in laps}}
    return [int(orders[lap][place]) for lap, place in laps]


def _live_state(optimiser: torch.optim.Optimizer) -> dict[str, Tensor]:
    """The very tensors that the steps change. Adam's are made here, as it would make them at its first step."""
    state: dict[str, Tensor] = {}
    for i, parameter in enumerate(parameter for group in optimiser.param_groups for parameter in group["params"]):
        zeros = (parameter.new_zeros(()), torch.zeros_like(parameter), torch.zeros_like(parameter))
        optimiser.state[parameter] = moments = dict(zip(MOMENTS, zeros, strict=True))
        state |= {str(i): parameter} | {f"{i} {moment}": values for moment, values in moments.items()}
    return state
