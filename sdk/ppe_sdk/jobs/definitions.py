"""What each job does to a batch of items. A definition is plain data, so that it can be sent to a worker."""

import io
import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from ppe_sdk.batching import blaming, each_apart
from ppe_sdk.connection import Connection
from ppe_sdk.errors import PPEError
from ppe_sdk.files import sha256
from ppe_sdk.filters import ROBUST
from ppe_sdk.photos.face import ENDING, Face
from ppe_sdk.planner import Step


@dataclass(frozen=True)
class Task:
    number: int
    # A picture's path, or a text; and the name of its file, if the job writes one for each.
    source: str
    output: str | None


@dataclass(frozen=True)
class Outcome:
    task: Task
    # The result, or why there is none.
    payload: bytes | None
    error: str | None
    # The SHA-256 of the input, by which it is recognised after a move.
    digest: str | None = None


@dataclass(frozen=True)
class Description:
    """What a job will do, on the engines that will do it."""

    # Exactly what the results depend on besides their inputs, as JSON would give it back.
    identity: dict[str, Any]
    bundle_id: str
    steps: tuple[Step, ...] = ()


@dataclass(frozen=True)
class Job(ABC):
    connection: Connection

    @property
    def batch(self) -> int:
        """How many items are processed, and recorded, together."""
        return 64

    @property
    def reads_texts(self) -> bool:
        return False

    @abstractmethod
    def open(self) -> Any:
        """An `Editor`, an `Embedder` or a `Client`."""

    @abstractmethod
    def describe(self, engines: Any) -> Description:
        """A bad text or filter fails here, once."""

    @abstractmethod
    def run(self, engines: Any, tasks: Sequence[Task]) -> Sequence[bytes]:
        """A payload for each. An error that blames no item ends the job."""

    def process(self, engines: Any, tasks: Sequence[Task]) -> list[Outcome]:
        digests = [None if self.reads_texts else digest_of(Path(task.source)) for task in tasks]
        results = each_apart(partial(self.run, engines), [[task] for task in tasks])
        return [
            Outcome(task, None, str(result), digest)
            if isinstance(result, PPEError)
            else Outcome(task, result[0], None, digest)
            for task, result, digest in zip(tasks, results, digests, strict=True)
        ]

    def version_1_identity(self, bundle_id: str) -> dict[str, Any]:
        """What a record of format 1 holds for this job: its class's name, its fields, and the whole bundle."""
        fields = {name: value for name, value in asdict(self).items() if name != "connection"}
        return json.loads(json.dumps({"job": type(self).__name__, **fields, "bundle": bundle_id}, default=sha256))


def digest_of(path: Path) -> str | None:
    """None for what cannot be read, or could be read only once."""
    try:
        return sha256(path) if path.is_file() else None
    except (OSError, ValueError):
        return None


def _description(engines: Any, kind: str, identity: dict[str, Any], steps: tuple[Step, ...] = ()) -> Description:
    """An older server names no components, so there the whole bundle counts."""
    bundle = {} if engines.components else {"bundle": engines.bundle_id}
    return Description(json.loads(json.dumps({"kind of job": kind} | identity | bundle)), engines.bundle_id, steps)


@dataclass(frozen=True)
class EditJob(Job):
    edits: dict[str, float]
    # The keywords of `edit`.
    options: dict[str, Any]
    attributes: Path | None = None

    @property
    def batch(self) -> int:
        return 1

    def open(self) -> Any:
        return self.connection.editor(self.attributes)

    def describe(self, engines: Any) -> Description:
        steps = engines.edit(engines.sample(1)[0], self.edits, instant=self.options["instant"]).steps
        component = engines.components.get
        sources = [component("instant edits" if step.kind == "instant" else f"edit {step.text}") for step in steps]
        identity = {
            "edits": sorted(
                [step.text, step.strength, source or ""] for step, source in zip(steps, sources, strict=True)
            ),
            "generator": component("generator"),
            "encoder": component("inversion"),
            "precision": [component(f"precision {graph}") for graph in ("edit", "invert", "compare")],
            **{name: value for name, value in self.options.items() if name != "instant"},
        }
        return _description(engines, "edit", identity, steps)

    def run(self, engines: Any, tasks: Sequence[Task]) -> Sequence[bytes]:
        (task,) = tasks
        with blaming(0):
            edit = engines.edit(picture_or_face(Path(task.source)), self.edits, **self.options)
            edit.save(encoded := io.BytesIO(), Path(task.output or "").suffix)
        return [encoded.getvalue()]


def picture_or_face(path: Path) -> Path | Face:
    return Face.load(path) if path.suffix.lower() == ENDING else path


@dataclass(frozen=True)
class _FilteredJob(Job, ABC):
    filter: str | Path

    def open(self) -> Any:
        return self.connection.embedder(self.filter)

    def _towers(self, engines: Any, *graphs: str) -> dict[str, Any]:
        """The identity of these towers under the job's filter. A gate does nothing to texts."""
        component = engines.components.get
        parts = ("projection", "gate") if "image" in graphs else ("projection",)
        return {
            "CLIP": [component(f"graph {graph}") for graph in graphs],
            "precision": [component(f"precision {graph}") for graph in graphs],
            "filter": [component(f"{part} {self.filter}", str(self.filter)) for part in parts],
        }


@dataclass(frozen=True)
class EmbedJob(_FilteredJob):
    texts: bool

    @property
    def batch(self) -> int:
        return 1024 if self.texts else super().batch

    @property
    def reads_texts(self) -> bool:
        return self.texts

    def describe(self, engines: Any) -> Description:
        engines.embed_texts([])
        graph = "text" if self.texts else "image"
        return _description(engines, f"embed {graph}s", self._towers(engines, graph))

    def run(self, engines: Any, tasks: Sequence[Task]) -> Sequence[bytes]:
        embed = engines.embed_texts if self.texts else engines.embed_images
        return [row.astype("<f4").tobytes() for row in embed([task.source for task in tasks])]


@dataclass(frozen=True)
class ClassifyJob(_FilteredJob):
    labels: list[str]
    template: str
    columns: ClassVar = ("label", "probability")

    def describe(self, engines: Any) -> Description:
        engines.classify([], self.labels, template=self.template)
        prompts = {"labels": sorted(self.labels), "template": self.template}
        return _description(engines, "classify", self._towers(engines, "image", "text") | prompts)

    def run(self, engines: Any, tasks: Sequence[Task]) -> Sequence[bytes]:
        results = engines.classify([task.source for task in tasks], self.labels, template=self.template)
        return [json.dumps([result.label, round(result.probability, 4)]).encode() for result in results]


@dataclass(frozen=True)
class WritingJob(_FilteredJob):
    columns: ClassVar = ("has_writing", "score", "amount", "boxes")

    def describe(self, engines: Any) -> Description:
        engines.find_writing([])
        component = engines.components.get
        spotter = component(f"spotter {self.filter}") or component(f"spotter {ROBUST}", str(self.filter))
        return _description(engines, "find writing", self._towers(engines, "image") | {"filter": spotter})

    def run(self, engines: Any, tasks: Sequence[Task]) -> Sequence[bytes]:
        rows = []
        for found in engines.find_writing([task.source for task in tasks]):
            boxes = " | ".join(" ".join(f"{edge:.2f}" for edge in box) for box in found.boxes)
            rows.append(["yes" if found.boxes else "no", round(found.score, 3), round(found.amount, 3), boxes])
        return [json.dumps(row).encode() for row in rows]
