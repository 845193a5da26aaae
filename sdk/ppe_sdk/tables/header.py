"""Finding a table's header among its first lines, where a title or a value may look like one too."""

import csv
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ppe_sdk.errors import InputError

# For each column that is wanted, the names that it may have.
Columns = Mapping[str, Sequence[str]]

DELIMITERS = ",;\t|"
HEADER_LINES = 20
LONGEST_HEADER = 100_000
MOST_TITLE_ROWS = 4
# Beside a wanted name, one of these shows that a row is a header.
ID_NAMES = ("id", "#", "no", "nr", "number", "index", "row", "sku")
DIGITS = re.compile(r"\d+")
NO_HEADER_HINT = "a list with no header goes in a .txt file"


def column_name(cell: str) -> str:
    return " ".join(cell.strip().strip('"').lower().replace("_", " ").split())


@dataclass(frozen=True)
class Header:
    # From 1.
    line: int
    delimiter: str
    names: list[str]
    # Where each wanted column could be.
    places: list[list[int]]
    # Whether a space follows its delimiters, as one follows a comma in prose.
    is_spaced: bool

    @property
    def filled(self) -> int:
        return sum(map(bool, self.names))

    @property
    def known_names(self) -> int:
        return len({place for places in self.places for place in places} | self._id_places)

    @property
    def _id_places(self) -> set[int]:
        return {place for place, name in enumerate(self.names) if name in ID_NAMES}


def find_header(path: Path, lines: Sequence[str], columns: Columns) -> Header:
    """Refuses a file in which it is not clear which row is the header."""
    search = _Search(path, lines, columns)
    candidates = list(filter(None, map(search.header_at, range(1, len(lines) + 1))))
    if not candidates:
        plural = "s" * (len(columns) > 1)
        hint = "" if plural else f"; {NO_HEADER_HINT}"
        raise InputError(f"{path} needs a header row that names the column{plural} {' and '.join(columns)}{hint}")
    header = candidates[0]
    for later in candidates[1:]:
        is_settled = header.line == 1 and header.known_names > 1
        if not is_settled and later.names != header.names and search.is_title_of(header, later):
            header = later
    search.check_rows_above(header)
    search.check_rows_below(header)
    for column, places in zip(columns, header.places, strict=True):
        if len(places) > 1:
            raise InputError(
                f"{path}, line {header.line}: more than one column could be the {column}: rename all but one"
            )
    return header


@dataclass(frozen=True)
class _Search:
    path: Path
    lines: Sequence[str]
    columns: Columns

    def header_at(self, line: int) -> Header | None:
        """The line as a header, if it names every column."""
        for delimiter in ("\t" if self.path.suffix.lower() == ".tsv" else "") + DELIMITERS:
            names = list(map(column_name, self._cells(line, delimiter)))
            places = [[i for i, name in enumerate(names) if name in allowed] for allowed in self.columns.values()]
            if all(places):
                return Header(line, delimiter, names, places, is_spaced=f"{delimiter} " in self.lines[line - 1])
        return None

    def is_title_of(self, first: Header, later: Header) -> bool:
        """True if `first` is only a title, and false if `later` is only a value."""
        between = self._filled_lines(first.line + 1, later.line)
        is_set_apart = not self._filled_lines(later.line - 1, later.line)
        if later.filled == 1:
            could_be_title = first.filled == 1 and any(name.endswith("s") for name in first.names)
            if not could_be_title or (between and not is_set_apart):
                return False
            is_clear = is_set_apart and not between
        elif first.filled == 1:
            below = self._filled_lines(later.line + 1, len(self.lines) + 1)
            if 2 * sum(len(self._cells(line, later.delimiter)) > 1 for line in below) < len(below):
                return False
            is_padded = len(first.names) > 1
            is_clear = is_padded or later.known_names > 1 or bool(below and not between and not later.is_spaced)
        else:
            is_new_layout = is_set_apart and later.places != first.places
            is_second_row = first.known_names == 1 and not between
            if not (later.known_names > first.known_names or is_new_layout or is_second_row):
                return False
            is_clear = is_set_apart and later.known_names > first.known_names
        if not is_clear:
            raise InputError(
                f"{self.path}: line {first.line} and line {later.line} could each be the header: "
                f"delete any title above the header; {NO_HEADER_HINT}"
            )
        return True

    def check_rows_above(self, header: Header) -> None:
        """In a file with no header, a value such as "label" would pass for one, and the rows above it would be lost."""
        above = self._filled_lines(1, header.line)
        if not above or header.known_names > 1:
            return
        is_set_apart = above[-1] < header.line - 1
        if header.filled > 1:
            is_title = is_set_apart or sum(map(bool, self._cells(above[-1], header.delimiter))) < header.filled
        else:
            is_title = len(above) <= MOST_TITLE_ROWS and (is_set_apart or self._reads_as_title(above[0]))
        if not is_title:
            raise InputError(
                f"{self.path}, line {header.line}: is this the header, or a value? Delete the rows above the header, "
                f"or else add a header as the first row; {NO_HEADER_HINT}"
            )

    def check_rows_below(self, header: Header) -> None:
        """A lone name above rows of several cells is a title. A name beside a serial number is a value."""
        lines = self._filled_lines(header.line + 1, len(self.lines) + 1)
        if len(header.names) == 1:
            is_doubtful = len(lines) > 1 and any(self._are_columns(lines, delimiter) for delimiter in DELIMITERS)
        else:
            first_row = self._cells(lines[0], header.delimiter) if lines and header.known_names == 1 else []
            pairs = zip(header.names, map(column_name, first_row), strict=False)
            is_doubtful = any(DIGITS.search(name) and DIGITS.split(name) == DIGITS.split(cell) for name, cell in pairs)
        if is_doubtful:
            raise InputError(
                f"{self.path}, line {header.line}: it does not look like the header of the rows below it: "
                f"name the column {' and '.join(self.columns)} in their header; {NO_HEADER_HINT}"
            )

    def _are_columns(self, lines: list[int], delimiter: str) -> bool:
        widths = {len(self._cells(line, delimiter)) for line in lines}
        return len(widths) == 1 and widths != {1} and f"{delimiter} " not in self.lines[lines[0] - 1]

    def _reads_as_title(self, line: int) -> bool:
        """As "My labels" does, and "wine label" does not."""
        words = re.findall(r"\w+", self.lines[line - 1].lower())
        plurals = {name for allowed in self.columns.values() for name in allowed if name.endswith("s")}
        return len(words) > 1 and not plurals.isdisjoint(words)

    def _cells(self, line: int, delimiter: str) -> list[str]:
        text = self.lines[line - 1][:LONGEST_HEADER]
        return [cell.strip() for cell in next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])]

    def _filled_lines(self, start: int, stop: int) -> list[int]:
        """Excel's line `sep=;` counts as blank."""
        texts = ((line, self.lines[line - 1].strip(f'{DELIMITERS} "\r\n')) for line in range(start, stop))
        return [line for line, text in texts if text and text.lower() != "sep="]
