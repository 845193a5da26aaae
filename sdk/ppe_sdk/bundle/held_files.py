"""Files that stay readable after another process has deleted them."""

import io
import os
import shutil
import tempfile
import weakref
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from ppe_sdk.concurrency import Lock

# Smaller files are read into memory, so that a process with several bundles does not run out of file descriptors.
LARGEST_IN_MEMORY = 400_000


class HeldFiles:
    def __init__(self) -> None:
        self._streams: dict[Path, IO[bytes]] = {}
        self._copies: dict[Path, Path] = {}
        self._lock, self._resources = Lock(), ExitStack()
        self.close = weakref.finalize(self, self._resources.close)

    def hold(self, path: Path) -> int:
        """Returns its size."""
        size = path.stat().st_size
        stream = io.BytesIO(path.read_bytes()) if size <= LARGEST_IN_MEMORY else path.open("rb", buffering=0)
        self._streams[path] = self._resources.enter_context(stream)
        return size

    def locate(self, path: Path) -> Path:
        """The path itself or, once that is gone, a temporary copy of what it held."""
        if path.is_file() or not self.close.alive:
            return path
        with self._lock:
            if path not in self._copies:
                descriptor, copy = tempfile.mkstemp(prefix="ppe-", suffix=path.name)
                self._resources.callback(_remove, Path(copy), os.getpid())
                with os.fdopen(descriptor, "wb") as target:
                    self._streams[path].seek(0)
                    shutil.copyfileobj(self._streams[path], target)
                self._copies[path] = Path(copy)
            return self._copies[path]


def _remove(copy: Path, maker: int) -> None:
    if os.getpid() == maker:  # A forked child leaves its parent's copies alone.
        copy.unlink(missing_ok=True)
