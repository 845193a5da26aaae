"""`train_dyer` and `train_restorer`."""

from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file

from ppe_models import weights
from ppe_models.checkpoints.translators import TRANSLATORS, TranslatorCheckpoint, encode_translator
from ppe_models.device import choose_device
from ppe_sdk.editing.restoring.tasks import Task
from ppe_sdk.files import PathLike, check_writable, local_path, sha256, write_bytes
from ppe_training.resuming import ResumeState
from ppe_training.translation.critic import Discriminator, Features
from ppe_training.translation.crops import PortraitStack
from ppe_training.translation.dyeing import Dyeing
from ppe_training.translation.fit import Attempt, Translate, fit_translator
from ppe_training.translation.portraits import read_portraits
from ppe_training.translation.restoring import Restoring


@dataclass(frozen=True)
class _Effort:
    batch: int
    crop: int
    has_adversary: bool
    # Of a new network, if not its usual ones.
    widths: tuple[int, ...] = ()


FULL, LIGHT = _Effort(16, 288, True), _Effort(3, 160, False, (32, 64, 96, 128, 160))


def train_dyer(
    portraits: PathLike,
    out: PathLike,
    *,
    steps: int = 10000,
    light: bool = False,
    start: PathLike | None = None,
    device: str = "auto",
) -> Path:
    """`portraits` is a file from `prepare_portraits`. `start` is a dyer's file to go on from, or "shipped".

    `light` takes small steps with no adversary, which a CPU can manage. `build_bundle(dyer=out)` deploys the result.
    """
    return _train("dyer", local_path(portraits), local_path(out), steps, LIGHT if light else FULL, start, device)


def train_restorer(
    portraits: PathLike,
    out: PathLike,
    *,
    steps: int = 10000,
    light: bool = False,
    start: PathLike | None = None,
    device: str = "auto",
) -> Path:
    """As `train_dyer`."""
    return _train("restorer", local_path(portraits), local_path(out), steps, LIGHT if light else FULL, start, device)


def _train(
    kind: str, source: Path, out: Path, steps: int, effort: _Effort, start: PathLike | None, device: str
) -> Path:
    check_writable(out)
    where, first = choose_device(device), TranslatorCheckpoint.named(kind, start) if start else None
    torch.manual_seed(0)
    network = first.network.requires_grad_() if first else TRANSLATORS[kind](*filter(None, [effort.widths]))
    stack, done = PortraitStack(portraits := read_portraits(source), where), first.steps if first else 0
    attempt_at = (Dyeing if kind == "dyer" else Restoring)(stack, effort.batch, effort.crop, where)
    discriminator = Discriminator(*((2, 1) if kind == "dyer" else (0, len(Task)))) if effort.has_adversary else None
    features = Features(load_file(weights.RESNET18.find()))
    run = ResumeState(kind, steps, effort, sha256(source), first and first.digest)

    def unseen(step: int, translate: Translate, with_free: bool) -> Attempt:
        return attempt_at(done + step, translate, with_free)

    fit_translator(network, unseen, discriminator, features, steps, run, where, first is not None)
    write_bytes(out, encode_translator(kind, network, {"portraits": len(portraits), "steps": done + steps}))
    run.discard()
    return out
