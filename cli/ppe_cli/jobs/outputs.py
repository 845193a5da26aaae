"""Writing a finished job's rows, whole or not at all, without holding them in memory."""

import csv
import json
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from ppe_cli.jobs.ledger import Ledger
from ppe_sdk.batching import batched
from ppe_sdk.files import replacing
from ppe_sdk.text_files import as_cell

EMBEDDING_ENDINGS = (".npy", ".parquet")
ROW_GROUP = 2048


def write_table(path: Path | None, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A CSV that spreadsheets open as it is. With no path, it is printed."""

    def write(stream: TextIO, ending: str) -> None:
        writer = csv.writer(stream, lineterminator=ending)
        writer.writerow(header)
        writer.writerows([as_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)

    if path is None:
        return write(sys.stdout, "\n")
    with replacing(path) as partial, partial.open("w", encoding="utf-8-sig", newline="") as stream:
        return write(stream, "\r\n")


def write_results(path: Path | None, ledger: Ledger, columns: Sequence[str]) -> None:
    blank = [""] * len(columns)
    rows = ([name, *(json.loads(payload) if payload else blank), error or ""] for name, payload, error in ledger.rows())
    write_table(path, ["file", *columns, "error"], rows)


def ids_path(path: Path) -> Path:
    return path.with_suffix(".ids.csv")


def write_embeddings(path: Path, ledger: Ledger) -> None:
    """An item that failed keeps its row: NaN in a .npy file, null in Parquet."""
    width = next((len(payload or b"") // 4 for _, payload, _ in ledger.rows("done")), 0)
    if path.suffix.lower() == ".parquet":
        return _write_parquet(path, ledger)
    missing = np.full(width, np.nan, "<f4").tobytes()
    with replacing(path) as partial:
        with partial.open("wb") as stream:
            header = {"descr": "<f4", "fortran_order": False, "shape": (ledger.count(), width)}
            np.lib.format.write_array_header_1_0(stream, header)
            stream.writelines(payload or missing for _, payload, _ in ledger.rows())
        ids = ([row, name, error or ""] for row, (name, _, error) in enumerate(ledger.rows()))
        return write_table(ids_path(path), ["row", "id", "error"], ids)


def _write_parquet(path: Path, ledger: Ledger) -> None:
    import pyarrow
    from pyarrow import parquet

    schema = pyarrow.schema(
        {"id": pyarrow.string(), "embedding": pyarrow.list_(pyarrow.float32()), "error": pyarrow.string()}
    )
    with replacing(path) as partial, parquet.ParquetWriter(partial, schema) as writer:
        for rows in batched(ledger.rows(), ROW_GROUP):
            names, payloads, errors = zip(*rows, strict=True)
            vectors = [np.frombuffer(payload, "<f4") if payload else None for payload in payloads]
            writer.write_table(pyarrow.table([names, vectors, errors], schema=schema))
