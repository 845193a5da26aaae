"""What a backend must offer. `engine.py` adds the locking, batch splitting and checking that all of them share."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from ppe_sdk.bundle.reader import Graph
from ppe_sdk.errors import BackendError

Arrays = dict[str, np.ndarray]


class CompilerError(BackendError):
    """A compiler gave up on a graph. That can take minutes, and would end the same way at the next start."""


class Runner(Protocol):
    """One graph, compiled. It is called by one thread at a time, though not always the same one."""

    max_batch: int

    def run(self, inputs: Mapping[str, np.ndarray]) -> Arrays:
        """Run 1 to `max_batch` contiguous rows. The caller owns the arrays that come back."""

    def close(self) -> None: ...


class Backend(Protocol):
    """A runtime on a device. Its constructor raises BackendError if it cannot run here."""

    device: str
    # Fastest first.
    precisions: Sequence[str]

    def open(self, graph: Graph, precision: str) -> Runner: ...
