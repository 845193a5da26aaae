"""Cutting a table's lines into cells. A quote may enclose a cell, as spreadsheets write it, or be part of the text."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ppe_sdk.errors import InputError
from ppe_sdk.tables.header import DELIMITERS, Header

# A line's number, and its text.
Line = tuple[int, str]

ENCLOSED = re.compile(r'\s*"((?:[^"]|"")*)"\s*')


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]
    # Why it cannot be used.
    fault: str | None = None


def split_rows(path: Path, lines: Iterable[Line], header: Header) -> Iterator[Row]:
    """The lines below the header, as rows."""
    source = _Lines(lines)
    for first in source:
        yield _quoted_row(path, first, source, header) if '"' in first[1] else _plain_row(first, header)


class _Lines:
    """Lines that were read too early can be put back."""

    def __init__(self, lines: Iterable[Line]) -> None:
        self._rest = iter(lines)
        self._returned: deque[Line] = deque()

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> Line:
        return self._returned.popleft() if self._returned else next(self._rest)

    def put_back(self, lines: list[Line]) -> None:
        self._returned.extendleft(reversed(lines))


def _plain_row(line: Line, header: Header) -> Row:
    """In a table of one column, a comma is part of the text."""
    number, text = line
    if len(header.names) == 1:
        return Row(number, [text] if text.strip(f"{DELIMITERS} \r\n") else [])
    cells = text.split(header.delimiter)
    return Row(number, [found[1].replace('""', '"') if (found := ENCLOSED.fullmatch(cell)) else cell for cell in cells])


def _quoted_row(path: Path, first: Line, source: _Lines, header: Header) -> Row:
    further: list[Line] = []
    quote_is_open = False

    def texts() -> Iterator[str]:
        nonlocal quote_is_open
        yield _trimmed(first[1])
        quote_is_open = True
        for line in source:
            further.append(line)
            yield _trimmed(line[1])

    try:
        cells = next(csv.reader(texts(), delimiter=header.delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        if quote_is_open and header.delimiter != "\t":
            source.put_back(further)
            return Row(first[0], [], 'a quote is not closed; to keep one, double it and enclose the cell: "12"" pan"')
    else:
        is_overfull = len(header.names) == 1 and any(cells[1:])
        if not is_overfull and not (further and _swallows_rows(path, [first, *further], cells, header)):
            return Row(first[0], cells)
    source.put_back(further)
    return _plain_row(first, header)


def _trimmed(text: str) -> str:
    """A space after a line's last quote would make the quote part of the text."""
    return re.sub(r'" +(?=[\r\n]*$)', '"', text)


def _swallows_rows(path: Path, lines: list[Line], cells: list[str], header: Header) -> bool:
    """Whether a cell of several lines is really several rows between two stray quotes. Raises if it could be either."""
    width = len(header.names)
    if header.delimiter == "\t" and width > 1:
        return any("\t" in cell for cell in cells)
    # A comma before a space is prose, unless the header has such spaces too.
    separator = re.compile(re.escape(header.delimiter) + ("" if header.is_spaced else "(?! )"))
    each_is_a_row = width > 1 and all(len(separator.split(text)) == width for _, text in lines if text.strip())
    if each_is_a_row or header.delimiter == "\t":
        raise InputError(
            f"{path}, lines {lines[0][0]} to {lines[-1][0]}: quotes make these one row, but each looks like a row of "
            "its own: remove the stray quotes, or the line breaks inside the cell"
        )
    return False
