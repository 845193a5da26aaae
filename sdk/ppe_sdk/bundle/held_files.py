"""Files that stay readable after another process has deleted them."""

import mmap
import os
import secrets
import shutil
import tempfile
import weakref
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from ppe_sdk.files import atomic_write

# Smaller files are read into memory, so that a process with several bundles does not run out of file descriptors.
LARGEST_IN_MEMORY = 400_000


class HeldFiles:
    def __init__(self) -> None:
        self._held: dict[Path, bytes | IO[bytes]] = {}
        # Forked children put their copies in this temporary folder too, and this process removes them all.
        self._copies_name = f"ppe-{secrets.token_hex(16)}"
        self._resources = ExitStack()
        self._resources.callback(_remove, self._copies_name, os.getpid())
        self.close = weakref.finalize(self, self._resources.close)

    def hold(self, path: Path) -> int:
        """Returns its size."""
        size = path.stat().st_size
        if size <= LARGEST_IN_MEMORY:
            self._held[path] = path.read_bytes()
        else:
            self._held[path] = self._resources.enter_context(path.open("rb", buffering=0))
        return size

    def locate(self, path: Path, *companions: Path) -> Path:
        """The path itself or, once it or a companion is gone, a temporary copy. The companions lie beside it.

        They are copied too if they are symbolic links, which OpenVINO will not follow out of a graph's folder.
        """
        is_usable = all(one.is_file() for one in (path, *companions)) and not any(map(Path.is_symlink, companions))
        if is_usable or not self.close.alive:
            return path
        folder = Path(tempfile.gettempdir(), self._copies_name)
        folder.mkdir(0o700, exist_ok=True)
        for one in (path, *companions):
            if not (folder / one.name).is_file():
                with atomic_write(folder / one.name) as partial:
                    _write(self._held[one], partial)
        return folder / path.name


def _write(held: bytes | IO[bytes], path: Path) -> None:
    if isinstance(held, bytes):
        path.write_bytes(held)
        return
    # Mapped and not read, since threads and forks share an open file's position.
    with mmap.mmap(held.fileno(), 0, access=mmap.ACCESS_READ) as content:
        path.write_bytes(content)


def _remove(copies_name: str, owner: int) -> None:
    if os.getpid() == owner:
        with suppress(OSError):  # A read-only container may have no temporary folder at all.
            shutil.rmtree(Path(tempfile.gettempdir(), copies_name))
