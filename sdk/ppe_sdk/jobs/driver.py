"""One run of a job: list, skip what is finished, process, record, and sum up."""

import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import chain, islice
from typing import Protocol

from tqdm import tqdm

from ppe_sdk.editing.plan import Step
from ppe_sdk.errors import InputError
from ppe_sdk.jobs.item_matching import ItemMatcher
from ppe_sdk.jobs.job import Description, Job, Outcome, Task
from ppe_sdk.jobs.ledger import FAILED, Ledger, open_ledger
from ppe_sdk.jobs.listing import Item, PassedOver
from ppe_sdk.jobs.local import LocalExecutor
from ppe_sdk.jobs.outputs import Output
from ppe_sdk.jobs.summary import NAMED, Summary


class _Bar(tqdm):
    """tqdm's own lock is a named semaphore, about which a killed job would leave a warning."""

    _lock = threading.RLock()


@dataclass(frozen=True)
class RunOptions:
    # Do finished items again, as with other settings.
    restart: bool = False
    # The address of a running Ray cluster, and how many workers to use on it.
    ray: str | None = None
    workers: int | None = None
    # Show a progress bar, if the standard error is a terminal.
    progress_bar: bool = False
    # Called with the edits that a job will make, before it makes any.
    on_start: Callable[[tuple[Step, ...]], None] | None = None


class Executor(Protocol):
    def describe(self) -> Description: ...

    def run(self, tasks: Iterable[Task]) -> Generator[list[Outcome], None, None]: ...

    def close(self) -> None: ...


def run_job(job: Job, listed: Iterable[Item | PassedOver], output: Output, options: RunOptions) -> Summary:
    """A bad bundle, filter, text or input is refused before anything is written."""
    summary = Summary(output.path)
    with ExitStack() as opened:
        listed = _begun(listed)
        executor = opened.enter_context(closing(_executor(job, options)))
        description = executor.describe()
        ledger = opened.enter_context(open_ledger(output.record))
        output.begin(ledger)
        ledger.settle(description, job.version_1_identity(description.bundle_id), options.restart)
        matcher = ItemMatcher(ledger, output.item_folder, job.reads_texts)
        matcher.match_items(_inputs(listed, output, summary))
        ledger.commit()
        summary.skipped, summary.renamed = ledger.count("done"), matcher.renamed
        if options.on_start:
            options.on_start(description.steps)

        started = time.perf_counter()
        _process(executor, job, ledger, output, options.progress_bar)
        summary.seconds = time.perf_counter() - started
        summary.done, summary.failed = ledger.count("done") - summary.skipped, ledger.count(FAILED)
        summary.first_failures = [(name, str(error)) for name, _, error in islice(ledger.rows(FAILED), NAMED)]
        output.finish(summary)
    return summary


def _begun(listed: Iterable[Item | PassedOver]) -> Iterator[Item | PassedOver]:
    """Looks as far as the first item, so that an empty or unreadable input leaves no record behind."""
    remaining, seen = iter(listed), []
    for found in remaining:
        seen.append(found)
        if isinstance(found, Item):
            break
    return chain(seen, remaining)


def _executor(job: Job, options: RunOptions) -> Executor:
    if options.ray is None:
        return LocalExecutor(job)
    if job.connection.server:
        raise InputError("a server has its own engines: leave out --ray")
    from ppe_sdk.jobs.cluster import RayExecutor

    return RayExecutor(job, options.ray, options.workers)


def _inputs(listed: Iterable[Item | PassedOver], output: Output, summary: Summary) -> Iterator[Item]:
    for found in listed:
        if isinstance(found, PassedOver):
            summary.pass_over(found.name, found.reason)
        elif found.relative and output.is_result(found):
            summary.pass_over(found.name, "a result of this job")
        else:
            yield found


def _process(executor: Executor, job: Job, ledger: Ledger, output: Output, progress_bar: bool) -> None:
    total, settled = ledger.count(), ledger.count(f"(done or {FAILED})")
    disable = None if progress_bar else True
    with (
        closing(executor.run(ledger.pending(job.reads_texts))) as results,
        _Bar(total=total, initial=settled, unit=" items", disable=disable, leave=False, smoothing=0.05) as progress,
    ):
        for outcomes in results:
            ledger.record([output.store(outcome) for outcome in outcomes])
            progress.update(len(outcomes))
