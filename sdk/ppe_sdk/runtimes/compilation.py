"""Compiling a bundle's engines ahead of their use."""

import statistics
import timeit
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from ppe_sdk.bundle.reader import Bundle, Graph
from ppe_sdk.files import PathLike
from ppe_sdk.runtimes import choices
from ppe_sdk.runtimes.engine import Engine, EngineReport
from ppe_sdk.runtimes.selection import open_engine

TIMED_RUNS = 5


@dataclass(frozen=True)
class CompiledEngine:
    report: EngineReport
    seconds_for_one_row: float


def compile_bundle(
    bundle: PathLike | None = None,
    backend: str = "auto",
    precision: str = "auto",
    on_compiled: Callable[[CompiledEngine], None] = lambda engine: None,
) -> list[CompiledEngine]:
    """Compiles each graph for this device, checks it against its probes, and times it.

    A compiler that has given up before is tried again. A `backend` that is named becomes the first that "auto" tries.
    """
    compiled = []
    with closing(Bundle(bundle)) as opened:
        for graph in map(opened.graph, opened.manifest.graphs):
            with closing(open_engine(graph, backend, precision, retry=True)) as engine:
                compiled.append(CompiledEngine(engine.report, seconds_for(engine, graph, 1)))
            on_compiled(compiled[-1])
        if backend != "auto":
            choices.name_backend(opened, backend)
    return compiled


def engine_reports(bundle: PathLike | None, backend: str, precision: str) -> Iterator[EngineReport]:
    """What a program would run each graph with."""
    with closing(Bundle(bundle)) as opened:
        for name in opened.manifest.graphs:
            with closing(open_engine(opened.graph(name), backend, precision)) as engine:
                yield engine.report


def seconds_for(engine: Engine, graph: Graph, rows: int) -> float:
    run = partial(engine.run, **graph.probe_inputs(rows))
    return statistics.median(timeit.repeat(run, number=1, repeat=TIMED_RUNS))
