"""Matching the items of this run with those in the record, and giving each new one the name of its output."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ppe_sdk.errors import InputError
from ppe_sdk.files import numbered
from ppe_sdk.images.formats import ENDINGS, FORMAT_BY_ENDING, WRITTEN_ENDINGS, format_of, written_format
from ppe_sdk.images.reading import is_lossless_avif
from ppe_sdk.jobs.job import digest_of
from ppe_sdk.jobs.ledger import Ledger
from ppe_sdk.jobs.listing import Item, names_a_picture

ARRIVALS = """create temp table arrivals (
    place integer primary key, key blob unique, stamp blob, name blob, relative blob, error blob,
    change_time integer)"""


@dataclass(frozen=True)
class _Arrival:
    """An item whose key the record does not have."""

    place: int
    key: bytes
    stamp: bytes
    name: bytes
    relative: bytes
    error: bytes | None
    change_time: int

    @property
    def path(self) -> Path:
        return Path(os.fsdecode(self.key))

    @property
    def output(self) -> Path:
        """The input's own name, with another ending where its format is not written."""
        relative = Path(os.fsdecode(self.relative))
        if relative.suffix.lower() == ".avif" and is_lossless_avif(self.path):
            return relative.with_suffix(".png")
        if relative.suffix.lower() in WRITTEN_ENDINGS:
            return relative
        ending = ENDINGS[written_format(FORMAT_BY_ENDING.get(relative.suffix.lower()) or format_of(self.path))][0]
        return relative.with_suffix(ending) if names_a_picture(relative) else relative.with_name(relative.name + ending)


class ItemMatcher:
    """With a `folder`, each item has a file there."""

    def __init__(self, ledger: Ledger, folder: Path | None, of_texts: bool) -> None:
        self._execute, self._folder, self._of_texts = ledger.database.execute, folder, of_texts
        self.renamed = 0

    def match_items(self, items: Iterable[Item]) -> None:
        """New items come second, when it is known which of the record's are no longer where they were."""
        self._execute("update items set place = null, error = null")
        self._execute(ARRIVALS)
        for place, item in enumerate(items):
            self._place(place, item)
        any_unlisted = self._execute("select 1 from items where place is null").fetchone()
        for arrival in (_Arrival(*row) for row in self._execute("select * from arrivals order by place")):
            number = self._moved_from(arrival) if any_unlisted and not self._of_texts else None
            if number is None:
                self._add(arrival)
            else:
                self._execute("update items set key = ? where number = ?", [arrival.key, number])
                self._update(number, arrival, is_unchanged=True)

    def _place(self, place: int, item: Item) -> None:
        key, stamp, name, relative = map(os.fsencode, (item.key, item.stamp, item.name, item.relative))
        listed = _Arrival(
            place, key, stamp, name, relative, os.fsencode(item.fault) if item.fault else None, item.change_time
        )
        known = self._execute(
            "select number, place, stamp, change_time, digest from items where key = ?", [key]
        ).fetchone()
        if known is None:
            self._execute("insert or ignore into arrivals values (?,?,?,?,?,?,?)", list(vars(listed).values()))
            return
        number, earlier_place, known_stamp, change_time, digest = known
        if earlier_place is None:
            is_untouched = digest is None or change_time == item.change_time
            self._update(number, listed, known_stamp == stamp and (is_untouched or digest == digest_of(item.path)))

    def _update(self, number: int, listed: _Arrival, is_unchanged: bool) -> None:
        done, output = self._execute("select done, output from items where number = ?", [number]).fetchone()
        done = done and is_unchanged and not listed.error and (self._folder is None or self._exists(output))
        self._execute(
            "update items set stamp = ?, name = ?, place = ?, done = ?, error = ?, change_time = ? where number = ?",
            [listed.stamp, listed.name, listed.place, done, listed.error, listed.change_time, number],
        )

    def _moved_from(self, arrival: _Arrival) -> int | None:
        """The number of the item that this one is, if its folder was renamed, moved or copied."""
        size = arrival.stamp.partition(b" ")[0]
        unlisted = "select number, key, output from items where +place is null and"
        if not self._execute(f"{unlisted} stamp between ? and ?", [size + b" ", size + b"!"]).fetchone():
            return None
        for number, key, output in self._execute(f"{unlisted} digest = ?", [digest_of(arrival.path)]):
            if self._folder is None or self._is_same_file(arrival, key, output):
                return number
        # A record of format 1 has no digests. There, the size and the time must single it out.
        alike = self._execute(f"{unlisted} digest is null and stamp = ?", [arrival.stamp]).fetchall()
        named = [number for number, key, output in alike if self._is_same_file(arrival, key, output)]
        return named[0] if len(named) == 1 else None

    def _is_same_file(self, arrival: _Arrival, key: bytes, output: bytes | None) -> bool:
        """Of two with one content: it has kept its name, and either left its old place or would get the same output."""
        before = Path(os.fsdecode(key))
        if before.name != arrival.path.name:
            return False
        has_same_output = self._folder is not None and output == os.fsencode(arrival.output)
        return has_same_output or not before.exists() or before.resolve() == arrival.path.resolve()

    def _add(self, arrival: _Arrival) -> None:
        output = self._claim(self._folder, arrival.output) if self._folder else None
        self._execute(
            "insert into items (key, stamp, name, place, error, change_time, output, folded) "
            "values (:key, :stamp, :name, :place, :error, :change_time, :output, :folded)",
            vars(arrival) | {"output": output, "folded": output and output.lower()},
        )

    def _claim(self, folder: Path, wanted: Path) -> bytes:
        """A name that another item has, in any case, gets a number. A file that no item has claimed is left alone."""
        name = next(filter(self._release, numbered(wanted)))
        if os.path.lexists(folder / name):
            raise InputError(f"{folder / name} exists and this job did not write it: choose another --out")
        self.renamed += name != wanted
        return os.fsencode(name)

    def _release(self, name: Path) -> bool:
        """Whether the name is free. An item that has left the job and has no file gives its name up."""
        folded = os.fsencode(name).lower()
        holder = self._execute("select place, output from items where folded = ?", [folded]).fetchone()
        if holder and (holder[0] is not None or self._exists(holder[1])):
            return False
        self._execute("delete from items where folded = ?", [folded])
        return True

    def _exists(self, output: bytes) -> bool:
        return self._folder is not None and os.path.lexists(self._folder / os.fsdecode(output))
