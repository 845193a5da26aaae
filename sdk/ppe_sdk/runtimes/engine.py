"""A compiled graph: checked against its probes, shared by threads, and run on batches of any size."""

import os
import time
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from ppe_sdk.bundle.reader import Graph
from ppe_sdk.concurrency import FairLock, never_free_in_a_fork
from ppe_sdk.errors import BackendError, PPEError
from ppe_sdk.pacing import PACER, pause
from ppe_sdk.runtimes.interface import Arrays, Runner
from ppe_sdk.runtimes.parity import MEASURES

# Paced work is cut into pieces of about this long.
PIECE_SECONDS = 0.15


@dataclass(frozen=True)
class EngineReport:
    graph: str
    backend: str
    precision: str
    device: str
    parity: str
    seconds_to_load: float
    # The most rows that it runs at once.
    max_batch: int
    # Why each faster backend or precision was not used.
    passed_over: Mapping[str, str]

    def __str__(self) -> str:
        return f"{self.graph}: {self.backend} {self.precision} on {self.device}, {self.parity}"


class Engine:
    """A checked runner that several threads may share."""

    def __init__(self, runner: Runner, graph: Graph, report: EngineReport) -> None:
        self.report, self.max_batch, self._graph = report, runner.max_batch, graph
        self._runner: Runner | None = runner
        self._lock, self._process = FairLock(), os.getpid()
        # At the last run, for each value of the first input.
        self._seconds_a_value = PIECE_SECONDS
        never_free_in_a_fork(runner)

    def run(self, **inputs: np.ndarray) -> Arrays:
        shared = self._graph.info.shared
        row_size = next(values[:1].size for name, values in inputs.items() if name not in shared)

        def rows_that_fit() -> int:
            """A power of two, since a runtime keeps something for each shape that it sees."""
            if PACER.get() is None:
                return self.max_batch
            rows = max(int(PIECE_SECONDS / (self._seconds_a_value * row_size + 1e-9)), 1)
            return min(1 << rows.bit_length() - 1, self.max_batch)

        def run_piece(piece: Mapping[str, np.ndarray]) -> Arrays:
            pause()
            with self._held() as runner:
                started, results = time.perf_counter(), runner.run(piece)
                self._seconds_a_value = (time.perf_counter() - started) / row_size / len(next(iter(results.values())))
            return results

        return _run_in_batches(run_piece, rows_that_fit, inputs, shared)

    def check(self) -> None:
        with self._held() as runner:
            check(runner, self._graph)

    @contextmanager
    def _held(self) -> Iterator[Runner]:
        with self._lock, runtime_errors(self.report.backend):
            if self._runner is None:
                raise BackendError(f"the {self.report.graph} engine has been closed")
            yield self._runner

    def close(self) -> None:
        if os.getpid() != self._process:  # It belongs to the parent of this fork.
            self._runner = None
            return
        with self._lock:
            runner, self._runner = self._runner, None
        if runner is not None:
            runner.close()


def check(runner: Runner, graph: Graph) -> str:
    """Says how closely it reproduces the probes, or raises."""
    probes = graph.probes()
    outputs = _run_in_batches(runner.run, lambda: runner.max_batch, graph.inputs_of(probes), graph.info.shared)
    figures = []
    for name, kind in graph.info.outputs.items():
        measure = MEASURES[kind]
        value = measure.compute(outputs[name], probes[name])
        figures.append(measure.template.format(value))
        if not measure.accepts(value):
            raise BackendError(f"it does not reproduce the bundle's probes ({figures[-1]})")
    return ", ".join(figures)


def _run_in_batches(
    run: Callable[[Arrays], Arrays], size: Callable[[], int], inputs: Mapping[str, np.ndarray], shared: Container[str]
) -> Arrays:
    count = next(len(values) for name, values in inputs.items() if name not in shared)
    outputs: Arrays = {}
    rows = slice(0, 0)
    while rows.stop < count:
        rows = slice(rows.stop, rows.stop + size())
        given = {name: values if name in shared else values[rows] for name, values in inputs.items()}
        piece = run({name: np.ascontiguousarray(values) for name, values in given.items()})
        if rows.start == 0 and rows.stop >= count:
            return piece
        for name, values in piece.items():
            if name not in outputs:
                outputs[name] = np.empty((count, *values.shape[1:]), values.dtype)
            outputs[name][rows] = values
    return outputs


@contextmanager
def runtime_errors(backend: str) -> Iterator[None]:
    """The runtimes' own exceptions share no base class but Exception."""
    try:
        yield
    except PPEError:
        raise
    except Exception as error:
        raise BackendError(f"{backend} failed: {' '.join(str(error).split())}") from error
