"""Fitting the restorer to made pairs, and to real photos that have no pair."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import parametrizations, parametrize

from ppe_models.device import fast_dtype, keep_freed_memory
from ppe_models.networks.restorer import Restorer
from ppe_training.optimisation import Schedule, optimise
from ppe_training.restorer.critic import Discriminator, Features, balanced, perceptual_distance, within
from ppe_training.resuming import ResumeState

RATE, FURTHER_RATE, DISCRIMINATOR_RATE = 7e-4, 4e-4, 3e-4
BETAS, ADVERSARIAL_BETAS = (0.9, 0.99), (0.7, 0.99)
PIXEL_WEIGHT, GATE_WEIGHT = 2.0, 0.08
# Few pixels need to change, so under L1 alone it is slow to begin. This blurs, and falls to its last weight.
SQUARED_WEIGHT, LAST_SQUARED_WEIGHT = 20.0, 3.0
# Beside an L1 loss of weight 1. In a first run, the adversary sets in between these shares of the steps.
PERCEPTUAL_STRENGTH, ADVERSARIAL_STRENGTH, ADVERSARY_RAMP = 2.0, 1.0, (0.06, 0.2)
# What is judged is cut by this many pixels, from a random corner, so that the judges' strides leave no grid.
JITTER = 16

# From a picture, its places and its task, to the new picture and the gate's logit.
Restore = Callable[[Tensor, Tensor, Tensor], tuple[Tensor, Tensor]]


@dataclass(frozen=True)
class FreeAttempt:
    """From real photos, for which no truth is known. The loss is for what it should have kept or reached."""

    result: Tensor
    loss: Tensor
    zones: Tensor


@dataclass(frozen=True)
class Attempt:
    """What the network made of a batch of pairs."""

    # The result, the gate's logit, and what each should be.
    result: Tensor
    logit: Tensor
    truth: Tensor
    true_gate: Tensor
    # Where the discriminator looks in the truth, and which of its verdicts counts.
    zones: Tensor
    task: int
    free: FreeAttempt | None = None


def fit_restorer(
    network: Restorer,
    attempt_at: Callable[[int, Restore, bool], Attempt],
    discriminator: Discriminator | None,
    features: Features,
    steps: int,
    run: ResumeState,
    device: torch.device,
    is_further: bool,
) -> None:
    keep_freed_memory()
    torch.backends.cudnn.benchmark = True
    dtype, everything = fast_dtype(device), nn.ModuleList([network, features, *filter(None, [discriminator])])
    # With no norm of activations, it is that of the weights which keeps a high rate stable.
    normed = [layer for layer in network.modules() if isinstance(layer, nn.Conv2d) and layer is not network.head]
    everything.to(device).to(memory_format=torch.channels_last)
    for layer in normed:
        parametrizations.weight_norm(layer)

    def lowered() -> torch.autocast:
        return torch.autocast(device.type, dtype, dtype != torch.float32)

    def restore(picture: Tensor, places: Tensor, task: Tensor) -> tuple[Tensor, Tensor]:
        with lowered():
            picture = picture.contiguous(memory_format=torch.channels_last)
            logit, change = network(picture, torch.randn_like(picture[:, :1]), places, task)
        return picture + logit.sigmoid() * change, logit

    def loss_at(step: int) -> Tensor:
        torch.manual_seed(step)
        first, last = ADVERSARY_RAMP
        share = min(max((step / steps - first * (not is_further)) / (last - first), 0), 1) if discriminator else 0
        with parametrize.cached():
            made = attempt_at(step, restore, share > 0)
        squared_weight = max(SQUARED_WEIGHT * (1 - max(2 * step / steps, share, is_further)), LAST_SQUARED_WEIGHT)
        loss = PIXEL_WEIGHT * F.l1_loss(made.result, made.truth) + squared_weight * F.mse_loss(made.result, made.truth)
        loss += GATE_WEIGHT * F.binary_cross_entropy_with_logits(made.logit, made.true_gate)
        with lowered():
            return loss + _judged(made, discriminator, features, share, step) if step >= unjudged else loss

    rate, unjudged = (FURTHER_RATE, 0) if is_further else (RATE, steps * (ADVERSARY_RAMP[0] if discriminator else 0.25))
    groups: list[dict] = [{"params": list(network.parameters())}]
    if discriminator:
        groups.append({"params": list(discriminator.parameters()), "lr_multiplier": DISCRIMINATOR_RATE / rate})
    schedule = Schedule(steps, rate, ADVERSARIAL_BETAS if discriminator else BETAS)
    optimise("restorer", groups, loss_at, schedule, run)
    for layer in normed:
        parametrize.remove_parametrizations(layer, "weight")


def _judged(made: Attempt, discriminator: Discriminator | None, features: Features, share: float, step: int) -> Tensor:
    """The perceptual loss, the adversarial one, and the discriminator's own."""
    top, left = step % JITTER, step // JITTER % JITTER

    def cut(*fields: Tensor) -> Tensor:
        return torch.cat([field[..., top : top - JITTER, left : left - JITTER] for field in fields])

    wanted = features(real := cut(made.truth))
    loss = perceptual_distance(features(balanced(cut(made.result), PERCEPTUAL_STRENGTH)), wanted)
    if discriminator is None or made.free is None:
        return loss
    fakes, zones = cut(made.result, made.free.result), cut(made.zones, made.free.zones)
    fakes, real_zones = balanced(fakes, 2 * share * ADVERSARIAL_STRENGTH), zones[: len(real)]
    loss = loss + share * made.free.loss
    seen = features(fakes)
    verdicts = discriminator.requires_grad_(False)(fakes, seen, made.task)
    loss = loss + within([F.softplus(-verdict) for verdict in verdicts], zones)

    pictures = torch.cat([real, fakes.detach()])
    seen = [torch.cat([one, other.detach()]) for one, other in zip(wanted, seen, strict=True)]
    verdicts = discriminator.requires_grad_(True)(pictures, seen, made.task)
    loss = loss + within([F.relu(1 - verdict[: len(real)]) for verdict in verdicts], real_zones)
    return loss + within([F.relu(1 + verdict[len(real) :]) for verdict in verdicts], zones)
