"""Anything that can be measured as an edit: a text, a direction's file, or a mapper's file, fused or not."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ppe_models.checkpoints.containers import open_container
from ppe_models.checkpoints.mappers import read_mapper
from ppe_sdk import Editor, Face, InputError
from ppe_sdk.bundle import arrayfile
from ppe_sdk.bundle.manifest import GeneratorInfo
from ppe_sdk.editing.direction import TrainedDirection
from ppe_sdk.editing.requests.reader import read_as_given


@dataclass(frozen=True)
class EditUnderTest:
    # The phrase whose rise is the effect, or with `sign` -1 its fall.
    command: str
    sign: int
    # What made the edit, and what it is called in a table.
    method: str
    label: str
    # A latent or an inverted photo, and a strength, to the edited picture.
    apply: Callable[[Any, float], np.ndarray]


def edit_from_text(editor: Editor, text: str, instant: bool = False, on_photos: bool = False) -> EditUnderTest:
    kinds = {step.kind for step in editor.plan(text, instant=instant, plain=not on_photos)}
    kind = kinds.pop() if len(kinds) == 1 else "mixed"
    clauses = read_as_given(text).clauses
    command, sign = (clauses[0].attribute, 1 if clauses[0].amount > 0 else -1) if len(clauses) == 1 else (text, 1)
    return EditUnderTest(
        command, sign, kind, text, lambda w, strength: editor.edit(w, text, strength, instant=instant).image
    )


def edit_from_file(editor: Editor, generator: GeneratorInfo, path: Path) -> EditUnderTest:
    with open_container(path, "an edit") as container:
        is_direction = container == "safetensors" and arrayfile.kind_of(path) == "direction"
    if is_direction:
        text = TrainedDirection.read(path, generator).text
        return EditUnderTest(text, 1, path.stem, path.stem, lambda w, strength: editor.edit(w, path, strength).image)
    mapper = read_mapper(path)
    mapper.check_fits(generator)
    network = mapper.network()

    def apply(latent: np.ndarray | Face, strength: float) -> np.ndarray:
        if isinstance(latent, Face):
            raise InputError(f"to measure {path} on photos, fuse it with `ppe build --mapper` and name its text")
        return editor.render(latent[None] + strength * network(torch.tensor(latent[None])).numpy())[0]

    return EditUnderTest(mapper.text, 1, path.stem, path.stem, apply)
