"""Finding the files in and below a folder, and those that a pattern matches."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

from ppe_sdk.errors import InputError
from ppe_sdk.images.formats import format_of

WILDCARD = re.compile(r"[*?[]")


def pictures_in(folder: Path) -> Iterator[Path]:
    """The picture files in and below a folder, in order of name."""
    return (path for path in files_in(folder) if not is_hidden(path) and format_of(path) and not path.is_dir())


def is_hidden(path: Path) -> bool:
    return path.name.startswith(".")


def files_in(folder: Path) -> Iterator[Path]:
    """Every file in and below a folder. A hidden folder is given as it is, and not entered."""
    for parent, names in _walk(folder):
        yield from (parent / name for name in names)


def matches(pattern: Path) -> Iterator[Path]:
    """As a shell finds them, but `**` enters each folder once, however links lead to it."""
    if "**" not in pattern.parts:
        yield from map(Path, sorted(glob.iglob(str(pattern))))  # noqa: PTH207
        return
    place = pattern.parts.index("**")
    head, tail = Path(*pattern.parts[:place]), pattern.parts[place + 1 :]
    for start in filter(Path.is_dir, matches(head)):
        if not tail:
            yield from files_in(start)
        for parent, _ in _walk(start) if tail else ():
            yield from matches(Path(glob.escape(str(parent)), *tail))


def _walk(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each folder once, with the names in it that are not entered. Links are followed, unless they lead back."""

    def refuse(error: OSError) -> None:
        raise InputError(f"cannot list {error.filename}: {error.strerror}") from error

    real_root = root.resolve()
    entered: set[Path] = set()

    def is_new(folder: Path) -> bool:
        real = folder.resolve()
        leads_back = folder.is_symlink() and (real.is_relative_to(real_root) or real_root.is_relative_to(real))
        if leads_back or real in entered:
            return False
        entered.add(real)
        return True

    for parent, folders, names in os.walk(root, onerror=refuse, followlinks=True):
        hidden = [name for name in folders if name.startswith(".")]
        folders[:] = [name for name in sorted(folders) if name not in hidden and is_new(Path(parent, name))]
        yield Path(parent), sorted(names + hidden)
