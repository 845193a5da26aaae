"""CSV that a spreadsheet opens as it is."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TextIO

FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r", "\n")


def write_csv(target: Path | TextIO, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A file gets the byte-order mark and the line endings that Excel expects."""
    if not isinstance(target, Path):
        return _write(target, "\n", header, rows)
    with target.open("w", encoding="utf-8-sig", newline="") as stream:
        return _write(stream, "\r\n", header, rows)


def as_cell(text: str) -> str:
    """So that a spreadsheet shows it, and does not take it for a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(FORMULA_SIGNS) else text


def _write(stream: TextIO, line_ending: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    writer = csv.writer(stream, lineterminator=line_ending)
    writer.writerow(header)
    writer.writerows([as_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
