"""The one rule for outputs: a job replaces or removes only what it wrote itself, and never reads that as an input."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from ppe_sdk.errors import OutputError
from ppe_sdk.files import atomic_write, sha256
from ppe_sdk.images import xmp
from ppe_sdk.jobs.definitions import digest_of
from ppe_sdk.jobs.ledger import Ledger

# A job of format 1 wrote a file within this many seconds of its record: a table before it, or a last picture after.
VERSION_1_SECONDS = 60


class ForeignFileError(OutputError):
    """Something else stands where an output would go."""


class OwnFiles:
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

        return atomic_write(self.folder / name, approve)

    def remove(self, name: str) -> None:
        if self.is_own(name):
            (self.folder / name).unlink()

    def adopt_version_1_pictures(self) -> None:
        """Those that bear our mark, and are no newer than the record, unless they were under way when it stopped."""
        if self._ledger.version_1_time is None:
            return
        for condition, allowance in (("done", 0), ("not done and error is null", VERSION_1_SECONDS)):
            names = self._written_within(list(self._ledger.outputs(condition)), -float("inf"), allowance)
            self._adopt(name for name in names if xmp.SOURCE_TYPES.encode() in (self.folder / name).read_bytes())

    def adopt_version_1_tables(self, names: Iterable[str]) -> None:
        self._adopt(self._written_within(names, -VERSION_1_SECONDS, 0))

    def _written_within(self, names: Iterable[str], earliest: float, latest: float) -> list[str]:
        recorded = self._ledger.version_1_time
        if recorded is None:
            return []
        present = (name for name in names if (self.folder / name).is_file())
        return [name for name in present if earliest <= (self.folder / name).stat().st_mtime - recorded <= latest]

    def _adopt(self, names: Iterable[str]) -> None:
        for name in names:
            self._ledger.note_written(name, sha256(self.folder / name))
