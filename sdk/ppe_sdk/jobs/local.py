"""Running a job in this process."""

from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor

from ppe_sdk.batching import batched
from ppe_sdk.jobs.job import Description, Job, Outcome, Task
from ppe_sdk.runtimes.threads import usable_cores

MAX_THREADS = 8


class LocalExecutor:
    def __init__(self, job: Job) -> None:
        self._job, self._engines = job, job.open()

    def describe(self) -> Description:
        return self._job.describe(self._engines)

    def run(self, tasks: Iterable[Task]) -> Generator[list[Outcome], None, None]:
        """Several batches are under way at once, so that one is decoded or encoded while another has the engine."""
        threads = max(2, min(usable_cores(), MAX_THREADS)) if self._job.batch == 1 else 2
        pool = ThreadPoolExecutor(threads)
        running: deque[Future[list[Outcome]]] = deque()
        try:
            for batch in batched(tasks, self._job.batch):
                running.append(pool.submit(self._job.process, self._engines, batch))
                if len(running) > threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)

    def close(self) -> None:
        self._engines.close()
