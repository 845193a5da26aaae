"""From files, folders, patterns and lists to a job's items."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import lru_cache
from pathlib import Path

from ppe_sdk.editing.photos.face import FACE_ENDING
from ppe_sdk.errors import InputError
from ppe_sdk.files import PARTIAL, PathLike, local_path
from ppe_sdk.images.folders import WILDCARD, files_in, is_hidden, matches
from ppe_sdk.images.formats import FORMAT_BY_ENDING, format_of
from ppe_sdk.tables.reading import TEXT, read_list

RECORD_ENDING = ".ppe-job"


@dataclass(frozen=True)
class Item:
    # What it is known by from run to run, and what changes when it does.
    key: str
    stamp: str
    # What a row or a failure calls it, and where an output folder puts it.
    name: str
    relative: str = ""
    # Why it has failed already.
    fault: str | None = None
    # When its file was last touched in any way. Unlike the time in the stamp, no program can set it back.
    change_time: int = 0

    @property
    def path(self) -> Path:
        return Path(self.key)


@dataclass(frozen=True)
class PassedOver:
    name: str
    reason: str


def list_pictures(inputs: Sequence[PathLike], out: Path | None = None) -> Iterator[Item | PassedOver]:
    """Every file that the inputs hold. `out` is a folder of results, which is no input unless it is given as one.

    A folder or a pattern with no pictures is refused. A named picture that is missing is listed, and fails in its turn.
    """
    paths = list(map(local_path, inputs))
    for path in paths:
        if not (os.path.lexists(path) or WILDCARD.search(str(path)) or names_a_picture(path)):
            raise InputError(f"there is no file or folder {path}")
    if not paths:
        raise InputError("a job needs at least one file, folder or pattern")
    return (found for path in paths for found in _list_input(path, len(paths) > 1, out))


def list_texts(path: Path, id_column: str | None) -> Iterator[Item]:
    """An item's stamp is its text."""
    count = 0
    for count, row in enumerate(read_list(path, TEXT, id_column), 1):  # noqa: B007
        yield Item(f"line {row.line}", row.cells[0], row.cells[-1], fault=row.fault and f"line {row.line}: {row.fault}")
    if count == 0:
        raise InputError(f"there are no texts in {path}")


def only_items(listed: Iterable[Item | PassedOver]) -> Iterator[Item]:
    return (found for found in listed if isinstance(found, Item))


def names_a_picture(path: PathLike) -> bool:
    return Path(path).suffix.lower() in (*FORMAT_BY_ENDING, FACE_ENDING)


def _list_input(given: Path, is_one_of_several: bool, out: Path | None) -> Iterator[Item | PassedOver]:
    real_folder = lru_cache(64)(Path.resolve)

    def item(path: Path, base: Path) -> Item:
        relative = os.path.relpath(path, base)
        relative = path.name if Path(relative).parts[0] == os.pardir else relative
        stamp, change_time = _stamp(path)
        return Item(str(real_folder(path.parent) / path.name), stamp, str(path), relative, change_time=change_time)

    if given.is_dir():
        found, base = files_in(given), given / os.pardir if is_one_of_several and not given.is_symlink() else given
    elif WILDCARD.search(str(given)) and not os.path.lexists(given):
        found, base = matches(given), next(parent for parent in given.parents if not WILDCARD.search(str(parent)))
    else:  # A shell's `*` may have named one of macOS's resource forks.
        yield PassedOver(str(given), "hidden") if given.name.startswith("._") else item(given, given.parent)
        return
    results = out.resolve() if out and not given.resolve().is_relative_to(out.resolve()) else None
    has_pictures = False
    for path in found:
        if RECORD_ENDING in path.name or fnmatch(path.name, PARTIAL):
            continue
        if results and real_folder(path.parent).is_relative_to(results):
            yield PassedOver(str(path), "in the output folder")
        elif reason := _why_not_a_picture(path):
            yield PassedOver(str(path), reason)
        else:
            has_pictures = True
            yield item(path, base)
    if not has_pictures:
        raise InputError(f"there are no pictures in {given}")


def _why_not_a_picture(path: Path) -> str | None:
    if is_hidden(path):
        return "hidden"
    if path.is_file() or not path.exists():  # A broken link fails in its turn.
        return None if format_of(path) else "not a picture"
    return "a folder" if path.is_dir() else "not a file"


def _stamp(path: Path) -> tuple[str, int]:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return "missing", 0
    return f"{status.st_size} {status.st_mtime_ns}", status.st_ctime_ns
