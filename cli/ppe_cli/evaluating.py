"""`ppe evaluate`."""

from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from ppe_cli.options import (
    AttributesOption,
    BackendOption,
    BundleOption,
    DeviceOption,
    FaceDetectorOption,
    FaceEmbedderOption,
    ImageSetOption,
    InstantOption,
    LatentsOption,
    PrecisionOption,
)


def evaluate_edits(
    texts: Annotated[list[str] | None, Argument(metavar="[TEXT]...", help="Default: the paper's eleven.")] = None,
    files: Annotated[
        list[Path] | None, Option("--file", metavar="FILE", help="A direction or mapper, in the bundle or not.")
    ] = None,
    instant: InstantOption = False,
    faces: Annotated[int, Option(min=1, max=10_000)] = 64,
    seed: int = 0,
    latents: LatentsOption = None,
    photos: Annotated[
        str | None, Option(metavar="FOLDER|PATTERN", help="Measure on these portraits, and by skin tone too.")
    ] = None,
    sheet: Annotated[Path | None, Option("--sheet", "-o", metavar="FILE", help="Default: edits.jpg.")] = None,
    sweep: Annotated[Path | None, Option(metavar="FILE", help="Also draw each edit at strengths -1 to 2.")] = None,
    study: Annotated[
        Path | None, Option(metavar="FILE", help="Also train seven mappers for the one text, and plot λ_E and N.")
    ] = None,
    study_steps: Annotated[int | None, Option(min=1, help="For each of those mappers.")] = None,
    face_embedder: FaceEmbedderOption = None,
    face_detector: FaceDetectorOption = None,
    attributes: AttributesOption = None,
    image_set: ImageSetOption = None,
    bundle: BundleOption = None,
    backend: BackendOption = "auto",
    precision: PrecisionOption = "auto",
    device: DeviceOption = "auto",
) -> None:
    """Print the paper's Table 1 and the five measures for each edit, and write a contact sheet.

    Example: ppe evaluate edits "grey hair" "smiling" --faces 16 --sweep sweep.jpg
    """
    from ppe_sdk import Editor
    from ppe_sdk.bundle import Bundle
    from ppe_sdk.images.writing import check_picture_path, save_picture, unclaimed_name
    from ppe_sdk.jobs.listing import list_pictures, only_items
    from ppe_training.edits.recipe import MAPPER
    from ppe_training.edits.trainer import Trainer
    from ppe_training.evaluation import study as studies
    from ppe_training.evaluation import tables
    from ppe_training.evaluation.edits import PAPER_COMMANDS, Evaluator, Measures
    from ppe_training.evaluation.face_embedder import open_face_embedder
    from ppe_training.evaluation.subjects import file_subject, text_subject
    from ppe_training.latent_files import read_latents
    from ppe_training.rig import Rig
    from ppe_training.vocabulary import choose_vocabulary

    commands = list(dict.fromkeys(texts or ([] if files else PAPER_COMMANDS)))
    if study and len(commands) != 1:
        raise BadParameter("--study needs exactly one text.")
    sheet = sheet or unclaimed_name(Path("edits.jpg"))
    for path in filter(None, [sheet, sweep, study]):
        check_picture_path(path)
    opened, recogniser = Bundle(bundle), open_face_embedder(face_embedder, face_detector)
    with Editor(bundle, backend, precision) as editor:
        subjects = [text_subject(editor, text, instant) for text in commands]
        subjects += [file_subject(editor, opened.generator, path) for path in files or []]
        shown: Any = (
            read_latents(latents, opened.generator.latent_shape)[:faces] if latents else editor.sample(faces, seed)
        )
        if photos:
            shown = [editor.invert(found.path) for found in islice(only_items(list_pictures([photos])), faces)]
        vocabulary = choose_vocabulary(opened, attributes, image_set)
        evaluator = Evaluator(editor, opened.manifest.clip, shown, vocabulary, recogniser)
        results = [evaluator.measure(subject) for subject in subjects]
        print(f"{tables.entanglements(results)}\n\n{tables.summary(results)}")
        if photos:
            print(f"\n{tables.by_tone(results)}")
        save_picture(evaluator.sheet(results), sheet)
        print(f"contact sheet: {sheet}", flush=True)
        if sweep:
            save_picture(evaluator.sweep(subjects), sweep)
            print(f"strength sweep: {sweep}", flush=True)
        if study:

            def measure(mapper: Path) -> Measures:
                return evaluator.measure(file_subject(editor, opened.generator, mapper)).measures

            trainer = Trainer(opened, Rig(opened, device), vocabulary)
            save_picture(studies.study(trainer, commands[0], MAPPER.changed(steps=study_steps), measure), study)
            print(f"study of λ_E and N: {study}")
