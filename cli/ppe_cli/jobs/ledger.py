"""A job's record, in SQLite: its settings, its items, and what has become of each. Only the driver writes it."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from ppe_cli.jobs.definitions import Outcome, Task
from ppe_cli.jobs.listing import Item
from ppe_sdk import InputError, OutputError

VERSION = 1
PAGE = 1000
# Names are bytes, since a file's need not be valid text. `place` is an item's order in this run, or null.
SCHEMA = """
create table if not exists job (settings text);
create table if not exists items (
    number integer primary key, key blob unique, stamp blob, name blob, place integer unique,
    output blob, folded blob unique, done integer default 0, error blob);
create table if not exists payloads (number integer primary key, payload blob);
"""


@contextmanager
def open_ledger(path: Path | None) -> Iterator["Ledger"]:
    """With no path it is kept only for this run."""
    try:
        if path is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path or "", timeout=0)) as database:
            if database.execute("pragma user_version").fetchone()[0] > VERSION:
                raise InputError(f"{path} is the record of a newer release: upgrade ppe-sdk")
            # The lock is held to the end, and lets the log work on shared storage.
            settings = "pragma locking_mode = exclusive; pragma journal_mode = wal; pragma synchronous = normal;"
            database.executescript(f"{settings} pragma user_version = {VERSION}; {SCHEMA}")
            yield Ledger(database)
    except sqlite3.Error as error:
        cause = "another run of this job is using it" if "locked" in str(error) else str(error)
        raise OutputError(f"cannot keep the job's record in {path or 'the temporary folder'}: {cause}") from error


class Ledger:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.renamed = 0

    def begin(
        self,
        settings: dict[str, Any],
        items: Iterable[Item],
        restart: bool,
        folder: Path | None = None,
        output_name: Callable[[Item], str] = str,
    ) -> None:
        """Lists this run's items. With `folder`, each also claims a file there. A refusal changes nothing."""
        with self._database as database:
            self._settle(settings, restart)
            database.execute("update items set place = null, error = null")
            for place, item in enumerate(items):
                key, stamp, name = map(os.fsencode, (item.key, item.stamp, item.name))
                row = database.execute("select stamp, done, output, place from items where key = ?", [key]).fetchone()
                if row is None:
                    output = folder and self._claim(folder, Path(output_name(item)))
                    values = [key, stamp, name, place, output, output and output.lower()]
                    database.execute(
                        "insert into items (key, stamp, name, place, output, folded) values (?,?,?,?,?,?)", values
                    )
                elif row[3] is None:
                    done = row[1] and row[0] == stamp and (folder is None or (folder / os.fsdecode(row[2])).exists())
                    database.execute(
                        "update items set stamp=?, name=?, place=?, done=? where key=?", [stamp, name, place, done, key]
                    )

    def count(self, condition: str = "1") -> int:
        return self._database.execute(f"select count(*) from items where place is not null and {condition}").fetchone()[
            0
        ]

    def pending(self, column: str, folder: Path | None) -> Iterator[Task]:
        """`column` holds the source: key or name. Read a page at a time, so that results can be recorded meanwhile."""
        last = -1
        query = f"select place, number, {column}, output from items where place > ? and not done"
        while rows := self._database.execute(f"{query} order by place limit {PAGE}", [last]).fetchall():
            last = rows[-1][0]
            for _, number, source, output in rows:
                yield Task(number, os.fsdecode(source), folder and str(folder.absolute() / os.fsdecode(output)))  # type: ignore[arg-type]

    def record(self, outcomes: Iterable[Outcome]) -> None:
        with self._database as database:
            for outcome in outcomes:
                error = outcome.error and os.fsencode(outcome.error)
                database.execute(
                    "update items set done = ?, error = ? where number = ?", [not error, error, outcome.number]
                )
                if outcome.payload:
                    database.execute("replace into payloads values (?, ?)", [outcome.number, outcome.payload])

    def rows(self, condition: str = "1") -> Iterator[tuple[str, bytes | None, str | None]]:
        """Each item's name, payload and error, in this run's order."""
        query = "select name, payload, error from items left join payloads using (number) where place is not null"
        for name, payload, error in self._database.execute(f"{query} and {condition} order by place"):
            yield _shown(name), None if error else payload, error and _shown(error)

    def _settle(self, settings: dict[str, Any], restart: bool) -> None:
        database = self._database
        stored = json.loads((database.execute("select settings from job").fetchone() or ["{}"])[0])
        differing = [name for name in stored | settings if stored.get(name) != settings.get(name)]
        if differing and not restart and database.execute("select 1 from items where done").fetchone():
            raise InputError(
                f"the output holds results made with other settings ({', '.join(differing)}): "
                "choose another --out, or replace them with --restart"
            )
        if restart:
            database.execute("update items set done = 0")
        database.execute("delete from job")
        database.execute("insert into job values (?)", [json.dumps(settings)])

    def _claim(self, folder: Path, wanted: Path) -> bytes:
        """A name that another item has, in any case, gets a number. A file that no item has claimed is left alone."""
        for number in count(1):
            name = wanted if number == 1 else wanted.with_stem(f"{wanted.stem}-{number}")
            if not self._database.execute(
                "select 1 from items where folded = ?", [os.fsencode(name).lower()]
            ).fetchone():
                break
        if os.path.lexists(folder / name):
            raise InputError(f"{folder / name} exists and this job did not write it: choose another --out")
        self.renamed += number > 1
        return os.fsencode(name)


def _shown(name: bytes) -> str:
    return name.decode(errors="backslashreplace")
