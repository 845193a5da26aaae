"""Compiling a bundle's engines ahead of their use."""

import statistics
import timeit
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.files import PathLike
from ppe_sdk.runtimes.engine import EngineReport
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
    """Compiles each graph for this device, checks it against its probes, and times it."""
    compiled = []
    with closing(Bundle(bundle)) as opened:
        for graph in map(opened.graph, opened.manifest.graphs):
            with closing(open_engine(graph, backend, precision)) as engine:
                run = partial(engine.run, **graph.inputs_of(graph.probes(), slice(1)))
                seconds = statistics.median(timeit.repeat(run, number=1, repeat=TIMED_RUNS))
            compiled.append(CompiledEngine(engine.report, seconds))
            on_compiled(compiled[-1])
    return compiled
