"""`train_restorer`."""

from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file

from ppe_models import weights
from ppe_models.checkpoints.restorers import RestorerCheckpoint, encode_restorer
from ppe_models.device import choose_device
from ppe_models.networks.restorer import Restorer
from ppe_sdk.files import PathLike, check_writable, local_path, sha256, write_bytes
from ppe_training.restorer.critic import Discriminator, Features
from ppe_training.restorer.crops import PortraitStack
from ppe_training.restorer.fit import Attempt, Restore, fit_restorer
from ppe_training.restorer.lessons import Lessons
from ppe_training.restorer.portraits import read_portraits
from ppe_training.resuming import ResumeState


@dataclass(frozen=True)
class _Effort:
    batch: int
    crop: int
    has_adversary: bool
    # Of a new network, if not its usual ones.
    widths: tuple[int, ...] = ()


FULL, LIGHT = _Effort(16, 288, True), _Effort(3, 160, False, (32, 64, 96, 128, 160))


def train_restorer(
    portraits: PathLike,
    out: PathLike,
    *,
    steps: int = 10000,
    light: bool = False,
    start: PathLike | None = None,
    device: str = "auto",
) -> Path:
    """`portraits` is a file from `prepare_portraits`. `start` is a restorer's file to go on from, or "shipped".

    `light` takes small steps with no adversary, which a CPU can manage. `build_bundle(restorer=out)` deploys it.
    """
    check_writable(path := local_path(out))
    source, effort, where = local_path(portraits), LIGHT if light else FULL, choose_device(device)
    first = RestorerCheckpoint.named(start) if start else None
    torch.manual_seed(0)
    network = first.network.requires_grad_() if first else Restorer(*filter(None, [effort.widths]))
    stack, done = PortraitStack(read_portraits(source), where), first.steps if first else 0
    lessons = Lessons(stack, effort.batch, effort.crop, where)
    discriminator = Discriminator() if effort.has_adversary else None
    features = Features(load_file(weights.RESNET18.find()))
    run = ResumeState("restorer", steps, effort, sha256(source), first and first.digest)

    def unseen(step: int, restore: Restore, with_free: bool) -> Attempt:
        return lessons(done + step, restore, with_free)

    fit_restorer(network, unseen, discriminator, features, steps, run, where, first is not None)
    write_bytes(path, encode_restorer(network, {"portraits": len(stack.portraits), "steps": done + steps}))
    run.discard()
    return path
