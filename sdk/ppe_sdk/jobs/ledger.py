"""A job's record, in SQLite: its identity, what has become of each item, and the files that it wrote.

Only the driver writes it. Names are stored as bytes, since a file's need not be valid text.
"""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from ppe_sdk.embedding.index import IndexInfo
from ppe_sdk.errors import InputError, OutputError
from ppe_sdk.jobs.job import Description, Outcome, Task

PAGE = 1000
# The condition, for `count` and `rows`, that picks the items that failed.
FAILED = "error is not null"
# Each script makes the next version from the one before. `place` is an item's order in this run, or null, and
# `folded` is its output's name in lower case.
SCHEMAS = (
    """
    create table if not exists job (settings text);
    create table if not exists items (
        number integer primary key, key blob unique, stamp blob, name blob, place integer unique,
        output blob, folded blob unique, done integer default 0, error blob);
    create table if not exists payloads (number integer primary key, payload blob);
    """,
    """
    alter table items add column digest text;
    alter table items add column change_time integer;
    create index by_digest on items (digest);
    create index by_stamp on items (stamp);
    create table written (name blob, digest text, presumed integer, primary key (name, digest)) without rowid;
    """,
)
VERSION = len(SCHEMAS)


@contextmanager
def open_ledger(path: Path | None) -> Iterator["Ledger"]:
    """With no path it is kept only for this run."""
    try:
        last_written = _last_written(path) if path else 0.0
        if path is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path or "", timeout=0)) as database:
            # Before anything is read: without it the log needs shared memory, which network mounts lack.
            database.execute("pragma locking_mode = exclusive")
            version = database.execute("pragma user_version").fetchone()[0]
            if version > VERSION:
                raise InputError(f"{path} is the record of a newer release: upgrade ppe-sdk")
            database.executescript("pragma journal_mode = wal; pragma synchronous = normal;")
            # Left open, so that the files of format 1 are adopted in the same transaction.
            database.executescript(f"begin immediate; {''.join(SCHEMAS[version:])} pragma user_version = {VERSION};")
            yield Ledger(database, last_written if version == 1 else None)
    except sqlite3.Error as error:
        cause = "another run of this job is using it" if "locked" in str(error) else str(error)
        raise OutputError(f"cannot keep the job's record in {path or 'the temporary folder'}: {cause}") from error


def _last_written(path: Path) -> float:
    files = (path, path.with_name(f"{path.name}-wal"))
    return max((file.stat().st_mtime for file in files if file.exists()), default=0.0)


class Ledger:
    def __init__(self, database: sqlite3.Connection, version_1_time: float | None) -> None:
        self.database = database
        # For a record of format 1, which does not say what the job wrote: when it was last changed.
        self.version_1_time = version_1_time
        # What the payloads hold, if they are vectors.
        self.index: IndexInfo | None = None

    def commit(self) -> None:
        self.database.commit()

    def settle(self, description: Description, version_1_identity: dict[str, Any], restart: bool) -> None:
        """Refuses to mix results that were made in different ways."""
        execute, identity, self.index = self.database.execute, description.identity, description.index
        stored = json.loads((execute("select settings from job").fetchone() or ["{}"])[0])
        wanted = version_1_identity if "job" in stored else identity
        differing = [name for name in stored | wanted if stored.get(name) != wanted.get(name)]
        if differing and not restart and execute("select 1 from items where done").fetchone():
            raise InputError(
                f"the output holds results made with other settings ({', '.join(differing)}): "
                "choose another --out, or replace them with --restart"
            )
        if restart:
            execute("update items set done = 0")
        execute("delete from job")
        execute("insert into job values (?)", [json.dumps(identity)])

    def count(self, condition: str = "1") -> int:
        query = f"select count(*) from items where place is not null and {condition}"
        return self.database.execute(query).fetchone()[0]

    def pending(self, of_texts: bool) -> Iterator[Task]:
        """Read a page at a time, so that results can be recorded meanwhile."""
        last = -1
        query = (
            f"select place, number, {'stamp' if of_texts else 'key'}, output from items "
            f"where place > ? and not done and error is null order by place limit {PAGE}"
        )
        while rows := self.database.execute(query, [last]).fetchall():
            last = rows[-1][0]
            for _, number, source, output in rows:
                yield Task(number, os.fsdecode(source), output and os.fsdecode(output))

    def record(self, outcomes: Iterable[Outcome]) -> None:
        """An item's digest stays that of the input from which its last result was made."""
        with self.database as database:
            for outcome in outcomes:
                number = outcome.task.number
                if outcome.error:
                    database.execute(
                        "update items set error = ? where number = ?", [os.fsencode(outcome.error), number]
                    )
                    continue
                database.execute("update items set done = 1, digest = ? where number = ?", [outcome.digest, number])
                if outcome.payload:
                    database.execute("replace into payloads values (?, ?)", [number, outcome.payload])

    def input_digest(self, task: Task) -> str | None:
        return self.database.execute("select digest from items where number = ?", [task.number]).fetchone()[0]

    def rows(self, condition: str = "1") -> Iterator[tuple[str, bytes | None, str | None]]:
        """Each item's name, payload and error, in this run's order."""
        query = "select name, payload, error from items left join payloads using (number) where place is not null"
        for name, payload, error in self.database.execute(f"{query} and {condition} order by place"):
            yield _shown(name), None if error else payload, error and _shown(error)

    def outputs(self, condition: str) -> Iterator[str]:
        query = f"select output from items where output is not null and {condition} order by number"
        return (os.fsdecode(output) for (output,) in self.database.execute(query))

    def note_written(self, name: str, digest: str, presumed: bool = False) -> bool:
        """Whether it is new. It is not committed."""
        query = "insert or ignore into written values (?, ?, ?)"
        return self.database.execute(query, [os.fsencode(name), digest, presumed]).rowcount > 0

    def forget_written(self, name: str, digest: str) -> None:
        with self.database as database:
            database.execute("delete from written where name = ? and digest = ?", [os.fsencode(name), digest])

    def written_digests(self, name: str) -> dict[str, bool]:
        """The SHA-256 of everything that the job has written under this name, and whether that is only presumed."""
        return dict(self.database.execute("select digest, presumed from written where name = ?", [os.fsencode(name)]))


def _shown(name: bytes) -> str:
    return name.decode(errors="backslashreplace")
