"""Which atlas, directions and filters a bundle holds: the shipped ones, and over them the user's own."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from importlib import resources
from pathlib import Path
from typing import Any

from ppe_sdk.bundle import arrayfile
from ppe_sdk.bundle.layout import ATLAS
from ppe_sdk.bundle.manifest import Manifest
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.bundle.writer import SHIPPED, USERS_OWN, BundleWriter, amending_bundle
from ppe_sdk.clip.filters import FILTER_PREFIX, NO_FILTER, Filter, filter_file
from ppe_sdk.editing.direction import DIRECTION_PREFIX, TrainedDirection, direction_file
from ppe_sdk.editing.instant.atlas import Atlas
from ppe_sdk.errors import InputError, ModelError
from ppe_sdk.files import home, short_hash, write_bytes

DATA = Path(str(resources.files("ppe_sdk") / "data"))
SHIPPED_ATLAS = DATA / "mobile.atlas.safetensors"


@dataclass(frozen=True)
class _Kind:
    """Small trained files, each of which belongs to one of a bundle's networks."""

    prefix: str
    shipped: Path
    # The attribute of a manifest, and the key of a file's details, that give that network.
    owner: str
    # From a file's details to the name under which a bundle lists it.
    listed_name: Callable[[dict[str, Any]], str]

    def owner_id(self, manifest: Manifest | None) -> str | None:
        return getattr(getattr(manifest, self.owner, None), "id", None)


DIRECTIONS = _Kind(DIRECTION_PREFIX, DATA / "edits", "generator", lambda details: direction_file(details["text"]))
FILTERS = _Kind(FILTER_PREFIX, DATA / "filters", "clip", lambda details: filter_file(details["name"]))


def own_names(name: str) -> set[str]:
    """Those under which a bundle would list a direction or a filter that a user calls this."""
    return {direction_file(name), filter_file(name)}


def carry_over(writer: BundleWriter, forgotten: Collection[str] = ()) -> None:
    """The shipped directions and filters that fit, and the user's own. Those that no longer fit are set aside."""
    dropped = {listed for name in forgotten for listed in own_names(name)}
    for kind in (DIRECTIONS, FILTERS):
        owner = kind.owner_id(writer.manifest)
        for path in sorted(kind.shipped.glob("*.safetensors")):
            if (details := arrayfile.details_of(path))[kind.owner]["id"] == owner:
                writer.add(kind.listed_name(details), SHIPPED, path.read_bytes())
        for name in writer.users_own(kind.prefix):
            if name not in dropped and not (kind.owner_id(writer.previous) == owner and writer.keep(name, USERS_OWN)):
                writer.set_aside(name)


def add_direction(writer: BundleWriter, path: Path) -> None:
    if writer.manifest.generator is None:
        raise ModelError(f"{path} needs a generator, and this bundle has none")
    text = TrainedDirection.read(path, writer.manifest.generator).text
    writer.add(direction_file(text), USERS_OWN, path.read_bytes())


def install_direction(bundle: Bundle, path: Path) -> None:
    with amending_bundle(bundle.folder) as writer:
        add_direction(writer, path)


def check_filter_name(name: str) -> str:
    if name == NO_FILTER or not re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,49}", name):
        raise InputError(
            f"a filter's name has 1 to 50 of a-z, 0-9, - and _, and is not {NO_FILTER}: {name!r} will not do"
        )
    return name


def add_filter(writer: BundleWriter, path: Path, name: str | None = None) -> None:
    found = Filter.read(path, writer.manifest.clip)
    named = replace(found, name=check_filter_name(name or found.name))
    writer.add(filter_file(named.name), USERS_OWN, named.encode(writer.manifest.clip))


def install_filter(bundle: Bundle, trained: Filter) -> Path:
    """Returns a copy in the home folder, which outlives the bundle."""
    content = trained.encode(bundle.manifest.clip)
    write_bytes(copy := home() / "filters" / f"{trained.name}-{short_hash(content)}.safetensors", content)
    with amending_bundle(bundle.folder) as writer:
        add_filter(writer, copy)
    return copy


def fitted_atlas_path(manifest: Manifest) -> Path:
    """A fitted atlas is also kept in the home folder, where a new bundle of the same networks finds it."""
    assert manifest.generator is not None
    return home() / "atlases" / f"{manifest.generator.id[:16]}-{manifest.clip.id[:16]}.safetensors"


def place_atlas(writer: BundleWriter, given: Path | None) -> None:
    """The given file, else the one that the bundle has, else one fitted on this machine, else the shipped one."""
    manifest, previous = writer.manifest, writer.previous
    if given is not None:
        if manifest.generator is None:
            raise ModelError("an atlas needs a generator, and this bundle has none")
        Atlas.read(given).check_belongs(manifest, given)
        return writer.add(ATLAS, USERS_OWN, given.read_bytes())
    has_same_networks = all(kind.owner_id(previous) == kind.owner_id(manifest) for kind in (DIRECTIONS, FILTERS))
    if writer.users_own(ATLAS):
        if has_same_networks and writer.keep(ATLAS, USERS_OWN):
            return None
        writer.set_aside(ATLAS)
    if manifest.generator is None:
        return None
    had_shipped = has_same_networks and previous is not None and ATLAS in previous.files and not writer.users_own(ATLAS)
    if not had_shipped and fitted_atlas_path(manifest).is_file():
        return place_atlas(writer, fitted_atlas_path(manifest))
    if Atlas.read(SHIPPED_ATLAS).belongs(manifest):
        writer.add(ATLAS, SHIPPED, SHIPPED_ATLAS.read_bytes())
    return None


def install_atlas(bundle: Bundle, atlas: Path) -> None:
    with amending_bundle(bundle.folder) as writer:
        place_atlas(writer, atlas)
