"""Fitting an atlas: a survey, then gradients batch by batch, each batch saved so that a killed fit goes on."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from ppe_sdk.bundle import Bundle
from ppe_sdk.predict import phrases_of
from ppe_training.atlas.gradients import batch_gradients
from ppe_training.atlas.survey import survey
from ppe_training.resuming import SavedRun
from ppe_training.rig import Rig
from ppe_training.vocabulary import default_hierarchy

BATCH = 4
STACKED = ("identity", "backdrop")


@dataclass(frozen=True)
class Settings:
    faces: int = 48
    components: int = 112
    images: int = 512


def _gather(
    rig: Rig, run: SavedRun, settings: Settings, phrases: np.ndarray, image_set: np.ndarray | None
) -> dict[str, Tensor]:
    done, state = run.load(rig.device)
    if not state:
        state = survey(rig, phrases, image_set, settings.faces, settings.components, settings.images)
        run.save(0, state)
    batches = state["styles"].split(BATCH)
    for number in tqdm(range(done, len(batches)), "fitting the atlas", len(batches), initial=done, disable=None):
        for name, values in batch_gradients(rig, batches[number], state["basis"], number).items():
            if name in state:
                values = torch.cat([state[name], values]) if name in STACKED else state[name] + values
            state[name] = values
        run.save(number + 1, state)
    return state
