"""Which atlas a bundle gets. A fitted one is also kept in the home folder, so that no rebuild loses it."""

import dataclasses
from importlib import resources
from pathlib import Path

from ppe_sdk.atlas import Atlas
from ppe_sdk.bundle import ATLAS, Bundle
from ppe_sdk.bundle_writer import BundleWriter, writing_bundle
from ppe_sdk.errors import BundleError, ModelError
from ppe_sdk.files import home
from ppe_sdk.manifest import Manifest

SHIPPED = Path(str(resources.files("ppe_sdk") / "data" / "mobile.atlas.safetensors"))
USERS_OWN = "the user's own"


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
    elif Atlas.read(SHIPPED).belongs(manifest):
        writer.add(ATLAS, "shipped", SHIPPED.read_bytes())


def install_atlas(bundle: Bundle, atlas: Path) -> None:
    def same_bundle(previous: Manifest | None) -> Manifest:
        if previous is None:
            raise BundleError(f"the bundle at {bundle.folder} is gone: run `ppe build --atlas {atlas}`")
        return dataclasses.replace(previous, files=dict(previous.files))

    with writing_bundle(bundle.folder, same_bundle) as writer:
        place_atlas(writer, atlas)
