"""The job that edits pictures."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from ppe_sdk.editing.interface import EditorLike
from ppe_sdk.editing.photos.face import FACE_ENDING, Face
from ppe_sdk.editing.result import Edit
from ppe_sdk.item_errors import tag_item_errors
from ppe_sdk.jobs.job import Description, Job, Task, describe_job


@dataclass(frozen=True)
class EditJob(Job[EditorLike]):
    edits: dict[str, float]
    # The keywords of `edit`.
    options: dict[str, Any]
    attributes: Path | None = None
    version_1_name: ClassVar = "EditJob"

    @property
    def batch(self) -> int:
        return 1

    def open(self) -> EditorLike:
        return self.connection.editor(self.attributes)

    def describe(self, engines: EditorLike) -> Description:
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
        return describe_job(engines, "edit", identity, steps)

    def run(self, engines: EditorLike, tasks: Sequence[Task]) -> Sequence[bytes]:
        (task,) = tasks
        with tag_item_errors(0):
            edit = engines.edit(picture_or_face(Path(task.source)), self.edits, **self.options)
            edit.save(encoded := io.BytesIO(), _saved_format(task, edit))
        return [encoded.getvalue()]


def picture_or_face(path: Path) -> Path | Face:
    return Face.load(path) if path.suffix.lower() == FACE_ENDING else path


def _saved_format(task: Task, edit: Edit) -> str | None:
    """None for the photo's own. A PNG that is called a.jpg stays a PNG, and so keeps its alpha."""
    ending = Path(task.output or "").suffix
    keeps_its_name = ending == Path(task.source).suffix
    return None if keeps_its_name and edit.photo.metadata.format else ending
