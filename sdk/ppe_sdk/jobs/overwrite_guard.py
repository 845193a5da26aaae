"""The one rule for outputs: a job replaces or removes only what it wrote itself, and never reads that as an input."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from ppe_sdk.errors import OutputError
from ppe_sdk.files import atomic_write, numbered, sha256
from ppe_sdk.images import xmp
from ppe_sdk.jobs.job import digest_of
from ppe_sdk.jobs.ledger import Ledger
from ppe_sdk.jobs.listing import RECORD_ENDING

# A killed job of format 1 may have written its last pictures this long after its record.
UNDER_WAY_SECONDS = 60
REPLACED = f"{RECORD_ENDING}-replaced"


class ForeignFileError(OutputError):
    """Something else stands where an output would go."""


class OverwriteGuard:
    """The files of one job, by their names within a folder. A file is the job's while it has the bytes that it got."""

    def __init__(self, ledger: Ledger, folder: Path) -> None:
        self._ledger, self.folder, self._real_folder = ledger, folder, folder.resolve()

    def is_own(self, name: str) -> bool:
        path, digests = self.folder / name, self._ledger.written_digests(name)
        return bool(digests) and not path.is_symlink() and digest_of(path) in digests

    def is_replaceable(self, name: str) -> bool:
        return not os.path.lexists(self.folder / name) or self.is_own(name)

    def check_replaceable(self, name: str) -> None:
        if not self.is_replaceable(name):
            raise ForeignFileError(
                f"{self.folder / name} exists and this job did not write it, or it was changed since: "
                "move it away, or choose another --out"
            )

    def is_result(self, path: Path) -> bool:
        """Even if it was changed since. `path` lies in a resolved folder, and may itself be a link."""
        real = Path(os.path.realpath(path)) if path.is_symlink() else path
        is_inside = real.is_relative_to(self._real_folder)
        return is_inside and bool(self._ledger.written_digests(str(real.relative_to(self._real_folder))))

    def writing(self, name: str) -> AbstractContextManager[Path]:
        """Yields a temporary path. What stands at the name is looked at last, just before it would be replaced."""

        def approve(partial: Path) -> None:
            digest = sha256(partial)
            is_new = self._ledger.note_written(name, digest)
            self._ledger.commit()  # First, so that a kill never leaves a result that the job does not know.
            try:
                self.check_replaceable(name)
            except ForeignFileError:
                if is_new:
                    self._ledger.forget_written(name, digest)
                raise
            if is_new:
                self._keep_if_presumed(name)

        return atomic_write(self.folder / name, approve)

    def remove(self, name: str) -> None:
        if self.is_own(name):
            self._keep_if_presumed(name)
            (self.folder / name).unlink(missing_ok=True)

    def adopt_version_1_files(self, tables: Iterable[str]) -> None:
        """A record of format 1 does not say what its job wrote. That is presumed of the files that are no newer than
        it and, if they are pictures, bear our mark."""
        if (recorded := self._ledger.version_1_time) is not None:
            finished = self._no_newer_than(recorded, self._ledger.outputs("done"))
            under_way = self._no_newer_than(
                recorded + UNDER_WAY_SECONDS, self._ledger.outputs("not done and error is null")
            )
            marked = [
                name for name in finished + under_way if xmp.SOURCE_TYPES.encode() in (self.folder / name).read_bytes()
            ]
            for name in marked + self._no_newer_than(recorded, tables):
                self._ledger.note_written(name, sha256(self.folder / name), presumed=True)
        self._ledger.commit()  # Even if the run is refused, since that changes the record's time.

    def _no_newer_than(self, time: float, names: Iterable[str]) -> list[str]:
        return [name for name in names if (path := self.folder / name).is_file() and path.stat().st_mtime <= time]

    def _keep_if_presumed(self, name: str) -> None:
        """It may be a result that the user retouched, so it is moved and never destroyed."""
        digests = self._ledger.written_digests(name)
        if any(digests.values()) and digests.get(digest_of(self.folder / name) or ""):
            kept = next(path for path in numbered(self.folder / REPLACED / name) if not path.exists())
            kept.parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).replace(kept)
