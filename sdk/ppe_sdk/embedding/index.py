"""An index: a Parquet file of ids and vectors, which records the model and the filters that made them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from ppe_sdk.errors import InputError

VERSION, METADATA_KEY = 1, b"ppe"
ROW_GROUP = 2048


@dataclass(frozen=True)
class VectorColumn:
    name: str
    filter: str
    dimensions: int
    # Only vectors of one space can be compared. A gate stays in its model's.
    space: str


@dataclass(frozen=True)
class IndexInfo:
    model: str
    columns: tuple[VectorColumn, ...]

    def schema(self) -> Any:
        import pyarrow

        vectors = {column.name: pyarrow.list_(pyarrow.float32()) for column in self.columns}
        metadata = {METADATA_KEY: json.dumps({"version": VERSION} | asdict(self))}
        return pyarrow.schema({"id": pyarrow.string(), **vectors, "error": pyarrow.string()}, metadata)

    @classmethod
    def read(cls, path: Path) -> Self:
        with _opened(path) as file:
            if (stored := (file.schema_arrow.metadata or {}).get(METADATA_KEY)) is None:
                raise InputError(f"{path} does not record the model that made it: write it again with `ppe embed`")
            record = json.loads(stored)
            if record["version"] > VERSION:
                raise InputError(f"{path} is the index of a newer release: upgrade ppe-sdk")
            first, *others = (VectorColumn(**column) for column in record["columns"])
            return cls(record["model"], (first, *others))


def read_vectors(path: Path, column: VectorColumn) -> Iterator[tuple[list[str], np.ndarray]]:
    """Ids and rows, a part at a time. Items that failed are left out."""
    with _opened(path) as file:
        for batch in file.iter_batches(ROW_GROUP, columns=["id", column.name]):
            batch = batch.drop_null()
            rows = batch[column.name].flatten().to_numpy().reshape(len(batch), column.dimensions)
            yield batch["id"].to_pylist(), rows


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from pyarrow import ArrowException, parquet

    if not path.is_file():
        raise InputError(f"there is no file {path}")
    try:
        with path.open("rb") as stream:
            yield parquet.ParquetFile(stream, page_checksum_verification=True)
    except InputError:
        raise
    except (OSError, ArrowException, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path} is damaged, or not a .parquet file that `ppe embed` wrote ({error})") from error
