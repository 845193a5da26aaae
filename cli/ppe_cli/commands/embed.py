"""`ppe embed`, `ppe search`, `ppe classify` and `ppe find-writing`."""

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
    truncate: Annotated[bool, Option("--truncate", help="Cut --texts that are longer than the model reads.")] = False,
    filter: Annotated[
        list[str] | None,
        Option(metavar="NAME|FILE", help="robust (the default), none, or another. Repeat it for a column of each."),
    ] = None,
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

    if bool(pictures) == bool(texts) or ((id_column is not None or truncate) and not texts):
        raise BadParameter("give either pictures, or --texts and perhaps --id-column and --truncate.")
    connection, options = jobs.Connection(bundle, backend, precision, server), run_options(restart, ray, workers)
    embed_all = (
        partial(jobs.embed_texts, texts, id_column=id_column, truncate=truncate)
        if texts
        else partial(jobs.embed_pictures, pictures or [])
    )
    filters = list(map(filter_choice, filter or ["robust"]))
    report(embed_all(out=out, filter=filters, connection=connection, options=options))


def search(
    index: Annotated[Path, Argument(help="A .parquet file from `ppe embed`.")],
    text: Annotated[str | None, Argument(help="What to look for.")] = None,
    like: Annotated[Path | None, Option(metavar="PICTURE", help="Look for pictures like this instead.")] = None,
    top: Annotated[int, Option(min=1, help="How many to list.")] = 10,
    filter: Annotated[
        str | None, Option(metavar="NAME", help="Which of its vectors: robust for things, none for titles and brands.")
    ] = None,
    server: ServerOption = None,
    bundle: BundleOption = None,
    backend: BackendOption = "auto",
    precision: PrecisionOption = "auto",
) -> None:
    """List the items of an index that are nearest to a text, best first.

    Example: ppe search photos.parquet "a red kettle"
    """
    import ppe_sdk
    from ppe_sdk.connection import Connection
    from ppe_sdk.tables.writing import write_csv

    with Connection(bundle, backend, precision, server).embedder("none") as embedder:
        matches = ppe_sdk.search(embedder, index, text, like=like, top=top, filter=filter)
    write_csv(sys.stdout, ["id", "score"], ([match.id, round(match.score, 4)] for match in matches))


def classify(
    pictures: PicturesArgument,
    label: Annotated[list[str] | None, Option("--label", "-l", help="Once for each label.")] = None,
    labels: Annotated[Path | None, Option(metavar="FILE", help="One a line, or a CSV's column named label.")] = None,
    template: Annotated[
        list[str] | None, Option(help='With {} where a label goes. Several are averaged. Default: "a photo of a {}."')
    ] = None,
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
    """Give each picture the likeliest of some labels. By default, writing on it is passed over.

    Example: ppe classify photos -l apple -l iPod
    """
    from ppe_cli.reporting import report, run_options
    from ppe_sdk import jobs
    from ppe_sdk.embedding.classification import TEMPLATE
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
        template=template or TEMPLATE,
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
