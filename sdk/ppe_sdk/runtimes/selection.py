"""Choosing a backend and a precision for a graph: the fastest that works here."""

import logging
import time
import timeit
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from importlib.metadata import packages_distributions, version

import numpy as np

from ppe_sdk.bundle.reader import Graph
from ppe_sdk.errors import BackendError, InputError
from ppe_sdk.files import short_hash
from ppe_sdk.runtimes import cache, registry
from ppe_sdk.runtimes.engine import Engine, EngineReport, check, runtime_errors
from ppe_sdk.runtimes.interface import Backend
from ppe_sdk.runtimes.registry import PRECISIONS

log = logging.getLogger(__name__)

TIMED_RUNS = 5


def open_engine(graph: Graph, backend: str = "auto", precision: str = "auto") -> Engine:
    """The fastest engine allowed by `backend` and `precision` that reproduces the bundle's probes on this device.

    The built-in backends have a fixed order. One from another package is timed against the first of them that works.
    """
    passed_over: dict[str, str] = {}
    names = _names(backend, precision)
    plugins = [name for name in names if name not in registry.BUILT_IN] if backend == "auto" else []
    groups = [[name for name in names if name not in plugins], *([name] for name in plugins)]
    engine = (
        _fastest(graph, groups, precision, passed_over) if plugins else _first(graph, names, precision, passed_over)
    )
    if engine is None:
        raise BackendError(f"cannot run the {graph.name} graph with {_listing(passed_over)}")
    for choice, reason in passed_over.items():
        # A backend that is absent or slower is no news. One that is here and failed is.
        log.log(
            logging.INFO if choice in names else logging.WARNING, "%s: not using %s: %s", graph.name, choice, reason
        )
    engine.report = replace(engine.report, passed_over=passed_over)
    return engine


def require_backend(backend: str, precision: str) -> None:
    """Raise what `open_engine` would for this choice, as far as that is known without a graph."""
    passed_over: dict[str, str] = {}
    if not any(_usable(_names(backend, precision), precision, passed_over)):
        raise BackendError(f"cannot use {_listing(passed_over)}")


def _names(backend: str, precision: str) -> list[str]:
    # Other packages bring only GPU backends, and looking for them takes time.
    built_in = backend in registry.BUILT_IN or (backend == "auto" and not registry.has_driver())
    known = list(registry.BUILT_IN if built_in else registry.backends())
    for kind, value, choices in (("backend", backend, known), ("precision", precision, PRECISIONS)):
        if value not in ("auto", *choices):
            raise InputError(f"unknown {kind} {value!r}: choose from auto, {', '.join(choices)}")
    return known if backend == "auto" else [backend]


def _listing(passed_over: Mapping[str, str]) -> str:
    return "; nor ".join(f"{choice}: {reason}" for choice, reason in passed_over.items())


def _usable(names: Iterable[str], precision: str, passed_over: dict[str, str]) -> Iterator[tuple[str, Backend]]:
    """Those that can run here in this precision. `passed_over` learns why the others cannot."""
    for name in names:
        try:
            with runtime_errors(name):
                runtime = registry.load_backend(name)
        except BackendError as error:
            passed_over[name] = str(error)
            continue
        if precision in ("auto", *runtime.precisions):
            yield name, runtime
        else:
            passed_over[name] = f"on {runtime.device} it offers {' and '.join(runtime.precisions)}, not {precision}"


def _precisions(graph: Graph, runtime: Backend, asked: str) -> list[str]:
    """Those to try, in order. int8 is less exact, so it is only used when asked for, and only for CLIP's pictures."""
    if graph.info.precisions == ["fp32"]:
        return ["fp32"]
    if asked == "auto" or (asked == "int8" and graph.name != "image"):
        return [option for option in runtime.precisions if option != "int8"]
    return [asked]


def _first(graph: Graph, names: Iterable[str], precision: str, passed_over: dict[str, str]) -> Engine | None:
    for name, runtime in _usable(names, precision, passed_over):
        for option in _precisions(graph, runtime, precision):
            started = time.perf_counter()
            try:
                with runtime_errors(name), ExitStack() as on_failure:
                    runner = on_failure.enter_context(closing(runtime.open(graph, option)))
                    parity = check(runner, graph, option)
                    on_failure.pop_all()
            except BackendError as error:
                passed_over[f"{name} {option}"] = str(error)
                continue
            seconds = time.perf_counter() - started
            report = EngineReport(graph.name, name, option, runtime.device, parity, seconds, runner.max_batch, {})
            return Engine(runner, graph, report)
    return None


def _fastest(graph: Graph, groups: list[list[str]], precision: str, passed_over: dict[str, str]) -> Engine | None:
    """The winner is remembered for as long as the graph, the packages and its device stay the same."""
    owners = packages_distributions()
    packages = [package for entry in registry.backends().values() for package in entry.packages]
    versions = sorted({(owner, version(owner)) for package in packages for owner in owners.get(package, ())})
    key = f"{graph.name}-choice-{short_hash(graph.digest('fp32'), graph.info.max_batch, precision, versions)}"
    if path := cache.find(key):
        name, device = path.read_text().split("\n")
        group = next((group for group in groups if name in group), [])
        if engine := _first(graph, group, precision, passed_over):
            if (engine.report.backend, engine.report.device) == (name, device):
                passed_over |= {other[0]: f"{name} was measured to be faster" for other in groups if other != group}
                return engine
            engine.close()
    engines = [engine for group in groups if (engine := _first(graph, group, precision, passed_over))]
    if len(engines) < 2:
        return engines[0] if engines else None
    best, *others = sorted(engines, key=partial(_cost, graph))
    for other in others:
        passed_over[other.report.backend] = f"it was measured to be slower than {best.report.backend}"
        other.close()
    cache.store(key, f"{best.report.backend}\n{best.report.device}".encode())
    return best


def _cost(graph: Graph, engine: Engine) -> float:
    """The product of the times for one row and for a full batch."""
    batches = (graph.inputs_of(graph.probes(), np.zeros(rows, int)) for rows in (1, graph.info.max_batch))
    runs = (timeit.repeat(partial(engine.run, **inputs), number=1, repeat=TIMED_RUNS) for inputs in batches)
    return float(np.prod([min(times) for times in runs]))
