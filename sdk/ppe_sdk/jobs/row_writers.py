"""A finished job's rows as a file, written without holding them in memory."""

import json
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import TextIO

import numpy as np

from ppe_sdk.batching import batched
from ppe_sdk.embedding.index import ROW_GROUP
from ppe_sdk.jobs.ledger import FAILED, Ledger
from ppe_sdk.tables.writing import write_csv


def write_results(columns: Sequence[str], ledger: Ledger, target: Path | TextIO) -> None:
    blank = [""] * len(columns)
    rows = ([name, *(json.loads(payload) if payload else blank), error or ""] for name, payload, error in ledger.rows())
    write_csv(target, ["file", *columns, "error"], rows)


def write_failures(ledger: Ledger, path: Path) -> None:
    write_csv(path, ["id", "error"], ([name, error] for name, _, error in ledger.rows(FAILED)))


def write_npy(ledger: Ledger, path: Path) -> None:
    """An item that failed keeps its row, as zeros. NaN would win every `argmax`."""
    row_bytes = next((len(payload or b"") for _, payload, _ in ledger.rows("done")), 0)
    with path.open("wb") as stream:
        header = {"descr": "<f4", "fortran_order": False, "shape": (ledger.count(), row_bytes // 4)}
        np.lib.format.write_array_header_1_0(stream, header)
        stream.writelines(payload or bytes(row_bytes) for _, payload, _ in ledger.rows())


def write_ids(ledger: Ledger, path: Path) -> None:
    rows = ([row, name, error or ""] for row, (name, _, error) in enumerate(ledger.rows()))
    write_csv(path, ["row", "id", "error"], rows)


def write_parquet(ledger: Ledger, path: Path) -> None:
    """An item that failed keeps its row, with a null embedding."""
    import pyarrow
    from pyarrow import parquet

    assert ledger.index is not None
    schema, ends = ledger.index.schema(), np.cumsum([0, *(column.dimensions for column in ledger.index.columns)])
    with parquet.ParquetWriter(path, schema, write_page_checksum=True) as writer:
        for rows in batched(ledger.rows(), ROW_GROUP):
            names, payloads, errors = zip(*rows, strict=True)
            vectors = [
                [np.frombuffer(payload, "<f4")[start:end] if payload else None for payload in payloads]
                for start, end in pairwise(ends)
            ]
            writer.write_table(pyarrow.table([names, *vectors, errors], schema=schema))
