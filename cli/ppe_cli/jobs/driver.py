"""One run of a job: list, skip what is finished, process, record, and sum up."""

import sys
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import typer
from tqdm import tqdm

from ppe_cli.jobs.definitions import Job, Outcome, Task
from ppe_cli.jobs.here import run_here
from ppe_cli.jobs.ledger import Ledger, open_ledger
from ppe_cli.jobs.listing import Item
from ppe_cli.jobs.outputs import write_table
from ppe_sdk.batching import batched
from ppe_sdk.files import PARTIAL

SHOWN_FAILURES = 10


@dataclass(frozen=True)
class Running:
    restart: bool = False
    ray: str | None = None
    workers: int | None = None


@dataclass(frozen=True)
class Folder:
    """A file for each item."""

    path: Path
    name_of: Callable[[Item], str]


@dataclass(frozen=True)
class Rows:
    """One file, or the standard output, written at the end."""

    path: Path | None
    write: Callable[[Ledger], None]
    of_texts: bool = False


def run_job(job: Job, items: Iterable[Item], output: Folder | Rows, running: Running) -> None:
    """Exits with status 1 if any item failed."""
    out = output.path
    folder = output.path if isinstance(output, Folder) else None
    record = folder / ".ppe-job" if folder else out and out.with_name(f".{out.name}.ppe-job")
    failures = folder / "ppe-failures.csv" if folder else out and out.with_suffix(".failures.csv")
    with ExitStack() as opened:
        # A bad bundle, filter or text fails here, before anything is written.
        engines = None if running.ray else opened.enter_context(job.open())
        bundle_id = engines.bundle_id if engines else job.connection.local_bundle_id()
        items = _begun(items)
        ledger = opened.enter_context(open_ledger(record))
        naming = (folder, output.name_of) if isinstance(output, Folder) else ()
        ledger.begin(job.settings() | {"bundle": bundle_id}, items, running.restart, *naming)
        for leftover in folder.rglob(PARTIAL) if folder else ():
            leftover.unlink()
        total, skipped, started = ledger.count(), ledger.count("done"), time.perf_counter()
        tasks = ledger.pending("name" if isinstance(output, Rows) and output.of_texts else "key", folder)
        results = opened.enter_context(closing(_results(job, engines, bundle_id, tasks, running)))
        with tqdm(total=total, initial=skipped, unit=" items", disable=None, leave=False, smoothing=0.05) as progress:
            for outcomes in results if skipped < total else ():
                ledger.record(outcomes)
                progress.update(len(outcomes))
        seconds = time.perf_counter() - started
        if isinstance(output, Rows):
            output.write(ledger)
        failed = _report_failures(ledger, failures)
        done = total - skipped - failed
        summary = f"{done:,} done in {seconds:.1f} s ({done / seconds:.1f} a second), "
        summary += f"{skipped:,} already done, {failed:,} failed"
        renamed = f"; {ledger.renamed} outputs got a number, since their names were taken" if ledger.renamed else ""
        print(f"{summary}{renamed}{f': {out}' if out else ''}", file=sys.stderr)
    if failed:
        raise typer.Exit(1)


def _begun(items: Iterable[Item]) -> Iterator[Item]:
    """Looks at the first, so that an empty or unreadable input leaves no record behind."""
    remaining = iter(items)
    return chain(list(islice(remaining, 1)), remaining)


def _results(
    job: Job, engines: Any, bundle_id: str, tasks: Iterable[Task], running: Running
) -> Generator[list[Outcome], None, None]:
    if running.ray is None:
        yield from run_here(job, engines, batched(tasks, job.batch))
    else:
        from ppe_cli.jobs.on_ray import run_on_ray

        yield from run_on_ray(job, bundle_id, tasks, running.ray, running.workers)


def _report_failures(ledger: Ledger, path: Path | None) -> int:
    failed = ledger.count("error is not null")
    for name, _, error in islice(ledger.rows("error is not null"), SHOWN_FAILURES):
        print(f"failed: {name}: {error}", file=sys.stderr)
    if path is not None and failed:
        write_table(path, ["id", "error"], ([name, error] for name, _, error in ledger.rows("error is not null")))
        print(f"the failures are listed in {path}", file=sys.stderr)
    elif path is not None:
        path.unlink(missing_ok=True)
    return failed
