"""Telling which item of a list an error is about, so that the other items can go on."""

from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate

from ppe_sdk.errors import InputError, ModelError, PPEError


@contextmanager
def tag_item_errors(item: int, *also: type[PPEError]) -> Iterator[None]:
    """Bad input in the block is this item's fault."""
    try:
        yield
    except PPEError as error:
        if isinstance(error, (InputError, ModelError, *also)):
            error.item = item
        raise


def run_isolating_failures[T, U](
    call: Callable[[list[T]], Sequence[U]], groups: Sequence[Sequence[T]]
) -> list[Sequence[U] | PPEError]:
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
