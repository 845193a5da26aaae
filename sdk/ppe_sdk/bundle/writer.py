"""Changing a bundle atomically: new files go in beside the old ones, and one rename of the manifest switches over."""

import dataclasses
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ppe_sdk.bundle.layout import FILES, MANIFEST, SPACE, TOKENIZER
from ppe_sdk.bundle.manifest import STORED_NAME, FileInfo, Manifest, NewerBundleError, read_manifest
from ppe_sdk.errors import BundleError, OutputError
from ppe_sdk.files import atomic_write, sha256, write_bytes

LOCK = ".lock"
SET_ASIDE = "set-aside"
# Files that any build can make again.
DERIVED = (".onnx", ".weights", ".probes.safetensors", TOKENIZER, SPACE)
# The recipes of trained files.
SHIPPED, USERS_OWN = "shipped", "the user's own"


class BundleWriter:
    def __init__(self, folder: Path, manifest: Manifest, previous: Manifest | None) -> None:
        self.folder, self.manifest, self.previous = folder, manifest, previous
        # The stored names of the user's files that the new bundle cannot hold. They are moved, and not deleted.
        self.moved_aside: set[str] = set()

    def set_aside(self, name: str) -> None:
        if self.previous is not None:
            self.moved_aside.add(self.previous.stored_name(name))

    def path(self, name: str) -> Path:
        return self.folder / FILES / self.manifest.stored_name(name)

    def keep(self, name: str, recipe: str) -> bool:
        """Carry a file over from the previous bundle, if it is intact and was made by this recipe."""
        info = self.previous.files.get(name) if self.previous else None
        if info is None or info.recipe != recipe or intact_file(self.folder, self.previous, name) is None:
            return False
        self.manifest.files[name] = info
        return True

    def users_own(self, prefix: str) -> list[str]:
        """The previous bundle's files of this kind that the user added."""
        files = self.previous.files if self.previous else {}
        return [name for name, file in files.items() if name.startswith(prefix) and file.recipe == USERS_OWN]

    def add(self, name: str, recipe: str, content: bytes | Callable[[Path], object]) -> None:
        """`content` is the file's bytes, or a function that writes them to a path."""
        staged = self.folder / FILES / f"{'0' * 16}-{name}"
        with atomic_write(staged) as partial:
            partial.write_bytes(content) if isinstance(content, bytes) else content(partial)
        self.manifest.files[name] = FileInfo(sha256(staged), staged.stat().st_size, recipe)
        staged.replace(self.path(name))


@contextmanager
def writing_bundle(folder: Path, plan: Callable[[Manifest | None], Manifest]) -> Iterator[BundleWriter]:
    """`plan` turns the previous manifest, if there is a readable one, into the start of the new one."""
    lock = FileLock(folder / FILES / LOCK, timeout=0)
    try:
        _refuse_foreign(folder)
        (folder / FILES).mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout as error:
        raise BundleError(f"another process is writing the bundle at {folder}") from error
    except OSError as error:
        raise OutputError(f"cannot write {folder}: {error.strerror}") from error
    try:
        previous = read_sound_manifest(folder)
        writer = BundleWriter(folder, plan(previous), previous)
        if previous is None and (folder / MANIFEST).exists():  # Nothing says any more which files are the user's.
            stored = (path.name for path in (folder / FILES).iterdir() if STORED_NAME.fullmatch(path.name))
            writer.moved_aside.update(name for name in stored if not name.endswith(DERIVED))
        yield writer
        write_bytes(folder / MANIFEST, writer.manifest.encode())
        _sweep(writer)
    finally:
        lock.release()


def amending_bundle(folder: Path) -> AbstractContextManager[BundleWriter]:
    """For adding files to a bundle that is there."""

    def unchanged(previous: Manifest | None) -> Manifest:
        if previous is None:
            raise BundleError(f"the bundle at {folder} is gone or damaged: run `ppe build`")
        return dataclasses.replace(previous, files=dict(previous.files))

    return writing_bundle(folder, unchanged)


def _refuse_foreign(folder: Path) -> None:
    if not folder.exists() or (folder / FILES / LOCK).exists() or not any(folder.iterdir()):
        return
    stored = list((folder / FILES).glob("*"))
    if not stored or not all(STORED_NAME.fullmatch(path.name) for path in stored):
        raise BundleError(f"{folder} holds other files and is not a bundle: choose a new or empty folder")


def read_sound_manifest(folder: Path) -> Manifest | None:
    try:
        return read_manifest(folder / MANIFEST)
    except NewerBundleError:
        raise
    except BundleError:
        return None


def intact_file(folder: Path, manifest: Manifest | None, name: str) -> Path | None:
    """A bundle's file, whatever state its others are in."""
    if manifest is None or name not in manifest.files:
        return None
    path = folder / FILES / manifest.stored_name(name)
    return path if path.is_file() and sha256(path) == manifest.files[name].sha256 else None


def _sweep(writer: BundleWriter) -> None:
    """Remove what the new manifest does not list, and what killed builds left."""
    wanted = {writer.manifest.stored_name(name) for name in writer.manifest.files}
    writer.moved_aside -= wanted
    for path in (writer.folder / FILES).iterdir():
        with suppress(OSError):
            if path.name in writer.moved_aside:
                (writer.folder / SET_ASIDE).mkdir(exist_ok=True)
                path.replace(writer.folder / SET_ASIDE / path.name)
            elif path.name not in wanted and (STORED_NAME.fullmatch(path.name) or path.suffix == ".partial"):
                path.unlink()
