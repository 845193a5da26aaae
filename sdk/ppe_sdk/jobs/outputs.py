"""Where a job's results go: into a file for each item, into files of rows, or to a stream."""

import errno
import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from fnmatch import filter as matching
from pathlib import Path
from typing import Protocol, TextIO

from ppe_sdk.errors import OutputError
from ppe_sdk.files import PARTIAL, check_writable, numbered
from ppe_sdk.jobs.job import Outcome
from ppe_sdk.jobs.ledger import Ledger
from ppe_sdk.jobs.listing import RECORD_ENDING, Item
from ppe_sdk.jobs.overwrite_guard import ForeignFileError, OverwriteGuard
from ppe_sdk.jobs.row_writers import write_failures
from ppe_sdk.jobs.summary import Summary

FOLDER_FAILURES = "ppe-failures.csv"
# These concern one name. Any other failure to write, such as a full disk, ends the job.
NAME_ERRORS = (errno.ENAMETOOLONG, errno.ENOTDIR, errno.EEXIST, errno.EINVAL, errno.EILSEQ)


class Output(Protocol):
    # What the summary calls it; where the job's record lies; and the folder in which each item has a file.
    path: Path | None
    record: Path | None
    item_folder: Path | None

    def begin(self, ledger: Ledger) -> None:
        """Refuses now what could not be written at the end."""

    def is_result(self, item: Item) -> bool: ...

    def store(self, outcome: Outcome) -> Outcome:
        """Returns what the record is to keep."""

    def finish(self, summary: Summary) -> None: ...


class FolderOutput:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.path: Path | None = folder
        self.record: Path | None = folder / RECORD_ENDING
        self.item_folder: Path | None = folder
        check_writable(folder / RECORD_ENDING)

    def begin(self, ledger: Ledger) -> None:
        self._ledger, self._guard = ledger, OverwriteGuard(ledger, self._folder)
        self._guard.adopt_version_1_files([FOLDER_FAILURES])
        self._remove_partial_files()

    def is_result(self, item: Item) -> bool:
        return self._guard.is_result(item.path)

    def store(self, outcome: Outcome) -> Outcome:
        name = outcome.task.output or ""
        if outcome.payload is None:
            return self._without_earlier_result(outcome, name)
        try:
            with self._guard.writing(name) as partial:
                partial.write_bytes(outcome.payload)
        except OutputError as error:
            if not isinstance(error, ForeignFileError) and getattr(error.__cause__, "errno", None) not in NAME_ERRORS:
                raise
            return replace(outcome, payload=None, error=str(error))
        return replace(outcome, payload=None)

    def finish(self, summary: Summary) -> None:
        outdated = (self._folder / name for name in self._ledger.outputs("place is null and not done"))
        summary.left_over = list(filter(os.path.exists, outdated))
        _list_failures(self._ledger, self._guard, FOLDER_FAILURES, summary)

    def _without_earlier_result(self, failure: Outcome, name: str) -> Outcome:
        """It is removed if the same input could make it again. Otherwise it is the only copy, and is named instead."""
        if not self._guard.is_own(name):
            return failure
        if failure.digest is None or failure.digest != self._ledger.input_digest(failure.task):
            return replace(failure, error=f"{failure.error}; {self._folder / name} still holds its old result")
        self._guard.remove(name)
        return failure

    def _remove_partial_files(self) -> None:
        """What a killed run left. Folders that the job has no results in may be another's."""
        for folder in {self._folder / Path(name).parent for name in self._ledger.outputs("not done")}:
            for name in matching(os.listdir(folder), PARTIAL) if os.path.isdir(folder) else ():  # noqa: PTH112, PTH208
                (folder / name).unlink(missing_ok=True)


class FileOutput:
    """Written at the end. `writers` holds a function for the main file, and for any that goes with it."""

    def __init__(self, path: Path, writers: Mapping[Path, Callable[[Ledger, Path], None]]) -> None:
        self._folder, self._writers, self._failures = path.parent, writers, path.with_suffix(".failures.csv").name
        self.path: Path | None = path
        self.record: Path | None = path.with_name(f".{path.name}{RECORD_ENDING}")
        self.item_folder: Path | None = None
        check_writable(path)

    def begin(self, ledger: Ledger) -> None:
        self._ledger, self._guard = ledger, OverwriteGuard(ledger, self._folder)
        self._guard.adopt_version_1_files([self._failures, *(path.name for path in self._writers)])
        self._check_replaceable()

    def is_result(self, item: Item) -> bool:
        return self._guard.is_result(item.path)

    def store(self, outcome: Outcome) -> Outcome:
        return outcome

    def finish(self, summary: Summary) -> None:
        with ExitStack() as written:
            for path, write in self._writers.items():
                write(self._ledger, written.enter_context(self._guard.writing(path.name)))
            self._check_replaceable()  # Files that go together are replaced together, or not at all.
        _list_failures(self._ledger, self._guard, self._failures, summary)

    def _check_replaceable(self) -> None:
        for path in self._writers:
            self._guard.check_replaceable(path.name)


class StreamOutput:
    """Nothing is kept for another run."""

    path: Path | None = None
    record: Path | None = None
    item_folder: Path | None = None

    def __init__(self, stream: TextIO, write: Callable[[Ledger, TextIO], None]) -> None:
        self._stream, self._write = stream, write

    def begin(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def is_result(self, item: Item) -> bool:
        return False

    def store(self, outcome: Outcome) -> Outcome:
        return outcome

    def finish(self, summary: Summary) -> None:
        self._write(self._ledger, self._stream)


def _list_failures(ledger: Ledger, guard: OverwriteGuard, usual_name: str, summary: Summary) -> None:
    name = next(filter(guard.is_replaceable, map(str, numbered(Path(usual_name)))))
    if not summary.failed:
        return guard.remove(name)
    with guard.writing(name) as partial:
        write_failures(ledger, partial)
    summary.failures_file = guard.folder / name
    return None
