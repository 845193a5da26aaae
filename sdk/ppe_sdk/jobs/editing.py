"""The job that edits pictures."""

import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from ppe_sdk.editing.interface import EditorLike
from ppe_sdk.editing.masks import read_mask
from ppe_sdk.editing.photos.face import FACE_ENDING, Face
from ppe_sdk.editing.plan import RETOUCH_KINDS, Step
from ppe_sdk.editing.requests.reader import read_request
from ppe_sdk.editing.result import Edit
from ppe_sdk.errors import InputError
from ppe_sdk.files import short_hash
from ppe_sdk.item_errors import tag_item_errors
from ppe_sdk.jobs.job import Description, Job, Task, describe_job

# The component that each kind of step depends on, where that is not a trained edit of its own.
SOURCES = {"instant": "instant edits", "colour": "parser", "retouch": "restorer"}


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
        steps, component = self._steps(engines), engines.components.get
        sources = [component(SOURCES.get(step.kind, f"edit {step.text}")) for step in steps]
        identity: dict[str, Any] = {
            "edits": sorted(
                [step.text, step.strength, source or ""] for step, source in zip(steps, sources, strict=True)
            ),
            "parser": [component("parser"), component("precision parse")],
            **{name: value for name, value in self.options.items() if name not in ("instant", "like", "mask")},
        }
        if limits := self._limits(engines):
            identity["kept and chosen"] = limits
        if "mask" in self.options:
            identity["mask"] = short_hash(read_mask(self.options["mask"]).tobytes())
        if self.options["plain"] or any(step.kind not in RETOUCH_KINDS for step in steps):
            precisions = [component(f"precision {graph}") for graph in ("edit", "invert", "compare")]
            identity |= {
                "generator": component("generator"),
                "encoder": component("inversion"),
                "precision": precisions,
            }
        return describe_job(engines, "edit", identity, steps)

    def _steps(self, engines: EditorLike) -> tuple[Step, ...]:
        options = {name: value for name, value in self.options.items() if name in ("instant", "plain", "like")}
        return engines.plan(self.edits, **options)

    def _limits(self, engines: EditorLike) -> list[str]:
        """What the texts keep and whom they name. The steps do not show these, but the results depend on them."""
        found: set[str] = set()
        for text in self.edits:
            with suppress(InputError):  # An instant edit takes any text.
                request = read_request(text, engines.trained)
                found |= {*request.kept, request.person}
        return sorted(found - {""})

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
