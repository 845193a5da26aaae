"""Where things are kept, and how they are written and hashed."""

import hashlib
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from ppe_sdk.errors import OutputError

PathLike = str | os.PathLike[str]

# The pattern of what a killed write leaves behind.
PARTIAL = f".{'[0-9a-f]' * 12}.partial"


def cache_folder() -> Path:
    return user_cache_path("ppe", appauthor=False)


def home() -> Path:
    """The folder of the default bundle, compiled engines and fitted atlases."""
    return Path(os.environ.get("PPE_HOME") or cache_folder()).expanduser()


def sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def key_of(*parts: object) -> str:
    """A short name for the things that a cached file was made from."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` only if the block finishes."""
    partial = path.parent / f".{secrets.token_hex(6)}.partial"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            with partial.open("rb+") as stream:
                os.fsync(stream.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from error


def check_writable(path: Path) -> None:
    """For failing before a long job, not after it."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        cause = "it is a folder" if path.is_dir() else f"{folder} is not a folder that can be written to"
        raise OutputError(f"cannot write {path}: {cause}")


def check_apart(source: Path, output: Path) -> None:
    if source.exists() and output.exists() and source.samefile(output):
        raise OutputError(f"cannot write {output}: it is an input, so choose another name")


def write_bytes(path: Path, content: bytes | memoryview) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)
