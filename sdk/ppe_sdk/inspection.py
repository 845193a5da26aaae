"""What a bundle holds."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from ppe_sdk.bundle.layout import ATLAS, DETECTOR
from ppe_sdk.bundle.manifest import GeneratorInfo
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.clip.filters import filter_names
from ppe_sdk.editing.catalogue import EditCatalogue
from ppe_sdk.files import PathLike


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
            detector="YuNet" if DETECTOR in manifest.files else "none",
            trained=EditCatalogue(opened).kinds,
        )
