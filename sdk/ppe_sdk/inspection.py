"""Compiling a bundle's engines ahead of use, and saying what a bundle holds. Neither needs torch."""

import statistics
import timeit
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ppe_sdk.bundle.layout import ATLAS, DETECTOR
from ppe_sdk.bundle.manifest import GeneratorInfo
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.clip.filters import filter_names
from ppe_sdk.editing.trained_edits import TrainedEdits
from ppe_sdk.files import PathLike
from ppe_sdk.runtimes.engine import EngineReport
from ppe_sdk.runtimes.selection import open_engine

TIMED_RUNS = 5


@dataclass(frozen=True)
class CompiledEngine:
    report: EngineReport
    seconds_for_one_row: float


@dataclass(frozen=True)
class BundleInfo:
    folder: Path
    clip: str
    filters: list[str]
    generator: GeneratorInfo | None
    # Whether it is shipped or the user's own.
    atlas: str | None
    encoder: str | None
    detector: str
    # As `Editor.trained`.
    trained: dict[str, str]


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


def inspect_bundle(bundle: PathLike | None = None) -> BundleInfo:
    """Raises BundleError unless every file has its SHA-256."""
    with closing(Bundle(bundle)) as opened:
        manifest = opened.manifest
        for name in manifest.files:
            opened.file(name)
        return BundleInfo(
            folder=opened.folder,
            clip=manifest.clip.name,
            filters=filter_names(opened),
            generator=manifest.generator,
            atlas=manifest.files[ATLAS].recipe if ATLAS in manifest.files else None,
            encoder=manifest.encoder,
            detector="YuNet" if DETECTOR in manifest.files else "yuface",
            trained=TrainedEdits(opened).kinds,
        )
