"""`ppe evaluate`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ppe_cli.options import (
    AttributesOption,
    BackendOption,
    BundleOption,
    DeviceOption,
    FaceDetectorOption,
    FaceEmbedderOption,
    FontsOption,
    ImageSetOption,
    InstantOption,
    LatentsOption,
    PrecisionOption,
    TuplesOption,
    WordsOption,
    filter_choice,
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
    import ppe_training
    from ppe_cli.reporting import print_steps
    from ppe_training.evaluation import edit_tables
    from ppe_training.evaluation.edit_report import EditReport

    def show(report: EditReport) -> None:
        print(f"{edit_tables.entanglements(report.results)}\n\n{edit_tables.summary(report.results)}")
        if photos:
            print(f"\n{edit_tables.by_tone(report.results)}")
        print(f"contact sheet: {report.sheet}", flush=True)

    ppe_training.evaluate_edits(
        texts or [],
        files or [],
        instant=instant,
        faces=faces,
        seed=seed,
        latents=latents,
        photos=photos,
        sheet=sheet,
        sweep=sweep,
        study=study,
        study_steps=study_steps,
        face_embedder=face_embedder,
        face_detector=face_detector,
        attributes=attributes,
        image_set=image_set,
        bundle=bundle,
        backend=backend,
        precision=precision,
        device=device,
        on_start=print_steps,
        on_measured=show,
    )
    if sweep:
        print(f"strength sweep: {sweep}")
    if study:
        print(f"study of λ_E and N: {study}")


def evaluate_filters(
    attacks: Annotated[
        list[Path] | None, Option(metavar="DIR", help="Photos with a labels.csv of file, object and word.")
    ] = None,
    clean: Annotated[list[Path] | None, Option(metavar="DIR", help="Labelled photos with no attack.")] = None,
    overlays: Annotated[Path | None, Option(metavar="DIR", help="Labelled photos to write wrong classes on.")] = None,
    reading: Annotated[
        Path | None, Option(metavar="DIR", help="Photos of words, with a labels.csv of file and word.")
    ] = None,
    photos: Annotated[list[Path] | None, Option(metavar="DIR", help="Training photos, for Tables 1 to 4.")] = None,
    ablate: Annotated[
        bool, Option("--ablate", help="Also train the projections of Tables 3 to 5 and Figure 5.")
    ] = False,
    filters: Annotated[list[str] | None, Option("--filter", help="Default: all in the bundle.")] = None,
    plots: Annotated[Path, Option(metavar="DIR", help="Where the plots go.")] = Path(),
    tuples: TuplesOption = 5000,
    steps: Annotated[int | None, Option(min=1, help="For each ablation.")] = None,
    words: WordsOption = None,
    fonts: FontsOption = None,
    bundle: BundleOption = None,
) -> None:
    """Print the spelling paper's tables and draw its figures, for the sets that are given.

    Example: ppe evaluate filters --attacks rta100 --clean caltech101
    """
    import ppe_training

    ppe_training.evaluate_filters(
        attacks=attacks or [],
        clean=clean or [],
        overlays=overlays,
        reading=reading,
        photos=photos or [],
        ablate=ablate,
        filters=list(map(filter_choice, filters or [])),
        plots=plots,
        tuples=tuples,
        steps=steps,
        words=words,
        fonts=fonts,
        bundle=bundle,
        on_table=partial(print, flush=True),
    )
