"""What every job offers. A job is plain data, so that it can be sent to a worker."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from ppe_sdk.bundle.interface import BundleHandle
from ppe_sdk.connection import Connection
from ppe_sdk.editing.plan import Step
from ppe_sdk.embedding.index import IndexInfo
from ppe_sdk.errors import PPEError
from ppe_sdk.files import sha256
from ppe_sdk.item_errors import run_isolating_failures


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
    # What the payloads hold, if they are vectors.
    index: IndexInfo | None = None


@dataclass(frozen=True)
class Job[Handle: BundleHandle](ABC):
    connection: Connection
    # What a record of format 1 calls this job. It knows the job's fields by their names too, but for the keywords.
    version_1_name: ClassVar[str] = ""

    @property
    def batch(self) -> int:
        """How many items are processed, and recorded, together."""
        return 64

    @property
    def reads_texts(self) -> bool:
        return False

    @abstractmethod
    def open(self) -> Handle:
        """An `Editor`, an `Embedder` or a `Client`."""

    @abstractmethod
    def describe(self, engines: Handle) -> Description:
        """A bad text or filter fails here, once."""

    @abstractmethod
    def run(self, engines: Handle, tasks: Sequence[Task]) -> Sequence[bytes]:
        """A payload for each. An error that blames no item ends the job."""

    def process(self, engines: Handle, tasks: Sequence[Task]) -> list[Outcome]:
        digests = [None if self.reads_texts else digest_of(Path(task.source)) for task in tasks]
        results = run_isolating_failures(partial(self.run, engines), [[task] for task in tasks])
        return [
            Outcome(task, None, str(result), digest)
            if isinstance(result, PPEError)
            else Outcome(task, result[0], None, digest)
            for task, result, digest in zip(tasks, results, digests, strict=True)
        ]

    def version_1_identity(self, bundle_id: str) -> dict[str, Any]:
        """What a record of format 1 holds for this job: its name, its fields, and the whole bundle."""
        unused = {one.name for one in fields(self) if one.kw_only and not getattr(self, one.name)} | {"connection"}
        known = {name: value for name, value in asdict(self).items() if name not in unused}
        return json.loads(json.dumps({"job": self.version_1_name, **known, "bundle": bundle_id}, default=sha256))


def digest_of(path: Path) -> str | None:
    """None for what cannot be read, or could be read only once."""
    try:
        return sha256(path) if path.is_file() else None
    except (OSError, ValueError):
        return None


def describe_job(
    engines: BundleHandle, kind: str, identity: dict[str, Any], steps: tuple[Step, ...] = ()
) -> Description:
    """An older server names no components, so there the whole bundle counts."""
    bundle = {} if engines.components else {"bundle": engines.bundle_id}
    return Description(json.loads(json.dumps({"kind of job": kind} | identity | bundle)), engines.bundle_id, steps)
