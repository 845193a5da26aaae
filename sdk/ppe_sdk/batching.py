"""Walking through inputs of any number, a few at a time."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice

from ppe_sdk.errors import InputError
from ppe_sdk.item_errors import tag_item_errors


def batched[T](items: Iterable[T], size: int) -> Iterator[list[T]]:
    try:
        remaining = iter(items)
    except TypeError as error:
        raise InputError(f"expected a list of inputs, not {type(items).__name__}") from error
    while batch := list(islice(remaining, size)):
        yield batch


def prefetch[T, U](items: Iterable[T], prepare: Callable[[T], U], ahead: int, threads: int) -> Iterator[U]:
    """In order. Files and bytes are prepared on other threads, up to `ahead` of the reader.

    Anything else is prepared as it comes, since an iterator may reuse or close it afterwards.
    """

    def work(number: int, item: T) -> U:
        with tag_item_errors(number):
            return prepare(item)

    pool = ThreadPoolExecutor(threads)
    # No variable may hold a failed future: its error would refer to it, and keep the caller's engines alive.
    waiting: deque[Callable[[], U]] = deque()
    try:
        for number, item in enumerate(items):
            if isinstance(item, str | bytes | os.PathLike):
                waiting.append(pool.submit(work, number, item).result)
            else:
                waiting.append(partial(_itself, work(number, item)))
            if len(waiting) > ahead:
                yield waiting.popleft()()
        while waiting:
            yield waiting.popleft()()
    finally:
        pool.shutdown(cancel_futures=True)


def _itself[T](value: T) -> T:
    return value
