"""Which filters a bundle gets: the shipped ones, and over them the user's own."""

import re
from collections.abc import Sequence
from dataclasses import replace
from importlib import resources
from pathlib import Path

from ppe_sdk import arrayfile
from ppe_sdk.bundle import Bundle
from ppe_sdk.bundle_writer import SHIPPED, USERS_OWN, BundleWriter, amending_bundle
from ppe_sdk.errors import InputError
from ppe_sdk.files import home, key_of, write_bytes
from ppe_sdk.filters import NONE, PREFIX, Filter, listed_name

SHIPPED_FOLDER = Path(str(resources.files("ppe_sdk") / "data" / "filters"))


def check_name(name: str) -> str:
    if name == NONE or not re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,49}", name):
        raise InputError(f"a filter's name has 1 to 50 of a-z, 0-9, - and _, and is not {NONE}: {name!r} will not do")
    return name


def place_filters(writer: BundleWriter, given: Sequence[str], forgotten: Sequence[str] = ()) -> int:
    """Each of `given` is [NAME=]FILE. The user's own stay while the CLIP does. Returns how many had to be left out."""
    clip, previous = writer.manifest.clip, writer.previous
    own = [name for name in writer.users_own(PREFIX) if name not in map(listed_name, forgotten)]
    for path in sorted(SHIPPED_FOLDER.glob("*.safetensors")):
        if (details := arrayfile.details_of(path))["clip"]["id"] == clip.id:
            writer.add(listed_name(details["name"]), SHIPPED, path.read_bytes())
    kept = sum(previous is not None and previous.clip.id == clip.id and writer.keep(name, USERS_OWN) for name in own)
    for source in given:
        name, _, path_text = ("", "", source) if Path(source).exists() else source.rpartition("=")
        found = Filter.read(Path(path_text), clip)
        _add(writer, replace(found, name=name or found.name))
    return len(own) - kept


def install_filter(bundle: Bundle, trained: Filter) -> Path:
    """Returns a copy in the home folder, which outlives a rebuild with another CLIP."""
    content = trained.encode(bundle.manifest.clip)
    write_bytes(copy := home() / "filters" / f"{trained.name}-{key_of(content)}.safetensors", content)
    with amending_bundle(bundle.folder) as writer:
        _add(writer, trained)
    return copy


def _add(writer: BundleWriter, added: Filter) -> None:
    writer.add(listed_name(check_name(added.name)), USERS_OWN, added.encode(writer.manifest.clip))
