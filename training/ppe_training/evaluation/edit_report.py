"""`evaluate_edits`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from ppe_models.latent_files import read_latents
from ppe_sdk import Editor, Face
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.editing.plan import Step
from ppe_sdk.errors import InputError
from ppe_sdk.files import PathLike, local_path, optional_path
from ppe_sdk.images.writing import check_picture_path, save_picture, unclaimed_name
from ppe_sdk.jobs.listing import list_pictures, only_items
from ppe_training.attribute_vocabulary import choose_vocabulary
from ppe_training.edits.recipe import MAPPER
from ppe_training.edits.trainer import EditTrainer
from ppe_training.evaluation.edit_metrics import PAPER_COMMANDS, Evaluator, Measures, Result
from ppe_training.evaluation.edits_under_test import edit_from_file, edit_from_text
from ppe_training.evaluation.entanglement_study import plot_study
from ppe_training.evaluation.face_embedder import open_face_embedder
from ppe_training.frozen_models import FrozenModels


@dataclass(frozen=True)
class EditReport:
    # One for each text, and then for each file.
    results: list[Result]
    sheet: Path


def evaluate_edits(
    texts: Sequence[str] = (),
    files: Sequence[PathLike] = (),
    *,
    instant: bool = False,
    faces: int = 64,
    seed: int = 0,
    latents: PathLike | None = None,
    photos: PathLike | None = None,
    sheet: PathLike | None = None,
    sweep: PathLike | None = None,
    study: PathLike | None = None,
    study_steps: int | None = None,
    face_embedder: PathLike | None = None,
    face_detector: PathLike | None = None,
    attributes: PathLike | None = None,
    image_set: PathLike | None = None,
    bundle: PathLike | None = None,
    backend: str = "auto",
    precision: str = "auto",
    device: str = "auto",
    on_start: Callable[[tuple[Step, ...]], None] = lambda steps: None,
    on_measured: Callable[[EditReport], None] = lambda report: None,
) -> EditReport:
    """Measures edits, given as texts or as files of directions or mappers: by default the paper's eleven.

    They are made on generated faces, or else on `latents` or `photos`. `sheet`, `sweep` and `study` are pictures to
    write. The last two are slow, and `on_measured` is called before them. `on_start` gets the texts' steps.
    """
    commands = list(dict.fromkeys(texts or ([] if files else PAPER_COMMANDS)))
    if study and len(commands) != 1:
        raise InputError("--study needs exactly one text")
    sheet_path = local_path(sheet or unclaimed_name(Path("edits.jpg")))
    for path in filter(None, [sheet_path, sweep, study]):
        check_picture_path(local_path(path))
    opened = Bundle(bundle)
    recogniser = open_face_embedder(optional_path(face_embedder), optional_path(face_detector))
    with Editor(bundle, backend, precision) as editor:
        on_start(tuple(step for text in commands for step in editor.plan(text, instant=instant, plain=not photos)))
        edits = [edit_from_text(editor, text, instant, photos is not None) for text in commands]
        edits += [edit_from_file(editor, opened.generator, local_path(path)) for path in files]
        subjects: np.ndarray | list[Face]
        if photos:
            subjects = [editor.invert(item.path) for item in islice(only_items(list_pictures([photos])), faces)]
        elif latents:
            subjects = read_latents(local_path(latents), opened.generator.latent_shape)[:faces]
        else:
            subjects = editor.sample(faces, seed)
        vocabulary = choose_vocabulary(opened, attributes, image_set)
        evaluator = Evaluator(editor, opened.manifest.clip, subjects, vocabulary, recogniser)
        report = EditReport([evaluator.measure(edit) for edit in edits], sheet_path)
        save_picture(evaluator.sheet(report.results), sheet_path)
        on_measured(report)
        if sweep:
            save_picture(evaluator.sweep(edits), sweep)
        if study:

            def measure(mapper: Path) -> Measures:
                return evaluator.measure(edit_from_file(editor, opened.generator, mapper)).measures

            trainer = EditTrainer(opened, FrozenModels(opened, device), vocabulary)
            save_picture(plot_study(trainer, commands[0], MAPPER.changed(steps=study_steps), measure), study)
    return report
