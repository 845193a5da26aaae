"""Which trained directions a bundle gets: the shipped ones, and over them the user's own."""

from collections.abc import Sequence
from importlib import resources
from pathlib import Path

from ppe_sdk import arrayfile
from ppe_sdk.bundle import Bundle
from ppe_sdk.bundle_writer import SHIPPED, USERS_OWN, BundleWriter, amending_bundle
from ppe_sdk.direction import PREFIX, TrainedDirection, listed_name
from ppe_sdk.errors import ModelError

SHIPPED_FOLDER = Path(str(resources.files("ppe_sdk") / "data" / "edits"))


def place_directions(writer: BundleWriter, given: Sequence[Path], forgotten: Sequence[str] = ()) -> int:
    """The user's own stay while the generator does. Returns how many of them had to be left out."""
    generator, previous = writer.manifest.generator, writer.previous
    own = [name for name in writer.users_own(PREFIX) if name not in map(listed_name, forgotten)]
    if generator is None:
        if given:
            raise ModelError(f"{given[0]} needs a generator, and this bundle has none")
        return len(own)
    for path in sorted(SHIPPED_FOLDER.glob("*.safetensors")):
        if arrayfile.details_of(path)["generator"]["id"] == generator.id:
            _add(writer, path, SHIPPED)
    unchanged = previous is not None and previous.generator is not None and previous.generator.id == generator.id
    kept = sum(unchanged and writer.keep(name, USERS_OWN) for name in own)
    for path in given:
        _add(writer, path, USERS_OWN)
    return len(own) - kept


def install_direction(bundle: Bundle, path: Path) -> None:
    with amending_bundle(bundle.folder) as writer:
        _add(writer, path, USERS_OWN)


def _add(writer: BundleWriter, path: Path, origin: str) -> None:
    assert writer.manifest.generator is not None
    writer.add(listed_name(TrainedDirection.read(path, writer.manifest.generator).text), origin, path.read_bytes())
