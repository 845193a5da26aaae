"""A bundle's table of contents."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ppe_sdk.errors import BundleError, ModelError

FORMAT = "ppe-bundle"
VERSION = 3
DEFAULT_CLIP = "ViT-B-32/openai"
CLIP, SIGLIP = "clip", "siglip"
STORED_NAME = re.compile(r"[0-9a-f]{16}-[\w.-]+")


@dataclass(frozen=True)
class ClipInfo:
    name: str
    id: str
    dimensions: int
    image_size: int
    context_length: int
    # Version 1 records neither of these.
    family: str = CLIP
    # By which cosines become logits.
    logit_scale: float = 100.0

    @property
    def public_name(self) -> str:
        """Without the path of the folder that it may have come from."""
        return Path(self.name).name if Path(self.name).is_absolute() else self.name


@dataclass(frozen=True)
class GeneratorInfo:
    name: str
    id: str
    architecture: str
    resolution: int
    noise_width: int
    latent_rows: int
    latent_width: int
    style_width: int

    @property
    def latent_shape(self) -> tuple[int, int]:
        return self.latent_rows, self.latent_width

    @property
    def label(self) -> dict[str, str]:
        """What a trained file records of the generator that it belongs to."""
        return {"name": self.name, "id": self.id}

    def check_is_for(self, path: Path | str, label: Mapping[str, str]) -> None:
        if label["id"] != self.id:
            raise ModelError(
                f"{path} was made for another generator: {label['name']} (id {label['id'][:12]}), "
                f"not {self.name} (id {self.id[:12]})"
            )


@dataclass(frozen=True)
class MapperInfo:
    text: str
    protected: list[str]


@dataclass(frozen=True)
class GraphInfo:
    """How a graph is run. Every output, and every input but the shared ones, has the batch as its first axis."""

    # The least, usual and greatest shape of one row of each input.
    inputs: dict[str, list[list[int]]]
    # The name of the measure in `parity.py` by which each output is checked.
    outputs: dict[str, str]
    precisions: list[str]
    max_batch: int
    # More rows than this at once make a CPU no faster.
    cpu_batch: int
    # The shapes of the inputs that all rows share.
    shared: dict[str, list[int]]
    # The precisions that "auto" does not choose.
    on_request: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class FileInfo:
    sha256: str
    bytes: int
    # What the file was made from. A build keeps a file whose recipe has not changed.
    recipe: str


@dataclass
class Manifest:
    clip: ClipInfo
    generator: GeneratorInfo | None
    graphs: dict[str, GraphInfo] = field(default_factory=dict)
    files: dict[str, FileInfo] = field(default_factory=dict)
    # In the order of the edit graph's `mappers` input.
    mappers: list[MapperInfo] = field(default_factory=list)
    encoder: str | None = None

    def stored_name(self, name: str) -> str:
        """Files are named after their content, so a rebuild never touches one that the old manifest lists."""
        return f"{self.files[name].sha256[:16]}-{name}"

    def encode(self) -> bytes:
        contents = asdict(self)
        record = {"format": FORMAT, "version": VERSION, "checksum": _checksum(contents), "contents": contents}
        return json.dumps(record, indent=1).encode()


def _checksum(contents: Any) -> str:
    return hashlib.sha256(json.dumps(contents, sort_keys=True).encode()).hexdigest()


class NewerBundleError(BundleError):
    """Told apart from damage, because a build may replace a damaged bundle but never a newer one."""


def read_manifest(path: Path) -> Manifest:
    try:
        record = json.loads(path.read_bytes())
        if record["format"] != FORMAT:
            raise ValueError("it belongs to something else")
        if record["version"] > VERSION:
            raise NewerBundleError(
                f"the bundle at {path.parent} has format {record['version']}, "
                f"newer than the {VERSION} that this release reads: upgrade ppe-sdk"
            )
        contents = record["contents"]
        if record["checksum"] != _checksum(contents):
            raise ValueError("its checksum differs")
        manifest = Manifest(
            ClipInfo(**contents["clip"]),
            GeneratorInfo(**contents["generator"]) if contents["generator"] else None,
            {name: GraphInfo(**graph) for name, graph in contents["graphs"].items()},
            {name: FileInfo(**file) for name, file in contents["files"].items()},
            [MapperInfo(**mapper) for mapper in contents["mappers"]],
            contents["encoder"],
        )
        if not all(STORED_NAME.fullmatch(manifest.stored_name(name)) for name in manifest.files):
            raise ValueError("it lists a file outside the bundle")
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise BundleError(f"{path} is damaged ({error}): copy the bundle again, or run `ppe build`") from error
    return manifest
