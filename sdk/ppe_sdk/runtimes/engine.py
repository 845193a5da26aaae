"""A compiled graph: checked against its probes, shared by threads, and run on batches of any size."""

import os
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from ppe_sdk.bundle.reader import Graph
from ppe_sdk.concurrency import Lock, never_free_in_a_fork
from ppe_sdk.errors import BackendError, PPEError
from ppe_sdk.runtimes.interface import Arrays, Runner
from ppe_sdk.runtimes.parity import INT8_MEASURES, MEASURES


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
        self._lock, self._process = Lock(), os.getpid()
        never_free_in_a_fork(runner)

    def run(self, **inputs: np.ndarray) -> Arrays:
        with self._held() as runner:
            return _run_in_batches(runner, inputs, self._graph.info.shared)

    def check(self) -> None:
        with self._held() as runner:
            check(runner, self._graph, self.report.precision)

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


def check(runner: Runner, graph: Graph, precision: str) -> str:
    """Says how closely it reproduces the probes, or raises."""
    probes = graph.probes()
    outputs = _run_in_batches(runner, graph.inputs_of(probes), graph.info.shared)
    figures = []
    for name, kind in graph.info.outputs.items():
        measure = (INT8_MEASURES if precision == "int8" else MEASURES)[kind]
        value = measure.compute(outputs[name], probes[name])
        figures.append(measure.template.format(value))
        if not measure.accepts(value):
            raise BackendError(f"it does not reproduce the bundle's probes ({figures[-1]})")
    return ", ".join(figures)


def _run_in_batches(runner: Runner, inputs: Mapping[str, np.ndarray], shared: Container[str]) -> Arrays:
    count = next(len(values) for name, values in inputs.items() if name not in shared)
    outputs: Arrays = {}
    for start in range(0, count, runner.max_batch):
        rows = slice(start, start + runner.max_batch)
        given = {name: values if name in shared else values[rows] for name, values in inputs.items()}
        piece = runner.run({name: np.ascontiguousarray(values) for name, values in given.items()})
        if count <= runner.max_batch:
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
