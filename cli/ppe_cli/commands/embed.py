"""`ppe embed`, `ppe classify` and `ppe find-writing`."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from ppe_cli.options import (
    BackendOption,
    BundleOption,
    FilterOption,
    PicturesArgument,
    PrecisionOption,
    RayOption,
    RestartOption,
    ServerOption,
    WorkersOption,
    filter_choice,
)

TableOption = Annotated[Path | None, Option("--out", "-o", metavar="FILE", help="A .csv file. Default: print it.")]


def embed(
    out: Annotated[
        Path, Option("--out", "-o", metavar="FILE", help="A .npy file, with .ids.csv beside it, or .parquet.")
    ],
    pictures: Annotated[list[str] | None, Argument(metavar="[PICTURES]...", help="Files, folders or patterns.")] = None,
    texts: Annotated[
        Path | None, Option(metavar="FILE", help="Embed these instead: one a line, or a CSV's column named text.")
    ] = None,
    id_column: Annotated[str | None, Option(metavar="NAME", help="The column of --texts that holds your ids.")] = None,
    filter: FilterOption = "robust",
    restart: RestartOption = False,
    ray: RayOption = None,
    workers: WorkersOption = None,
    server: ServerOption = None,
    bundle: BundleOption = None,
    backend: BackendOption = "auto",
    precision: PrecisionOption = "auto",
) -> None:
    """Write a CLIP embedding for each picture or text. Run again, it skips what is finished.

    Example: ppe embed photos -o photos.npy
    """
    from ppe_cli.reporting import report, run_options
    from ppe_sdk import jobs

    if bool(pictures) == bool(texts) or (id_column is not None and not texts):
        raise BadParameter("give either pictures, or --texts and perhaps --id-column.")
    connection, options = jobs.Connection(bundle, backend, precision, server), run_options(restart, ray, workers)
    embed_all = (
        partial(jobs.embed_texts, texts, id_column=id_column) if texts else partial(jobs.embed_pictures, pictures or [])
    )
    report(embed_all(out=out, filter=filter_choice(filter), connection=connection, options=options))


def classify(
    pictures: PicturesArgument,
    label: Annotated[list[str] | None, Option("--label", "-l", help="Once for each label.")] = None,
    labels: Annotated[Path | None, Option(metavar="FILE", help="One a line, or a CSV's column named label.")] = None,
    template: Annotated[str, Option(help="The prompt, with {} where a label goes.")] = "a photo of a {}.",
    out: TableOption = None,
    filter: FilterOption = "robust",
    restart: RestartOption = False,
    ray: RayOption = None,
    workers: WorkersOption = None,
    server: ServerOption = None,
    bundle: BundleOption = None,
    backend: BackendOption = "auto",
    precision: PrecisionOption = "auto",
) -> None:
    """Give each picture the likeliest of some labels, whatever is written on it.

    Example: ppe classify photos -l apple -l iPod
    """
    from ppe_cli.reporting import report, run_options
    from ppe_sdk import jobs
    from ppe_sdk.files import check_apart
    from ppe_sdk.tables.reading import LABEL, read_entries

    names = [*(label or []), *(read_entries(labels, LABEL) if labels else ())]
    if len(names) < 2:
        raise BadParameter("give at least two labels: --label once for each, or a --labels file with one a line.")
    if labels and out:
        check_apart(labels, out)
    summary = jobs.classify_pictures(
        pictures,
        names,
        out or sys.stdout,
        template=template,
        filter=filter_choice(filter),
        connection=jobs.Connection(bundle, backend, precision, server),
        options=run_options(restart, ray, workers),
    )
    report(summary)


def find_writing(
    pictures: PicturesArgument,
    out: TableOption = None,
    filter: FilterOption = "robust",
    restart: RestartOption = False,
    ray: RayOption = None,
    workers: WorkersOption = None,
    server: ServerOption = None,
    bundle: BundleOption = None,
    backend: BackendOption = "auto",
    precision: PrecisionOption = "auto",
) -> None:
    """Say how much writing each picture holds, and where: stuck-on labels, notes, captions and overlays.

    Example: ppe find-writing products -o report.csv
    """
    from ppe_cli.reporting import report, run_options
    from ppe_sdk import jobs

    connection, options = jobs.Connection(bundle, backend, precision, server), run_options(restart, ray, workers)
    report(
        jobs.find_writing(
            pictures, out or sys.stdout, filter=filter_choice(filter), connection=connection, options=options
        )
    )
