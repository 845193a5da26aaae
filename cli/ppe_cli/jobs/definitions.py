"""What each job does to a batch of items. A definition is plain data, so that it can be sent to a worker."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar

from ppe_cli.connection import Connection
from ppe_sdk import Editor, Face, PPEError
from ppe_sdk.batching import blaming, each_apart
from ppe_sdk.files import sha256
from ppe_sdk.photos.face import ENDING


@dataclass(frozen=True)
class Task:
    number: int
    # A picture's path, or a text; and the file to write, if the job writes one for each.
    source: str
    output: str | None


@dataclass(frozen=True)
class Outcome:
    number: int
    # What is kept of the result, or why there is none.
    payload: bytes | None
    error: str | None


@dataclass(frozen=True)
class Job(ABC):
    connection: Connection

    @property
    def batch(self) -> int:
        """How many items are processed, and recorded, together."""
        return 64

    @abstractmethod
    def open(self) -> Any:
        """An `Editor`, an `Embedder` or a `Client`."""

    @abstractmethod
    def run(self, engines: Any, tasks: Sequence[Task]) -> Sequence[bytes]:
        """A payload for each. An error that blames no item ends the job."""

    def settings(self) -> dict[str, Any]:
        """All that the results depend on, besides the bundle."""
        own = {name: value for name, value in asdict(self).items() if name != "connection"}
        return json.loads(json.dumps({"job": type(self).__name__} | own, default=sha256))

    def process(self, engines: Any, tasks: Sequence[Task]) -> list[Outcome]:
        results = each_apart(lambda some: self.run(engines, some), [[task] for task in tasks])
        return [
            Outcome(task.number, None, str(result))
            if isinstance(result, PPEError)
            else Outcome(task.number, result[0], None)
            for task, result in zip(tasks, results, strict=True)
        ]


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
        editor = self.connection.editor(self.attributes)
        editor.edit(editor.sample(1)[0], self.edits, instant=self.options["instant"])  # A bad text fails once, now.
        if isinstance(editor, Editor):
            editor.warm_up()
        return editor

    def run(self, engines: Any, tasks: Sequence[Task]) -> Sequence[bytes]:
        (task,) = tasks
        with blaming(0):
            edit = engines.edit(picture_or_face(Path(task.source)), self.edits, **self.options)
            edit.save(task.output)
        return [b""]


def picture_or_face(path: Path) -> Path | Face:
    return Face.load(path) if path.suffix.lower() == ENDING else path


@dataclass(frozen=True)
class _Filtered(Job, ABC):
    filter: str | Path

    def open(self) -> Any:
        return self.connection.embedder(self.filter)


@dataclass(frozen=True)
class EmbedJob(_Filtered):
    texts: bool

    @property
    def batch(self) -> int:
        return 1024 if self.texts else super().batch

    def run(self, engines: Any, tasks: Sequence[Task]) -> Sequence[bytes]:
        embed = engines.embed_texts if self.texts else engines.embed_images
        return [row.astype("<f4").tobytes() for row in embed([task.source for task in tasks])]


@dataclass(frozen=True)
class ClassifyJob(_Filtered):
    labels: list[str]
    template: str
    columns: ClassVar = ("label", "probability")

    def run(self, engines: Any, tasks: Sequence[Task]) -> Sequence[bytes]:
        results = engines.classify([task.source for task in tasks], self.labels, template=self.template)
        return [json.dumps([result.label, round(result.probability, 4)]).encode() for result in results]


@dataclass(frozen=True)
class WritingJob(_Filtered):
    columns: ClassVar = ("has_writing", "score", "amount", "boxes")

    def run(self, engines: Any, tasks: Sequence[Task]) -> Sequence[bytes]:
        rows = []
        for found in engines.find_writing([task.source for task in tasks]):
            boxes = " | ".join(" ".join(f"{edge:.2f}" for edge in box) for box in found.boxes)
            rows.append(["yes" if found.boxes else "no", round(found.score, 3), round(found.amount, 3), boxes])
        return [json.dumps(row).encode() for row in rows]
