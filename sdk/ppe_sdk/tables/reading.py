"""The entries of a list, and the wanted columns of a table."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from ppe_sdk.errors import InputError
from ppe_sdk.tables.cells import Line, Row, split_rows
from ppe_sdk.tables.header import HEADER_LINES, ID_NAMES, Columns, Header, column_name, find_header

TABLE_ENDINGS = (".csv", ".tsv")
FILE = ("file", "filename", "file name", "image", "path", "photo")
LABEL = ("label", "labels", "class", "category")
TEXT = ("text", "texts", "prompt", "prompts", "caption", "word", "words")
# Left where files were joined, and at the end of those from old Windows programs.
INVISIBLE = {ord("\ufeff"): None, 0x1A: None}


def read_list(path: Path, names: Sequence[str], id_column: str | None = None) -> Iterator[Row]:
    """The lines of a text file, or a table's column of one of these names. With `id_column`, that is a second cell."""
    lines = _lines(path)
    start = list(islice(lines, HEADER_LINES))
    if path.suffix.lower() in TABLE_ENDINGS or _is_tab_separated(start, names):
        ids = {} if id_column is None else {f"{id_column} (the ids)": [column_name(id_column)]}
        text = {names[0]: [name for name in names if name != column_name(id_column or "")]}
        yield from map(_with_plain_spaces, _rows(path, start, lines, text | ids))
    elif id_column is not None:
        raise InputError(f"{path} has no columns, so it has no ids: give a .csv or .tsv file with a header")
    else:
        yield from (
            _with_plain_spaces(Row(number, [text.strip()])) for number, text in chain(start, lines) if text.strip()
        )


def read_table(path: Path, columns: Columns) -> Iterator[Row]:
    """The cells of these columns, each found by any of its names. Empty rows are passed over."""
    lines = _lines(path)
    yield from _rows(path, list(islice(lines, HEADER_LINES)), lines, columns)


def all_sound(path: Path, rows: Iterable[Row]) -> Iterator[Row]:
    """For a table that is of no use unless it is whole, as labels are."""
    for row in rows:
        if row.fault:
            raise InputError(f"{path}, line {row.line}: {row.fault}")
        yield row


def read_entries(path: Path, names: Sequence[str]) -> list[str]:
    return [row.cells[0] for row in all_sound(path, read_list(path, names))]


def _with_plain_spaces(row: Row) -> Row:
    """Text that was pasted from a web page has no-break spaces. An id stays as it is."""
    return replace(row, cells=[row.cells[0].replace("\xa0", " "), *row.cells[1:]])


def _lines(path: Path) -> Iterator[Line]:
    try:
        with path.expanduser().open(encoding="utf-8-sig", newline="") as stream:
            for number, text in enumerate(stream, 1):
                if "\0" in text:
                    raise UnicodeError
                yield number, text.translate(INVISIBLE)
    except UnicodeError as error:
        raise InputError(f"{path} is not text in UTF-8: save it as UTF-8 (in Excel, as CSV UTF-8)") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def _is_tab_separated(start: Sequence[Line], names: Sequence[str]) -> bool:
    """Excel gives such a table the ending .txt. Only a column of ids makes it sure that it is one."""
    cells = list(filter(None, map(column_name, start[0][1].split("\t")))) if start else []
    return any(cell in ID_NAMES for cell in cells) and any(cell in names for cell in cells)


def _rows(path: Path, start: list[Line], rest: Iterator[Line], columns: Columns) -> Iterator[Row]:
    header = find_header(path, [text for _, text in start], columns)
    for row in split_rows(path, chain(start[header.line :], rest), header):
        cells = [cell.strip() for cell in row.cells]
        if row.fault or (any(cells) and not _repeats_header(path, row, header)):
            yield _wanted_cells(replace(row, cells=cells), header, list(columns))


def _repeats_header(path: Path, row: Row, header: Header) -> bool:
    """As in files that were joined. In a single column, the header's name would be a value like any other."""
    if header.filled == 1 or sorted(names := list(map(column_name, row.cells))) != sorted(header.names):
        return False
    if names != header.names:
        raise InputError(
            f"{path}, line {row.line}: the columns change their order here: give each part a file of its own"
        )
    return True


def _wanted_cells(row: Row, header: Header, columns: list[str]) -> Row:
    places = [found[0] for found in header.places]
    cells = [row.cells[place] if place < len(row.cells) else "" for place in places]
    last_named = max(place for place, name in enumerate(header.names) if name)
    # Text that runs on from the last column lands in those with no name.
    if any(row.cells[last_named + 1 if last_named in places else len(header.names) :]):
        return Row(row.line, cells, f"too many cells; quote one that holds {header.delimiter!r}")
    empty = [f"its {column} is empty" for column, cell in zip(columns, cells, strict=True) if not cell]
    return Row(row.line, cells, row.fault or next(iter(empty), None))
