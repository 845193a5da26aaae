import os
import shutil
import tarfile
from pathlib import Path

from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.bundle.writer import writing_bundle

TINY = {"channels": (32, 32, 16, 8), "latent": 24, "depth": 2}


def linked_copy(bundle, target):
    """A bundle's files are never changed in place, so a copy can share them."""

    def link(source, destination):
        try:
            os.link(source, destination)
        except OSError:
            shutil.copy(source, destination)

    shutil.copytree(bundle, target, copy_function=link, ignore=shutil.ignore_patterns(".lock"))
    return target


def overwrite(path, content):
    """Changes this copy alone, not the files linked to it."""
    path.unlink()
    path.write_bytes(content)


def with_file(bundle, target, name, content):
    """A sound copy of a bundle, in which one file has other content."""
    with writing_bundle(linked_copy(bundle, target), lambda previous: previous) as writer:
        writer.add(name, "test", content)
    return Bundle(target)


def unpack_version_1(folder):
    with tarfile.open(Path(__file__).parents[1] / "release" / "version-1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder
