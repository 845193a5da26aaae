"""Walking through inputs of any number, a few at a time."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

from ppe_sdk.errors import InputError

T = TypeVar("T")
U = TypeVar("U")

# Each holds one decoded picture, so this also bounds memory.
MAX_DECODERS = 8


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    try:
        remaining = iter(items)
    except TypeError as error:
        raise InputError(f"expected a list of inputs, not {type(items).__name__}") from error
    while batch := list(islice(remaining, size)):
        yield batch


@contextmanager
def blaming(item: int) -> Iterator[None]:
    """Bad input in the block is this item's fault."""
    try:
        yield
    except InputError as error:
        error.item = item
        raise


def prepared(items: Iterable[T], prepare: Callable[[T], U], ahead: int) -> Iterator[U]:
    """In order. Files and bytes are prepared on other threads, up to `ahead` of the reader.

    Anything else is prepared as it comes, since an iterator may reuse or close it afterwards.
    """

    def work(number: int, item: T) -> U:
        with blaming(number):
            return prepare(item)

    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_DECODERS))
    waiting: deque[Future[U] | U] = deque()

    def take() -> U:
        job = waiting.popleft()
        return job.result() if isinstance(job, Future) else job

    try:
        for number, item in enumerate(items):
            is_encoded = isinstance(item, str | bytes | os.PathLike)
            waiting.append(pool.submit(work, number, item) if is_encoded else work(number, item))
            if len(waiting) > ahead:
                yield take()
        while waiting:
            yield take()
    finally:
        pool.shutdown(cancel_futures=True)
