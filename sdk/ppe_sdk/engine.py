"""Compiling a bundle's graph for this device, checking it, and running it on batches of any size."""

import logging
import threading
import time
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np

from ppe_sdk.bundle import Graph
from ppe_sdk.errors import BackendError, InputError, PPEError
from ppe_sdk.parity import MEASURES
from ppe_sdk.runtimes import BACKENDS, PRECISIONS, load_backend
from ppe_sdk.runtimes.protocol import Arrays, Backend, Runner

log = logging.getLogger(__name__)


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

    def __init__(self, runner: Runner, report: EngineReport, shared: Container[str]) -> None:
        self.report, self.max_batch, self._shared = report, runner.max_batch, shared
        self._runner: Runner | None = runner
        self._lock = threading.Lock()

    def run(self, **inputs: np.ndarray) -> Arrays:
        with self._lock, _runtime_errors(self.report.backend):
            if self._runner is None:
                raise BackendError(f"the {self.report.graph} engine has been closed")
            return _run_in_pieces(self._runner, inputs, self._shared)

    def close(self) -> None:
        with self._lock:
            runner, self._runner = self._runner, None
        if runner is not None:
            runner.close()


def open_engine(graph: Graph, backend: str = "auto", precision: str = "auto") -> Engine:
    """The fastest engine allowed by `backend` and `precision` that reproduces the bundle's probes on this device."""
    passed_over: dict[str, str] = {}
    for name, runtime, option in _candidates(graph, backend, precision, passed_over):
        started = time.perf_counter()
        try:
            with _runtime_errors(name), ExitStack() as on_failure:
                runner = on_failure.enter_context(closing(runtime.open(graph, option)))
                parity = check(partial(_run_in_pieces, runner, shared=graph.info.shared), graph)
                on_failure.pop_all()
        except BackendError as error:
            passed_over[f"{name} {option}"] = str(error)
            continue
        for choice, reason in passed_over.items():
            # A backend that is absent is no news. One that is here and failed is.
            log.log(
                logging.INFO if choice in BACKENDS else logging.WARNING,
                "%s: not using %s: %s",
                graph.name,
                choice,
                reason,
            )
        seconds = time.perf_counter() - started
        report = EngineReport(graph.name, name, option, runtime.device, parity, seconds, runner.max_batch, passed_over)
        return Engine(runner, report, graph.info.shared)
    raise BackendError(f"cannot run the {graph.name} graph with {_listing(passed_over)}")


def require_backend(backend: str, precision: str) -> None:
    """Raise what `open_engine` would for this choice, as far as that is known without a graph."""
    passed_over: dict[str, str] = {}
    if not any(_usable_backends(backend, precision, passed_over)):
        raise BackendError(f"cannot use {_listing(passed_over)}")


def _listing(passed_over: Mapping[str, str]) -> str:
    return "; nor ".join(f"{choice}: {reason}" for choice, reason in passed_over.items())


def _usable_backends(backend: str, precision: str, passed_over: dict[str, str]) -> Iterator[tuple[str, Backend]]:
    """The backends that can run here in this precision, fastest first. `passed_over` learns why the others cannot."""
    for kind, value, known in (("backend", backend, BACKENDS), ("precision", precision, PRECISIONS)):
        if value not in ("auto", *known):
            raise InputError(f"unknown {kind} {value!r}: choose from auto, {', '.join(known)}")
    for name in BACKENDS if backend == "auto" else [backend]:
        try:
            with _runtime_errors(name):
                runtime = load_backend(name)
        except BackendError as error:
            passed_over[name] = str(error)
            continue
        if precision in ("auto", *runtime.precisions):
            yield name, runtime
        else:
            passed_over[name] = f"on {runtime.device} it offers {' and '.join(runtime.precisions)}, not {precision}"


def _candidates(
    graph: Graph, backend: str, precision: str, passed_over: dict[str, str]
) -> Iterator[tuple[str, Backend, str]]:
    for name, runtime in _usable_backends(backend, precision, passed_over):
        options = runtime.precisions if precision == "auto" else [precision]
        for option in ["fp32"] if graph.info.precisions == ["fp32"] else options:
            yield name, runtime, option


def check(run: Callable[[Arrays], Arrays], graph: Graph) -> str:
    """Says how closely `run` reproduces the probes, or raises."""
    probes = graph.probes()
    outputs = run(graph.inputs_of(probes))
    figures = []
    for name, kind in graph.info.outputs.items():
        measure = MEASURES[kind]
        value = measure.compute(outputs[name], probes[name])
        figures.append(measure.template.format(value))
        if not measure.accepts(value):
            raise BackendError(f"it does not reproduce the bundle's probes ({figures[-1]})")
    return ", ".join(figures)


def _run_in_pieces(runner: Runner, inputs: Mapping[str, np.ndarray], shared: Container[str]) -> Arrays:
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
def _runtime_errors(backend: str) -> Iterator[None]:
    """The runtimes' own exceptions share no base class but Exception."""
    try:
        yield
    except PPEError:
        raise
    except Exception as error:
        raise BackendError(f"{backend} failed: {' '.join(str(error).split())}") from error
