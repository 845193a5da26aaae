"""The jobs. `inputs` is a file, a folder or a pattern, or a list of them.

An item that fails is counted in the summary, and the job goes on. Whatever would fail them all raises a `PPEError`.
"""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TextIO

from ppe_sdk.clip.filters import ROBUST, check_filter_count
from ppe_sdk.connection import Connection
from ppe_sdk.editing.arguments import check_size, weighted_edits
from ppe_sdk.editing.photos.face_search import FaceChoice, check_face_choice, face_numbers
from ppe_sdk.embedding.classification import TEMPLATE, Templates, check_templates, prompts_for
from ppe_sdk.errors import InputError
from ppe_sdk.files import PathLike, check_apart, local_path
from ppe_sdk.jobs import row_writers
from ppe_sdk.jobs.driver import RunOptions, run_job
from ppe_sdk.jobs.editing import EditJob
from ppe_sdk.jobs.embedding import ClassifyJob, EmbedJob, FindWritingJob
from ppe_sdk.jobs.listing import list_pictures, list_texts
from ppe_sdk.jobs.outputs import FileOutput, FolderOutput, Output, StreamOutput
from ppe_sdk.jobs.summary import Summary

Inputs = PathLike | Sequence[PathLike]
Filters = str | Path | Sequence[str | Path]

HERE, USUAL = Connection(), RunOptions()


def edit_pictures(
    inputs: Inputs,
    edits: str | Mapping[str, float],
    out: PathLike,
    *,
    instant: bool = False,
    face: FaceChoice = None,
    aligned: bool = False,
    plain: bool = False,
    like: PathLike | None = None,
    mask: PathLike | None = None,
    size: int | None = None,
    attributes: PathLike | None = None,
    connection: Connection = HERE,
    options: RunOptions = USUAL,
) -> Summary:
    """Edit each picture as `Editor.edit` does, into a file of the same name in the folder `out`."""
    check_face_choice(face, aligned, None)
    check_size(size)
    weighted = weighted_edits(edits, 1.0)
    strengths = {text: strength for text, strength in weighted if isinstance(text, str)}
    if len(strengths) < len(weighted):
        raise InputError("a job takes its edits as texts: add a direction's file to the bundle with `ppe build --edit`")
    if not (face is None or isinstance(face, str)):
        face = numbers if len(numbers := face_numbers(face)) > 1 else numbers[0]
    keywords: dict = {"instant": instant, "face": face, "aligned": aligned, "plain": plain}
    keywords |= {name: local_path(path).absolute() for name, path in (("like", like), ("mask", mask)) if path}
    keywords |= {"size": int(size)} if size else {}
    job = EditJob(connection.absolute(), strengths, keywords, local_path(attributes).absolute() if attributes else None)
    folder = local_path(out)
    return run_job(job, list_pictures(_listed(inputs), folder), FolderOutput(folder), options)


def embed_pictures(
    inputs: Inputs,
    out: PathLike,
    *,
    filter: Filters = ROBUST,
    connection: Connection = HERE,
    options: RunOptions = USUAL,
) -> Summary:
    """Write an embedding for each picture to `out`: a .npy file, with .ids.csv beside it, or .parquet.

    With a list of filters, a .parquet file gets a column for each, from one pass over the pictures.
    """
    job = _embed_job(connection, filter, texts=False)
    return run_job(job, list_pictures(_listed(inputs)), _embeddings_output(local_path(out), job), options)


def embed_texts(
    texts: PathLike,
    out: PathLike,
    *,
    id_column: str | None = None,
    truncate: bool = False,
    filter: Filters = ROBUST,
    connection: Connection = HERE,
    options: RunOptions = USUAL,
) -> Summary:
    """As `embed_pictures`, for a list or a table of texts. Ids come from `id_column`, or are the texts."""
    source, path = local_path(texts), local_path(out)
    check_apart(source, _ids_path(path))
    job = _embed_job(connection, filter, texts=True, truncate=truncate)
    return run_job(job, list_texts(source, id_column), _embeddings_output(path, job), options)


def classify_pictures(
    inputs: Inputs,
    labels: Sequence[str],
    out: PathLike | TextIO,
    *,
    template: Templates = TEMPLATE,
    filter: str | Path = ROBUST,
    connection: Connection = HERE,
    options: RunOptions = USUAL,
) -> Summary:
    """Write each picture's likeliest label to `out`: a .csv file, or an open text stream."""
    templates = check_templates(template)
    template = templates if len(templates) > 1 else templates[0]
    job = ClassifyJob(connection.absolute(), _absolute(filter), list(prompts_for(labels, template)), template)
    return run_job(job, list_pictures(_listed(inputs)), _table_output(out, job.columns), options)


def find_writing(
    inputs: Inputs,
    out: PathLike | TextIO,
    *,
    filter: str | Path = ROBUST,
    connection: Connection = HERE,
    options: RunOptions = USUAL,
) -> Summary:
    """Write how much writing each picture holds, and where, to `out`: a .csv file, or an open text stream."""
    job = FindWritingJob(connection.absolute(), _absolute(filter))
    return run_job(job, list_pictures(_listed(inputs)), _table_output(out, job.columns), options)


def _listed(inputs: Inputs) -> list[PathLike]:
    return [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)


def _absolute(filter: str | Path) -> str | Path:
    return filter.absolute() if isinstance(filter, Path) else filter


def _ids_path(path: Path) -> Path:
    return path.with_name(f"{path.stem}.ids.csv") if path.name else path


def _embed_job(connection: Connection, filter: Filters, texts: bool, truncate: bool = False) -> EmbedJob:
    check_filter_count(filters := [filter] if isinstance(filter, str | Path) else filter)
    first, *others = sorted(dict.fromkeys(filters), key=lambda one: not isinstance(one, Path))
    names = tuple(one for one in others if isinstance(one, str))
    if len(names) < len(others):
        raise InputError("only one of the filters can be a file: add the others with `ppe build --filter FILE`")
    if isinstance(first, Path) and first.stem in names:
        raise InputError(f"two of the filters would be called {first.stem}: rename {first}")
    return EmbedJob(connection.absolute(), _absolute(first), texts, more_filters=names, truncate=truncate)


def _embeddings_output(path: Path, job: EmbedJob) -> Output:
    if path.suffix.lower() == ".npy":
        if job.more_filters:
            raise InputError(f"{path} can hold only one filter's vectors: for several, write a .parquet file")
        return FileOutput(path, {path: row_writers.write_npy, _ids_path(path): row_writers.write_ids})
    if path.suffix.lower() != ".parquet":
        raise InputError(f"the output {path} must end in .npy or .parquet")
    import_module("pyarrow")  # If it is missing, now is the time to say so.
    return FileOutput(path, {path: row_writers.write_parquet})


def _table_output(out: PathLike | TextIO, columns: Sequence[str]) -> Output:
    write = partial(row_writers.write_results, columns)
    if not isinstance(out, str | os.PathLike):
        return StreamOutput(out, write)
    if (path := local_path(out)).suffix.lower() != ".csv":
        raise InputError(f"the output {path} must end in .csv")
    return FileOutput(path, {path: write})
