"""Which atlas a bundle gets. A fitted one is also kept in the home folder, so that no rebuild loses it."""

from importlib import resources
from pathlib import Path

from ppe_sdk.atlas import Atlas
from ppe_sdk.bundle import ATLAS, Bundle
from ppe_sdk.bundle_writer import SHIPPED, USERS_OWN, BundleWriter, amending_bundle
from ppe_sdk.errors import ModelError
from ppe_sdk.files import home
from ppe_sdk.manifest import Manifest

SHIPPED_ATLAS = Path(str(resources.files("ppe_sdk") / "data" / "mobile.atlas.safetensors"))


def fitted_path(manifest: Manifest) -> Path:
    assert manifest.generator is not None
    return home() / "atlases" / f"{manifest.generator.id[:16]}-{manifest.clip.id[:16]}.safetensors"


def place_atlas(writer: BundleWriter, given: Path | None) -> None:
    """The given file, else the user's own from the previous bundle or the home folder, else the shipped one."""
    manifest, previous = writer.manifest, writer.previous
    if manifest.generator is None:
        if given is not None:
            raise ModelError("an atlas needs a generator, and this bundle has none")
        return
    if given is None:
        unchanged = previous and previous.generator and fitted_path(previous) == fitted_path(manifest)
        if unchanged and writer.keep(ATLAS, USERS_OWN):
            return
        if fitted_path(manifest).is_file():
            given = fitted_path(manifest)
    if given is not None:
        Atlas.read(given).check_belongs(manifest, given)
        writer.add(ATLAS, USERS_OWN, given.read_bytes())
    elif Atlas.read(SHIPPED_ATLAS).belongs(manifest):
        writer.add(ATLAS, SHIPPED, SHIPPED_ATLAS.read_bytes())


def install_atlas(bundle: Bundle, atlas: Path) -> None:
    with amending_bundle(bundle.folder) as writer:
        place_atlas(writer, atlas)
