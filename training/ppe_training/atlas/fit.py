"""Fitting an atlas: a survey, then gradients batch by batch, each batch saved so that a killed fit goes on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from ppe_sdk.editing.instant.atlas import Atlas
from ppe_sdk.editing.instant.hierarchy import Hierarchy, attributes_of, phrases_of
from ppe_sdk.files import write_bytes
from ppe_training.atlas.face_statistics import face_statistics
from ppe_training.atlas.gradients import GRID, batch_gradients
from ppe_training.frozen_models import FrozenModels
from ppe_training.resuming import ResumeState

BATCH = 4
STACKED = ("identity", "backdrop")
BACKDROP_MODES, IDENTITY_MODES = 16, 64
# The grid's rows and columns that hold them in an FFHQ-aligned picture.
EYES_AND_NOSE = np.s_[4:7, 3:7]


@dataclass(frozen=True)
class AtlasSettings:
    faces: int = 48
    components: int = 112
    images: int = 512


def fit_atlas(
    models: FrozenModels, settings: AtlasSettings, hierarchy: Hierarchy, image_set: np.ndarray | None, path: Path
) -> None:
    """With no `image_set`, the surveyed faces are it."""
    phrases = models.embed_texts(phrases_of(hierarchy))
    run = ResumeState(models.key, settings, hierarchy, image_set)
    bare = np.delete(phrases, np.s_[len(attributes_of(hierarchy)) : 2 * len(attributes_of(hierarchy))], 0)
    state = {name: values.cpu().numpy() for name, values in _gather(models, run, settings, bare, image_set).items()}
    write_bytes(path, _summarise(models, state, hierarchy, phrases).encode())
    run.discard()


def _gather(
    models: FrozenModels, run: ResumeState, settings: AtlasSettings, phrases: np.ndarray, image_set: np.ndarray | None
) -> dict[str, Tensor]:
    done, state = run.load(models.device)
    if not state:
        state = face_statistics(models, phrases, image_set, settings.faces, settings.components, settings.images)
        run.save(0, state)
    batches = state["styles"].split(BATCH)
    for number in tqdm(range(done, len(batches)), "fitting the atlas", len(batches), initial=done, disable=None):
        for name, values in batch_gradients(models, batches[number], state["basis"], number).items():
            if name in state:
                values = torch.cat([state[name], values]) if name in STACKED else state[name] + values
            state[name] = values
        run.save(number + 1, state)
    return state


def _summarise(models: FrozenModels, state: dict[str, np.ndarray], hierarchy: Hierarchy, phrases: np.ndarray) -> Atlas:
    covered, faces = slice(models.preview.channels), len(state["styles"])
    response = state["response"][:, covered] / faces
    footprints = (state["footprints"][:, covered] / state["visits"].clip(1)).reshape(GRID, GRID, -1)
    backdrop, identity = (state[name][:, covered] for name in ("backdrop", "identity"))
    return Atlas(
        models.info.label,
        models.clip.id,
        models.identity.name,
        hierarchy,
        phrases,
        state["images"],
        models.channel_std[covered].cpu().numpy(),
        state["basis"],
        response,
        style_covariance=state["association"][:, covered],
        scatter=state["scatter"],
        sample_count=int(state["crowd"]),
        pixels=_mean_one(footprints.sum((0, 1))),
        features=_mean_one(footprints[EYES_AND_NOSE].sum((0, 1))),
        backdrop=_mean_one(np.square(backdrop).sum(0)),
        identity=_mean_one(np.square(identity).sum(0)),
        response_variance=_mean_one((state["energy"][covered] / faces - np.square(response).sum(0)).clip(0)),
        backdrop_modes=_modes(backdrop, BACKDROP_MODES),
        identity_modes=_modes(identity, IDENTITY_MODES),
    )


def _mean_one(values: np.ndarray) -> np.ndarray:
    return values / max(values.mean(), 1e-30)


def _modes(gradients: np.ndarray, count: int) -> np.ndarray:
    """The leading rows of a square root of the probes' second moment, on the scale where its diagonal has mean 1."""
    _, strengths, directions = np.linalg.svd(gradients, full_matrices=False)
    scale = np.sqrt(gradients.shape[1]) / max(np.linalg.norm(strengths), 1e-30)
    return scale * strengths[:count, None] * directions[:count]
