"""Lists and tables as people save them: with a byte-order mark, any line ending, semicolons or a title row."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TextIO

from ppe_sdk.errors import InputError

TABLE_ENDINGS = (".csv", ".tsv")
DELIMITERS = ",;\t|"
# The header must stand within this many lines.
HEADER_LINES = 20
FILE = ("file", "filename", "file name", "image", "path", "photo")
LABEL = ("label", "labels", "class", "category")
TEXT = ("text", "texts", "prompt", "prompts", "caption", "word", "words")


def read_list(path: Path, names: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Each entry with its line number: the lines of a text file, or a table's column of one of these names."""
    if path.suffix.lower() in TABLE_ENDINGS:
        yield from ((number, row[0]) for number, row in read_table(path, {names[0]: names}))
        return
    with _opened(path) as stream:
        for number, line in enumerate(stream, 1):
            if "\0" in line:
                raise UnicodeError
            if line.strip():
                yield number, line.strip()


def read_table(path: Path, columns: Mapping[str, Sequence[str]]) -> Iterator[tuple[int, list[str]]]:
    """Line numbers and the cells of these columns, each found by any of its names. Empty rows are passed over."""
    with _opened(path) as stream:
        start = list(islice(stream, HEADER_LINES))
        if any("\0" in line for line in start):
            raise UnicodeError
        skipped, delimiter, header, places = _find_header(path, start, columns)
        stream.seek(0)
        rows = csv.reader(islice(stream, skipped, None), delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for row in rows:
                number, cells = skipped + rows.line_num, [cell.strip() for cell in row]
                if not any(cells) or [cell.lower() for cell in cells] == header:
                    continue
                if any(cells[len(header) :]):
                    raise InputError(f"{path}, line {number}: too many cells; quote one that holds {delimiter!r}")
                cells += [""] * len(header)
                for column, place in zip(columns, places, strict=True):
                    if not cells[place]:
                        raise InputError(f"{path}, line {number}: its {column} is empty")
                yield number, [cells[place] for place in places]
        except csv.Error as error:
            raise InputError(f"{path}, line {skipped + rows.line_num}: {error}") from error


def _find_header(
    path: Path, lines: Sequence[str], columns: Mapping[str, Sequence[str]]
) -> tuple[int, str, list[str], list[int]]:
    for number, line in enumerate(lines, 1):
        for delimiter in DELIMITERS:
            header = [cell.strip().strip('"').strip().lower() for cell in line.split(delimiter)]
            found = [
                [i for i, cell in enumerate(header) if cell.replace("_", " ") in names] for names in columns.values()
            ]
            if not all(found):
                continue
            for column, places in zip(columns, found, strict=True):
                if len(places) > 1:
                    raise InputError(
                        f"{path}, line {number}: more than one column could be the {column}: rename all but one"
                    )
            return number, delimiter, header, [places[0] for places in found]
    raise InputError(
        f"{path} needs a header row that names the column{'s' * (len(columns) > 1)} {' and '.join(columns)}"
    )


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as stream:
            yield stream
    except UnicodeError as error:
        raise InputError(f"{path} is not text in UTF-8: save it as UTF-8 (in Excel, as CSV UTF-8)") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def as_cell(text: str) -> str:
    """So that a spreadsheet shows it, and does not take it for a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r", "\n")) else text
