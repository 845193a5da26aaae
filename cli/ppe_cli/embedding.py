"""`ppe embed`, `ppe classify` and `ppe find-writing`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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

if TYPE_CHECKING:
    from ppe_cli.jobs.definitions import ClassifyJob, WritingJob
    from ppe_cli.jobs.driver import Running

TableOption = Annotated[Path | None, Option("--out", "-o", metavar="FILE", help="A .csv file. Default: print it.")]


def embed(
    out: Annotated[
        Path, Option("--out", "-o", metavar="FILE", help="A .npy file, with .ids.csv beside it, or .parquet.")
    ],
    pictures: Annotated[list[str] | None, Argument(metavar="[PICTURES]...", help="Files, folders or patterns.")] = None,
    texts: Annotated[
        Path | None, Option(metavar="FILE", help="Embed these instead: one a line, or a CSV's column named text.")
    ] = None,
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
    from ppe_cli.connection import Connection
    from ppe_cli.jobs.definitions import EmbedJob
    from ppe_cli.jobs.driver import Rows, Running, run_job
    from ppe_cli.jobs.listing import list_lines, list_pictures
    from ppe_cli.jobs.outputs import EMBEDDING_ENDINGS, ids_path, write_embeddings

    if bool(pictures) == bool(texts):
        raise BadParameter("give either pictures or --texts.")
    _check_output(out, EMBEDDING_ENDINGS)
    _check_not_input(ids_path(out), texts)
    if out.suffix.lower() == ".parquet":
        import pyarrow  # noqa: F401  # If it is missing, now is the time to say so.
    job = EmbedJob(Connection.of(bundle, backend, precision, server, ray), filter_choice(filter), texts is not None)
    items = list_lines(texts) if texts else list_pictures(pictures or [])
    run_job(job, items, Rows(out, partial(write_embeddings, out), job.texts), Running(restart, ray, workers))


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
    from ppe_cli.connection import Connection
    from ppe_cli.jobs.definitions import ClassifyJob
    from ppe_cli.jobs.driver import Running
    from ppe_sdk.classification import prompts_for
    from ppe_sdk.text_files import LABEL, read_list

    names = [*(label or []), *(text for _, text in (read_list(labels, LABEL) if labels else ()))]
    if len(names) < 2:
        raise BadParameter("give at least two labels: --label once for each, or a --labels file with one a line.")
    _check_not_input(out, labels)
    connection = Connection.of(bundle, backend, precision, server, ray)
    job = ClassifyJob(connection, filter_choice(filter), list(prompts_for(names, template)), template)
    _tabulate(job, pictures, out, Running(restart, ray, workers))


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
    from ppe_cli.connection import Connection
    from ppe_cli.jobs.definitions import WritingJob
    from ppe_cli.jobs.driver import Running

    job = WritingJob(Connection.of(bundle, backend, precision, server, ray), filter_choice(filter))
    _tabulate(job, pictures, out, Running(restart, ray, workers))


def _tabulate(job: "ClassifyJob | WritingJob", pictures: list[str], out: Path | None, running: "Running") -> None:
    from ppe_cli.jobs.driver import Rows, run_job
    from ppe_cli.jobs.listing import list_pictures
    from ppe_cli.jobs.outputs import write_results

    if out is not None:
        _check_output(out, (".csv",))
    run_job(job, list_pictures(pictures), Rows(out, partial(write_results, out, columns=job.columns)), running)


def _check_output(out: Path, endings: tuple[str, ...]) -> None:
    from ppe_sdk.files import check_writable

    if out.suffix.lower() not in endings:
        raise BadParameter(f"--out must end in {' or '.join(endings)}.")
    check_writable(out)


def _check_not_input(out: Path | None, source: Path | None) -> None:
    from ppe_sdk.files import check_apart

    if out and source:
        check_apart(source, out)
