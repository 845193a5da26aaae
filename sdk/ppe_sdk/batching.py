"""Walking through inputs of any number, a few at a time."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

from ppe_sdk.errors import InputError

T = TypeVar("T")


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    try:
        remaining = iter(items)
    except TypeError as error:
        raise InputError(f"expected a list of inputs, not {type(items).__name__}") from error
    while batch := list(islice(remaining, size)):
        yield batch
