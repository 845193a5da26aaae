"""Joining concurrent requests into one call of an engine."""

import asyncio
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

from ppe_sdk.item_errors import run_isolating_failures
from ppe_sdk.pacing import run_paced
from ppe_server.core.fair_queue import FairQueue

# From items to a result for each.
BatchedCall = Callable[[list[Any]], Any]


@dataclass(frozen=True, eq=False)
class _Entry:
    call: BatchedCall
    items: Sequence[Any]
    result: asyncio.Future


class Batcher:
    """A batch is whatever came while the last one ran, so an idle server adds no wait.

    Only requests with equal calls are joined. `observe` is told the size of each batch.
    """

    def __init__(self, size: int, observe: Callable[[int], None]) -> None:
        self._size, self._observe = size, observe
        self._waiting: FairQueue[_Entry] = FairQueue(lambda entry: not entry.result.done())
        self._thread = ThreadPoolExecutor(1)
        self._worker: asyncio.Task | None = None

    async def submit(self, client: Hashable, call: BatchedCall, items: Sequence[Any]) -> Sequence:
        entry = _Entry(call, items, asyncio.get_running_loop().create_future())
        self._waiting.put(client, entry)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await entry.result

    def close(self) -> None:
        self._thread.shutdown()

    async def _work(self) -> None:
        while batch := self._take():
            self._observe(sum(len(entry.items) for entry in batch))
            try:
                outcomes: Sequence = await asyncio.get_running_loop().run_in_executor(self._thread, self._call, batch)
            except Exception as error:
                outcomes = [error] * len(batch)
            for entry, outcome in zip(batch, outcomes, strict=True):
                if entry.result.done():
                    continue
                if isinstance(outcome, Exception):
                    entry.result.set_exception(outcome)
                else:
                    entry.result.set_result(outcome)

    def _call(self, batch: list[_Entry]) -> Sequence:
        """Paced, so that it shares its engine in short pieces."""
        return run_paced(lambda: None, partial(run_isolating_failures, batch[0].call, [one.items for one in batch]))

    def _take(self) -> list[_Entry]:
        """The request whose turn it is, and others that fit in. Cancelled and expired ones are dropped."""
        batch: list[_Entry] = []
        room = self._size

        def fits(entry: _Entry) -> bool:
            return not batch or (entry.call == batch[0].call and len(entry.items) <= room)

        while room > 0 and (entry := self._waiting.take(fits)):
            batch.append(entry)
            room -= len(entry.items)
        return batch
