import os
import shutil
import tarfile
from dataclasses import replace
from pathlib import Path

import torch

from ppe_export.build import _add_graph
from ppe_export.graphs import GRAPHS
from ppe_export.graphs.spec import Networks
from ppe_models.checkpoints.parsers import ParserCheckpoint, encode_parser
from ppe_models.networks.parser import Head, Trunk
from ppe_sdk import Part
from ppe_sdk.bundle.layout import PARSER
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.bundle.writer import amending_bundle, writing_bundle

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


def write_seeded_parser(path):
    """A small one, which takes every pixel for skin."""
    torch.manual_seed(0)
    trunk, head = Trunk(64, 4, 22), Head(64)
    head.fine.bias.data[Part.SKIN] = 20
    path.write_bytes(encode_parser(head, {}, trunk))
    return path


def add_seeded_parser(bundle):
    """With no build, which would export every other graph again."""
    with amending_bundle(bundle) as writer:
        parser = ParserCheckpoint(write_seeded_parser(bundle.parent / "seeded.parser.safetensors"))
        writer.add(PARSER, parser.digest, parser.path.read_bytes())
        spec = replace(GRAPHS["parse"], precisions=("fp32",))
        _add_graph(
            writer, "parse", spec, Networks(writer.manifest.clip, parser=parser), "test", None, lambda step: None
        )
    return bundle
