"""Choosing a backend and a precision for a graph: the first that works here."""

import logging
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing

from ppe_sdk.bundle.reader import Graph
from ppe_sdk.errors import BackendError, InputError
from ppe_sdk.runtimes import choices, registry
from ppe_sdk.runtimes.engine import Engine, EngineReport, check, runtime_errors
from ppe_sdk.runtimes.interface import Backend, CompilerError
from ppe_sdk.runtimes.registry import PRECISIONS

log = logging.getLogger(__name__)

# A backend's name, the backend, and a precision.
Choice = tuple[str, Backend, str]


def open_engine(graph: Graph, backend: str = "auto", precision: str = "auto", *, retry: bool = False) -> Engine:
    """The first engine allowed by `backend` and `precision` that reproduces the bundle's probes on this device.

    "auto" starts with the backend that the bundle was compiled for. Unless it is to `retry`, it passes over a compiler
    that has given up on this graph before.
    """
    names, passed_over = _names(backend, precision), dict[str, str]()
    if (named := choices.named_backend(graph.bundle)) in names:
        names.sort(key=lambda name: name != named)
    options = _choices(graph, names, named, precision, passed_over)
    engine = _first(graph, options, passed_over, retry or backend != "auto")
    if engine is None:
        raise BackendError(f"cannot run the {graph.name} graph with {_listing(passed_over)}")
    for choice, reason in passed_over.items():
        # A backend that is absent is no news. One that is here and failed is.
        log.log(
            logging.INFO if choice in names else logging.WARNING, "%s: not using %s: %s", graph.name, choice, reason
        )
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
    for kind, value, allowed in (("backend", backend, known), ("precision", precision, PRECISIONS)):
        if value not in ("auto", *allowed):
            raise InputError(f"unknown {kind} {value!r}: choose from auto, {', '.join(allowed)}")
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


def _choices(
    graph: Graph, names: Sequence[str], named: str | None, asked: str, passed_over: dict[str, str]
) -> Iterator[Choice]:
    """The backends and precisions to try, in order."""
    for name, runtime in _usable(names, asked, passed_over):
        precisions = _precisions(graph, runtime, asked)
        # Its int8 is slow here, and a later one's may not be.
        if "int8" in precisions and runtime.precisions[0] != "int8" and name != named:
            later = _usable(names[names.index(name) + 1 :], "int8", {})
            yield from ((other, quick, "int8") for other, quick in later if quick.precisions[0] == "int8")
        yield from ((name, runtime, precision) for precision in precisions)


def _precisions(graph: Graph, runtime: Backend, asked: str) -> list[str]:
    """Those to try, in order. Asked for int8, a graph that does not come in it runs as with "auto"."""
    if graph.info.precisions == ["fp32"]:
        return ["fp32"]
    lacking = {"int8"} - set(graph.info.precisions)
    if asked in ("auto", *lacking):
        return [option for option in runtime.precisions if option not in (*lacking, *graph.info.on_request)]
    return [asked]


def _first(graph: Graph, options: Iterable[Choice], passed_over: dict[str, str], retry: bool) -> Engine | None:
    for name, runtime, option in options:
        if f"{name} {option}" in passed_over:
            continue
        started, failure = time.perf_counter(), choices.CompilerFailure(graph, name, option, runtime.device)
        if not retry and (reason := failure.recall()):
            passed_over[f"{name} {option}"] = f"{reason} (`ppe compile{graph.bundle.option()}` tries it again)"
            continue
        try:
            with runtime_errors(name), ExitStack() as on_failure:
                runner = on_failure.enter_context(closing(runtime.open(graph, option)))
                parity = check(runner, graph)
                on_failure.pop_all()
        except BackendError as error:
            if isinstance(error, CompilerError):
                failure.remember(str(error))
            passed_over[f"{name} {option}"] = str(error)
            continue
        failure.forget()
        facts = (runtime.device, parity, time.perf_counter() - started, runner.max_batch, passed_over)
        return Engine(runner, graph, EngineReport(graph.name, name, option, *facts))
    return None
