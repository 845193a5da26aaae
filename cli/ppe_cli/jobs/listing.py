"""From files, folders and patterns to a job's items."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ppe_sdk import InputError
from ppe_sdk.pictures import is_picture_name, pictures_in
from ppe_sdk.text_files import TEXT, read_list

MAGIC = re.compile(r"[*?[]")


@dataclass(frozen=True)
class Item:
    # What it is known by from run to run, and what changes when it does.
    key: str
    stamp: str
    # What a row or a failure calls it, and where an output folder puts it.
    name: str
    relative: str = ""

    @property
    def path(self) -> Path:
        return Path(self.key)


def list_pictures(inputs: Sequence[str], passing_over: Path | None = None) -> Iterator[Item]:
    """Hidden files are passed over. A named file that is missing is listed, and fails in its turn."""
    for given in inputs:
        count = 0
        for path, base in _found(given, several=len(inputs) > 1):
            absolute = Path(os.path.abspath(path))  # noqa: PTH100
            if passing_over is None or path == Path(given) or not absolute.is_relative_to(passing_over):
                count += 1
                yield Item(str(absolute), _stamp(path), str(path), os.path.relpath(path, base))
        if count == 0 and not Path(given).name.startswith("._"):
            raise InputError(f"there are no pictures in {given}")


def list_lines(path: Path) -> Iterator[Item]:
    for number, text in read_list(path, TEXT):
        yield Item(f"line {number}", text, text)


def _found(given: str, several: bool) -> Iterator[tuple[Path, Path]]:
    """Each with the folder that its output's name is relative to."""
    path = Path(given).expanduser()
    if path.is_dir():
        yield from ((found, path / ".." if several and not path.is_symlink() else path) for found in pictures_in(path))
    elif path.exists() or not MAGIC.search(given):
        if not path.name.startswith("._"):
            yield path, path.parent
    else:
        base = next(parent for parent in path.parents if not MAGIC.search(str(parent)))
        for match in map(Path, sorted(glob.iglob(str(path), recursive=True))):  # noqa: PTH207
            if is_picture_name(match.name) and match.is_file():
                yield match, base


def _stamp(path: Path) -> str:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return "missing"
    return f"{status.st_size} {status.st_mtime_ns}"
