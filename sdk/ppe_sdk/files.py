"""Where things are kept, and how they are written and hashed."""

import hashlib
import itertools
import os
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from ppe_sdk.errors import InputError, OutputError

PathLike = str | os.PathLike[str]

# The pattern of what a killed write leaves behind.
PARTIAL = f".{'[0-9a-f]' * 12}.partial"
# A URL, of whose two slashes `Path` has made one, or scp's user@host:. A single letter is a Windows drive.
REMOTE = re.compile(r"[a-z][a-z0-9+.-]+:(?=[/\\]|$)|[\w.-]+@[\w.-]+:", re.IGNORECASE)


def local_path(path: PathLike) -> Path:
    """With `~` expanded. A URL is refused, since it would become a folder with a name such as `s3:`."""
    if remote := REMOTE.match(os.fspath(path)):
        raise InputError(
            f"{remote[0]}// addresses are not supported: give a path on this machine, or on a mounted disk"
        )
    return Path(os.path.expanduser(path))  # noqa: PTH111  # `Path.expanduser` raises for a name such as ~draft.jpg.


def optional_path(path: PathLike | None) -> Path | None:
    return None if path is None else local_path(path)


def cache_folder() -> Path:
    return user_cache_path("ppe", appauthor=False)


def home() -> Path:
    """The folder of the default bundle, compiled engines and fitted atlases."""
    return Path(os.environ.get("PPE_HOME") or cache_folder()).expanduser()


def sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def short_hash(*parts: object) -> str:
    """A short name for the things that a cached file was made from."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@contextmanager
def atomic_write(path: Path, approve: Callable[[Path], None] = lambda partial: None) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` only if the block finishes.

    `approve` is shown the finished file at the last moment, and may raise.
    """
    path = local_path(path)
    partial = path.parent / f".{secrets.token_hex(6)}.partial"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            with partial.open("rb+") as stream:
                os.fsync(stream.fileno())
            approve(partial)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from error


def check_writable(path: Path) -> None:
    """For failing before a long job, not after it."""
    path = local_path(path)
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        cause = "it is a folder" if path.is_dir() else f"{folder} is not a folder that can be written to"
        raise OutputError(f"cannot write {path}: {cause}")


def check_apart(source: Path, output: Path) -> None:
    source, output = local_path(source), local_path(output)
    if source.exists() and output.exists() and source.samefile(output):
        raise OutputError(f"cannot write {output}: it is an input, so choose another name")


def write_bytes(path: Path, content: bytes | memoryview) -> None:
    with atomic_write(path) as partial:
        partial.write_bytes(content)


def numbered(path: Path) -> Iterator[Path]:
    """The name itself, and then those to try if it is taken: a.jpg, a-2.jpg, a-3.jpg."""
    yield path
    yield from (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))


def split_named_file(source: str) -> tuple[str | None, Path]:
    """[NAME=]FILE, as the options of a build take it. A file's own name may hold the sign, as epoch=3.pt does."""
    name, equals, file = source.partition("=")
    is_named = equals and name and not Path(source).exists()
    return (name, local_path(file)) if is_named else (None, local_path(source))
