"""Running a job in this process."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from ppe_cli.jobs.definitions import Job, Outcome, Task
from ppe_sdk.runtimes.threads import usable_cores

MAX_THREADS = 8


def run_here(job: Job, engines: Any, batches: Iterable[list[Task]]) -> Iterator[list[Outcome]]:
    """Several batches are under way at once, so that one is decoded or encoded while another has the engine."""
    threads = max(2, min(usable_cores(), MAX_THREADS)) if job.batch == 1 else 2
    pool = ThreadPoolExecutor(threads)
    running: deque[Future[list[Outcome]]] = deque()
    try:
        for batch in batches:
            running.append(pool.submit(job.process, engines, batch))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
