"""Walking through inputs of any number, a few at a time."""

import os
from bisect import bisect
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import accumulate, islice
from typing import TypeVar

from ppe_sdk.errors import InputError, ModelError, PPEError
from ppe_sdk.runtimes.threads import usable_cores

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
def blaming(item: int, *also: type[PPEError]) -> Iterator[None]:
    """Bad input in the block is this item's fault."""
    try:
        yield
    except PPEError as error:
        if isinstance(error, (InputError, ModelError, *also)):
            error.item = item
        raise


def each_apart(call: Callable[[list[T]], Sequence[U]], groups: Sequence[Sequence[T]]) -> list[Sequence[U] | PPEError]:
    """Each group's results, from one call for all. A group with a bad item gets the error, and the rest go again."""
    results: dict[int, Sequence[U] | PPEError] = {}
    while remaining := [number for number in range(len(groups)) if number not in results]:
        starts = [0, *accumulate(len(groups[number]) for number in remaining)]
        try:
            found = call([item for number in remaining for item in groups[number]])
        except PPEError as error:
            if error.item is None:
                raise
            place = bisect(starts, error.item) - 1
            error.item -= starts[place]
            results[remaining[place]] = error.with_traceback(None)
        else:
            results |= {number: found[starts[i] : starts[i + 1]] for i, number in enumerate(remaining)}
    return [results[number] for number in range(len(groups))]


def prepared(items: Iterable[T], prepare: Callable[[T], U], ahead: int) -> Iterator[U]:
    """In order. Files and bytes are prepared on other threads, up to `ahead` of the reader.

    Anything else is prepared as it comes, since an iterator may reuse or close it afterwards.
    """

    def work(number: int, item: T) -> U:
        with blaming(number):
            return prepare(item)

    pool = ThreadPoolExecutor(min(usable_cores(), MAX_DECODERS))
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


def _itself(value: T) -> T:
    return value
