"""Anything that can be measured as an edit: a text, a direction's file, or a mapper's file, fused or not."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ppe_sdk import Editor, Face, InputError, arrayfile
from ppe_sdk.direction import TrainedDirection
from ppe_sdk.manifest import GeneratorInfo
from ppe_sdk.wording import read_clauses
from ppe_training.checkpoints.containers import reading
from ppe_training.checkpoints.mappers import read_mapper


@dataclass(frozen=True)
class Subject:
    # The phrase whose rise is the effect, or with `sign` -1 its fall.
    command: str
    sign: int
    # What made the edit, and what it is called in a table.
    method: str
    label: str
    # A latent or an inverted photo, and a strength, to the edited picture.
    apply: Callable[[Any, float], np.ndarray]


def text_subject(editor: Editor, text: str, instant: bool = False) -> Subject:
    kind = editor.edit(editor.sample(1)[0], text, instant=instant).kind  # A bad text fails now, not minutes later.
    clauses = read_clauses(text)
    command, sign = (clauses[0].look, 1 if clauses[0].amount > 0 else -1) if len(clauses) == 1 else (text, 1)
    return Subject(command, sign, kind, text, lambda w, strength: editor.edit(w, text, strength, instant=instant).image)


def file_subject(editor: Editor, generator: GeneratorInfo, path: Path) -> Subject:
    with reading(path, "an edit") as container:
        is_direction = container == "safetensors" and arrayfile.kind_of(path) == "direction"
    if is_direction:
        text = TrainedDirection.read(path, generator).text
        return Subject(text, 1, path.stem, path.stem, lambda w, strength: editor.edit(w, path, strength).image)
    mapper = read_mapper(path)
    mapper.check_fits(generator)
    network = mapper.network()

    def apply(latent: np.ndarray | Face, strength: float) -> np.ndarray:
        if isinstance(latent, Face):
            raise InputError(f"to measure {path} on photos, fuse it with `ppe build --mapper` and name its text")
        return editor.render(latent[None] + strength * network(torch.tensor(latent[None])).numpy())[0]

    return Subject(mapper.text, 1, path.stem, path.stem, apply)
