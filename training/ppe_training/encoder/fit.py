"""Regressing the known latents of generated faces from their pictures."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from ppe_models import weights
from ppe_models.checkpoints.encoders import encode_small_encoder
from ppe_models.checkpoints.generator_checkpoint import GeneratorCheckpoint
from ppe_models.device import choose_device, fast_dtype, keep_freed_memory
from ppe_models.networks.encoder import SIZE, SmallEncoder
from ppe_sdk.bundle.layout import GENERATOR
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.editing.photos.inversion import LatentSpace
from ppe_sdk.files import write_bytes
from ppe_training.encoder.augmentation import as_photographed
from ppe_training.encoder.latent_space import PROBES_A_FACE, draw_latents, fit_space
from ppe_training.optimisation import Schedule, batch_indices, optimise
from ppe_training.resuming import ResumeState

CHUNK = 256
HELD_OUT = 64
BATCH = 32
RATE, HEAD_LR_MULTIPLIER, DECAY = 1.5e-3, 0.3, 0.05
PROBES_A_DIMENSION = 4


@dataclass(frozen=True)
class EncoderSettings:
    faces: int
    steps: int
    dimensions: int


def fit_encoder(
    bundle: Bundle,
    render: Callable[[np.ndarray], np.ndarray],
    settings: EncoderSettings,
    path: Path,
    device: str = "auto",
) -> float:
    """Writes the encoder, and returns the share of unseen faces' weighted variance that it explains."""
    keep_freed_memory()
    where = choose_device(device)
    dtype, owner = fast_dtype(where), bundle.generator
    generator = GeneratorCheckpoint.read(bundle.file(GENERATOR)).network().to(where).lower_precision(dtype)
    generator.to(memory_format=torch.channels_last)
    runs = [ResumeState("encoder space", owner.id, settings.dimensions)]

    def survey() -> dict[str, np.ndarray]:
        probed = -(-PROBES_A_DIMENSION * settings.dimensions // PROBES_A_FACE)
        space, reading = fit_space(generator, settings.dimensions, probed)
        return asdict(space) | {"reading": reading.cpu().numpy()}

    surveyed = runs[0].cached(survey)
    space = LatentSpace(*(surveyed[field.name] for field in fields(LatentSpace)))

    def chunk(number: int, count: int) -> dict[str, np.ndarray]:
        latents = draw_latents(generator, count, 2 + number).cpu().numpy()
        faces = [cv2.resize(render(w[None])[0], (SIZE, SIZE), interpolation=cv2.INTER_AREA) for w in latents]
        return {
            "faces": np.stack(faces),
            "truth": np.tensordot(latents - space.average, surveyed["reading"], ((1, 2), (1, 2))),
        }

    counts = [min(HELD_OUT, settings.faces), *np.diff([*range(0, settings.faces, CHUNK), settings.faces]).tolist()]
    chunks = []
    for number, count in enumerate(tqdm(counts, "rendering faces", leave=False, disable=None)):
        runs.append(ResumeState("encoder faces", owner.id, settings.dimensions, number, count))
        chunks.append(runs[-1].cached(lambda: chunk(number, count)))  # noqa: B023

    torch.manual_seed(0)
    network = SmallEncoder(len(space.basis), str(weights.RESNET18.find())).to(where)
    network.to(memory_format=torch.channels_last)
    # Between the latent's own error and the picture's.
    importance = torch.from_numpy(space.gains**0.5 / (space.gains**0.5).sum()).to(where)

    def error(faces: list[np.ndarray], truth: np.ndarray) -> Tensor:
        pixels = torch.from_numpy(np.stack(faces)).to(where).permute(0, 3, 1, 2) / 127.5 - 1
        with torch.autocast(where.type, dtype, dtype != torch.float32):
            found = network(pixels)
        return (found - torch.from_numpy(truth).to(where)).square().mean(0) @ importance

    def loss_at(step: int) -> Tensor:
        random = np.random.default_rng(step)
        rows = [(chunks[1 + row // CHUNK], row % CHUNK) for row in batch_indices(step, BATCH, settings.faces, 0)]
        faces = [as_photographed(part["faces"][row], random) for part, row in rows]
        return error(faces, np.stack([part["truth"][row] for part, row in rows]))

    groups: list[dict] = [
        {"params": [*network.trunk.parameters(), *network.narrow.parameters()]},
        {"params": list(network.head.parameters()), "lr_multiplier": HEAD_LR_MULTIPLIER},
    ]
    runs.append(ResumeState("encoder", owner.id, settings))
    optimise(
        "encoder", groups, loss_at, Schedule(settings.steps, RATE, decay=DECAY), runs[-1], dict(network.named_buffers())
    )
    network.eval().requires_grad_(False)
    explained = 1 - float(error(list(chunks[0]["faces"]), chunks[0]["truth"]))
    write_bytes(path, encode_small_encoder(network, space, owner, asdict(settings) | {"explained": explained}))
    for run in runs:
        run.discard()
    return explained
