"""The jobs that embed, classify and find writing."""

import json
from abc import ABC
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ppe_sdk.clip.filters import ROBUST
from ppe_sdk.embedding.index import IndexInfo, VectorColumn
from ppe_sdk.embedding.interface import EmbedderLike
from ppe_sdk.jobs.job import Description, Job, Task, describe_job


@dataclass(frozen=True)
class _FilteredJob(Job[EmbedderLike], ABC):
    filter: str | Path

    @property
    def filters(self) -> list[str | Path]:
        return [self.filter]

    def open(self) -> EmbedderLike:
        return self.connection.embedder(self.filter)

    def _towers(self, engines: EmbedderLike, *graphs: str) -> dict[str, Any]:
        """The identity of these towers under the job's filter. A gate does nothing to texts."""
        component = engines.components.get
        parts = ("projection", "gate") if "image" in graphs else ("projection",)
        return {
            "CLIP": [component(f"graph {graph}") for graph in graphs],
            "precision": [component(f"precision {graph}") for graph in graphs],
            "filter": [component(f"{part} {one}", str(one)) for one in self.filters for part in parts],
        }


@dataclass(frozen=True)
class EmbedJob(_FilteredJob):
    """A payload holds a vector for each filter. Only the first filter may be a file."""

    texts: bool
    _: KW_ONLY
    more_filters: tuple[str, ...] = ()
    truncate: bool = False
    version_1_name: ClassVar = "EmbedJob"

    @property
    def filters(self) -> list[str | Path]:
        return [self.filter, *self.more_filters]

    @property
    def batch(self) -> int:
        return 1024 if self.texts else super().batch

    @property
    def reads_texts(self) -> bool:
        return self.texts

    def describe(self, engines: EmbedderLike) -> Description:
        graph, component, columns = "text" if self.texts else "image", engines.components.get, []
        for choice in self.filters:
            name = choice.stem if isinstance(choice, Path) else choice
            dimensions = engines.embed_texts([], filter=choice).shape[1]
            column = f"embedding_{name}" if self.more_filters else "embedding"
            columns.append(VectorColumn(column, name, dimensions, component(f"space {choice}", "")))
        index = IndexInfo(component("model", "an older server"), tuple(columns))
        return replace(describe_job(engines, f"embed {graph}s", self._towers(engines, graph)), index=index)

    def run(self, engines: EmbedderLike, tasks: Sequence[Task]) -> Sequence[bytes]:
        sources, filters = [task.source for task in tasks], [None, *self.more_filters]
        if self.texts:
            parts = [engines.embed_texts(sources, filter=one, truncate=self.truncate) for one in filters]
        else:
            parts = engines.embed_images_per_filter(sources, filters)
        return [row.astype("<f4").tobytes() for row in np.hstack(parts)]


@dataclass(frozen=True)
class ClassifyJob(_FilteredJob):
    labels: list[str]
    template: str | tuple[str, ...]
    version_1_name: ClassVar = "ClassifyJob"
    columns: ClassVar = ("label", "probability")

    def describe(self, engines: EmbedderLike) -> Description:
        engines.classify([], self.labels, template=self.template)
        prompts = {"labels": sorted(self.labels), "template": self.template}
        return describe_job(engines, "classify", self._towers(engines, "image", "text") | prompts)

    def run(self, engines: EmbedderLike, tasks: Sequence[Task]) -> Sequence[bytes]:
        results = engines.classify([task.source for task in tasks], self.labels, template=self.template)
        return [json.dumps([result.label, round(result.probability, 4)]).encode() for result in results]


@dataclass(frozen=True)
class FindWritingJob(_FilteredJob):
    version_1_name: ClassVar = "WritingJob"
    columns: ClassVar = ("has_writing", "score", "amount", "boxes")

    def describe(self, engines: EmbedderLike) -> Description:
        engines.find_writing([])
        component = engines.components.get
        spotter = component(f"spotter {self.filter}") or component(f"spotter {ROBUST}", str(self.filter))
        return describe_job(engines, "find writing", self._towers(engines, "image") | {"filter": spotter})

    def run(self, engines: EmbedderLike, tasks: Sequence[Task]) -> Sequence[bytes]:
        rows = []
        for found in engines.find_writing([task.source for task in tasks]):
            boxes = " | ".join(" ".join(f"{edge:.2f}" for edge in box) for box in found.boxes)
            rows.append(["yes" if found.boxes else "no", round(found.score, 3), round(found.amount, 3), boxes])
        return [json.dumps(row).encode() for row in rows]
