"""Compiled engines on disk. A key names all that an engine depends on; the file's name adds its own hash."""

import hashlib
import logging
import sys
from contextlib import suppress
from pathlib import Path

from ppe_sdk.errors import OutputError
from ppe_sdk.files import home, sha256, write_bytes

log = logging.getLogger(__name__)


def source_digest(module: str) -> str:
    """For the key of an engine that this module's code shapes."""
    return sha256(Path(str(sys.modules[module].__file__)))


def _entries(key: str) -> list[Path]:
    return list((home() / "engines").glob(f"{key}.*"))


def find(key: str) -> Path | None:
    """The entry for this key, unless it is absent or damaged: runtimes may crash on a damaged one."""
    with suppress(OSError):
        return next((path for path in _entries(key) if path.suffix == f".{sha256(path)[:16]}"), None)
    return None


def store(key: str, content: bytes | memoryview) -> None:
    """A folder that cannot be written costs only time, so it is no error."""
    path = home() / "engines" / f"{key}.{hashlib.sha256(content).hexdigest()[:16]}"
    try:
        outdated = [entry for entry in _entries(key) if entry != path]
        write_bytes(path, content)
        for entry in outdated:
            entry.unlink(missing_ok=True)
    except (OutputError, OSError) as error:
        log.warning("this engine will be compiled again at the next start: %s", error)


def drop(key: str) -> None:
    with suppress(OSError):
        for entry in _entries(key):
            entry.unlink()
