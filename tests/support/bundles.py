import os
import shutil
import tarfile
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from ppe_export.build import _add_graph
from ppe_export.detector_file import detector_onnx
from ppe_export.graphs import GRAPHS
from ppe_export.graphs.spec import Networks
from ppe_models.checkpoints.parsers import ParserCheckpoint
from ppe_models.checkpoints.seeded import write_seeded_parser
from ppe_sdk.bundle.layout import DETECTOR, PARSER
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.bundle.writer import amending_bundle, writing_bundle

PHOTO_GRAPHS = ("parse", "restore")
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


def write_small_parser(path):
    return write_seeded_parser(path, 64, 4)


def add_seeded_parser(bundle):
    """With no build, which would export every other graph again."""
    with amending_bundle(bundle) as writer:
        parser = ParserCheckpoint(write_small_parser(bundle.parent / "seeded.parser.safetensors"))
        writer.add(PARSER, parser.digest, parser.path.read_bytes())
        writer.add(DETECTOR, "test", detector_onnx())
        spec = replace(GRAPHS["parse"], precisions=("fp32",))
        _add_graph(
            writer, "parse", spec, Networks(writer.manifest.clip, parser=parser), "test", None, lambda step: None
        )
    return bundle


def lend_photo_graphs(source, bundle):
    """They are the same for every generator, so the next build keeps these and does not export them."""
    lender = Bundle(source)
    with amending_bundle(bundle) as writer:
        for name, file in lender.manifest.files.items():
            if name.split(".")[0] in PHOTO_GRAPHS:
                writer.add(name, file.recipe, lender.file(name).read_bytes())
    return bundle


@contextmanager
def only_fp32():
    """Builds take half as long."""
    with patch.dict(GRAPHS, {name: replace(spec, precisions=("fp32",)) for name, spec in GRAPHS.items()}):
        yield
