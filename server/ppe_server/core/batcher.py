"""Joining concurrent requests into one call of an engine."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from ppe_sdk.item_errors import run_isolating_failures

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
        self._waiting: deque[_Entry] = deque()
        self._thread = ThreadPoolExecutor(1)
        self._worker: asyncio.Task | None = None

    async def submit(self, call: BatchedCall, items: Sequence[Any]) -> Sequence:
        entry = _Entry(call, items, asyncio.get_running_loop().create_future())
        self._waiting.append(entry)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        try:
            return await entry.result
        finally:
            if entry.result.cancelled() and entry in self._waiting:
                self._waiting.remove(entry)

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
        return run_isolating_failures(batch[0].call, [entry.items for entry in batch])

    def _take(self) -> list[_Entry]:
        """The oldest request, and those after it that fit in. Cancelled and expired ones are dropped."""
        batch: list[_Entry] = []
        rest: deque[_Entry] = deque()
        count = 0
        for entry in self._waiting:
            if entry.result.done():
                continue
            if not batch or (entry.call == batch[0].call and count + len(entry.items) <= self._size):
                batch.append(entry)
                count += len(entry.items)
            else:
                rest.append(entry)
        self._waiting = rest
        return batch
