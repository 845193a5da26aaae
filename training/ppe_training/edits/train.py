"""`train_edits`: directions and mappers, from texts to measured files."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ppe_models.latent_files import read_latents
from ppe_sdk import Editor
from ppe_sdk.bundle.layout import ATLAS
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.clip.tokenizer import Tokenizer
from ppe_sdk.editing.instant.atlas import Atlas
from ppe_sdk.errors import InputError
from ppe_sdk.files import PathLike, check_writable, local_path, optional_path
from ppe_sdk.images.writing import save_picture, unclaimed_name
from ppe_sdk.installing import install_direction
from ppe_training.attribute_vocabulary import choose_vocabulary
from ppe_training.edits.recipe import DIRECTION, Recipe
from ppe_training.edits.trainer import EditTrainer, attribute_to_train
from ppe_training.evaluation.edit_metrics import Evaluator, Result
from ppe_training.evaluation.edits_under_test import edit_from_file
from ppe_training.evaluation.face_embedder import open_face_embedder
from ppe_training.frozen_models import FrozenModels

ENDING = ".safetensors"
LONGEST_STEM = 50


@dataclass(frozen=True)
class EditTrainingResult:
    text: str
    path: Path
    # Whether the bundle now uses it.
    installed: bool
    # If it was measured: its `measures`, its contact sheet, and the network that judged identity.
    result: Result | None = None
    sheet: Path | None = None
    identity_network: str | None = None


def train_edits(
    texts: str | Sequence[str],
    recipe: Recipe = DIRECTION,
    *,
    out: PathLike = ".",
    install: bool = True,
    faces: int = 10,
    latents: PathLike | None = None,
    attributes: PathLike | None = None,
    image_set: PathLike | None = None,
    identity: PathLike | None = None,
    face_embedder: PathLike | None = None,
    face_detector: PathLike | None = None,
    device: str = "auto",
    bundle: PathLike | None = None,
    on_trained: Callable[[EditTrainingResult], None] = lambda edit: None,
) -> list[EditTrainingResult]:
    """Trains an edit for each text into `out`, a folder or one .safetensors file, and measures it on unseen `faces`.

    `recipe` is DIRECTION or MAPPER, perhaps `.changed(steps=100)`. With `install`, the bundle gets a direction at
    once. A mapper has to be built into it.
    """
    opened = Bundle(bundle)
    generator, is_direction = opened.generator, recipe.kind == "direction"
    paths = output_paths(
        [texts] if isinstance(texts, str) else texts, "edit" if is_direction else "mapper", local_path(out)
    )
    tokenizer = Tokenizer.of(opened)
    for text, path in paths.items():
        tokenizer.encode(text)
        check_writable(path)
    if is_direction and ATLAS not in opened.manifest.files:
        raise Atlas.missing(opened)
    recogniser = open_face_embedder(optional_path(face_embedder), optional_path(face_detector))
    own_faces = read_latents(local_path(latents), generator.latent_shape) if latents else None
    vocabulary = choose_vocabulary(opened, attributes, image_set)
    models = FrozenModels(opened, device, optional_path(identity))
    trainer = EditTrainer(opened, models, vocabulary, own_faces)

    trained = []
    for text, path in paths.items():
        trainer.train(text, recipe, path)
        if installed := is_direction and install:
            install_direction(opened, path)
        trained.append(EditTrainingResult(text, path, installed))
        on_trained(trained[-1])
    if faces == 0:
        return trained
    identity_network = Path(face_embedder).name if face_embedder else models.identity.name
    with Editor(bundle) as editor:
        evaluator = Evaluator(editor, models.clip, editor.sample(faces), vocabulary, recogniser or models.recognise)
        for place, edit in enumerate(trained):
            result = evaluator.measure(edit_from_file(editor, generator, edit.path))
            save_picture(evaluator.sheet([result]), sheet := unclaimed_name(edit.path.with_suffix(".jpg")))
            trained[place] = replace(edit, result=result, sheet=sheet, identity_network=identity_network)
    return trained


def output_paths(texts: Sequence[str], kind: str, out: Path) -> dict[str, Path]:
    """By the attribute that each text names. Only its letters and digits reach a file's name."""
    paths = {}
    for attribute in map(attribute_to_train, texts):
        stem = "-".join(re.findall(r"\w+", attribute))[:LONGEST_STEM] or "untitled"
        paths[attribute] = out if out.suffix == ENDING else out / f"{stem}.{kind}{ENDING}"
    if len(set(paths.values())) < len(paths):
        raise InputError("two of the texts would be written to one file: give --out a folder, or train them apart")
    return paths
