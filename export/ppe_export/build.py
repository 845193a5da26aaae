"""Writing a bundle, and making only what it does not hold already."""

import os
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import torch
from onnx import ModelProto

import ppe_models.checkpoints
import ppe_models.networks
from ppe_export import gradients, graphs, int8, onnx_file, shared_weights, weight_rounding, winograd
from ppe_export.detector_file import detector_onnx
from ppe_export.graphs import GRAPHS
from ppe_export.graphs.spec import GraphSpec, Networks
from ppe_export.onnx_file import export_onnx
from ppe_export.shared_weights import SharedWeights
from ppe_export.sources import BuildSources
from ppe_models import weights
from ppe_models.checkpoints.mappers import read_named_mapper
from ppe_models.checkpoints.parsers import SHIPPED_PARSER
from ppe_models.checkpoints.restorers import SHIPPED_RESTORER
from ppe_models.device import keep_freed_memory
from ppe_sdk.bundle import arrayfile
from ppe_sdk.bundle.layout import (
    ATLAS,
    DETECTOR,
    ENCODER,
    GENERATOR,
    PARSER,
    RESTORER,
    SPACE,
    TOKENIZER,
    bundle_folder,
    graph_file,
    mapper_file,
    probes_file,
    weights_file,
)
from ppe_sdk.bundle.manifest import Manifest
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.bundle.writer import SET_ASIDE, SHIPPED, USERS_OWN, BundleWriter, writing_bundle
from ppe_sdk.clip import packing
from ppe_sdk.clip.filters import ROBUST, filter_file
from ppe_sdk.editing import latents
from ppe_sdk.editing.requests.names import canonical_name
from ppe_sdk.errors import BundleError, InputError, ModelError
from ppe_sdk.files import PathLike, local_path, optional_path, sha256, short_hash, split_named_file
from ppe_sdk.installing import add_direction, add_filter, carry_over, own_names, place_atlas

Progress = Callable[[str], None]


def build_bundle(
    folder: PathLike | None = None,
    generator: str | Path | None = None,
    *,
    clip: str | None = None,
    mappers: Sequence[PathLike] = (),
    encoder: PathLike | None = None,
    parser: PathLike | None = None,
    restorer: PathLike | None = None,
    directions: Sequence[PathLike] = (),
    filters: Sequence[PathLike] = (),
    forget: Sequence[str] = (),
    atlas: PathLike | None = None,
    max_batch: int | None = None,
    progress: Progress = lambda step: None,
) -> Bundle:
    """Changes only what the arguments name. Until this returns, the folder's previous bundle stays usable.

    `generator` is mobile, ffhq, none or a file. A new bundle gets the one inside a mapper's checkpoint, or else mobile.
    Each of `mappers` and `filters` is a file, or "NAME=FILE". `parser` and `restorer` are each a file, or
    "shipped". `progress` is told each step.
    """
    keep_freed_memory()
    folder = bundle_folder(folder)
    checkpoints = [read_named_mapper(os.fspath(source)) for source in mappers]
    sources = BuildSources(folder)
    _check_can_forget(sources.previous, forget)
    photo_networks = {"parser": parser, "restorer": restorer}
    networks, manifest = sources.load(generator, clip, checkpoints, optional_path(encoder), photo_networks, forget)
    with writing_bundle(folder, lambda previous: manifest) as writer:
        if _networks_of(writer.previous) != _networks_of(sources.previous):
            raise BundleError(f"another process has just rebuilt the bundle at {folder}: run this again")
        for name in sources.unfit:
            writer.set_aside(name)
        place_atlas(writer, optional_path(atlas))
        carry_over(writer, forget)
        for path in directions:
            add_direction(writer, local_path(path))
        for own_name, file in (split_named_file(os.fspath(source)) for source in filters):
            add_filter(writer, file, own_name)
        _add_files(writer, networks, progress)
        for name, spec in GRAPHS.items():
            if all(part in networks.digests for part in spec.parts):
                recipe = short_hash([networks.digests[part] for part in spec.parts], _code_version())
                _add_graph(writer, name, spec, networks, recipe, max_batch or sources.max_batch(), progress)
    if count := len(writer.moved_aside):
        progress(f"the bundle cannot hold {count} of its earlier files any more: they are in {folder / SET_ASIDE}")
    if filter_file(ROBUST) not in manifest.files:
        progress(
            f"no robust filter is known for {manifest.clip.public_name}: `ppe train gate PHOTOS` trains one. "
            "Until then find-writing is missing, and embeddings need the filter none"
        )
    if manifest.generator is not None and networks.encoder is None:
        progress("no encoder is known for this generator: drawing on photos needs --encoder, or `ppe train encoder`")
    if manifest.generator is not None and ATLAS not in manifest.files:
        progress("no atlas is known for this generator and CLIP: `ppe train atlas` fits one, for edits by any text")
    return Bundle(folder)


def _check_can_forget(previous: Manifest | None, names: Sequence[str]) -> None:
    own = {name for name, file in previous.files.items() if file.recipe == USERS_OWN} if previous else set()
    mappers = {canonical_name(mapper.text) for mapper in previous.mappers} if previous else set()
    for name in names:
        if not own_names(name) & own and canonical_name(name) not in mappers:
            raise InputError(f"the bundle holds no direction or filter of your own for {name!r}, and no such mapper")


def _networks_of(manifest: Manifest | None) -> object:
    return manifest and (manifest.clip, manifest.generator, manifest.mappers, manifest.encoder)


def _add_files(writer: BundleWriter, networks: Networks, progress: Progress) -> None:
    def add(name: str, recipe: object, content: Callable[[], bytes]) -> None:
        if not writer.keep(name, str(recipe)):
            writer.add(name, str(recipe), content())

    add(TOKENIZER, (networks.clip_info.id, _code_version()), lambda: networks.clip_checkpoint.vocabulary())
    if networks.checkpoint is not None:
        add(GENERATOR, networks.digests["generator"], networks.checkpoint.encode)
    for place, mapper in enumerate(networks.mappers):
        add(mapper_file(place), (place, networks.digests["mappers"]), mapper.encode)
    if (encoder := networks.encoder) is not None:
        add(ENCODER, networks.digests["encoder"], partial(encoder.encode, writer.manifest.generator))  # type: ignore[arg-type]
        if (space := encoder.space) is not None:
            add(SPACE, networks.digests["encoder"], lambda: arrayfile.encode("space", asdict(space)))
    if (parser := networks.parser) is None or (restorer := networks.restorer) is None:
        return
    for name, path, digest in ((PARSER, parser.path, parser.digest), (RESTORER, restorer.path, restorer.digest)):
        writer.add(name, SHIPPED if path in (SHIPPED_PARSER, SHIPPED_RESTORER) else digest, path.read_bytes())
    try:
        add(DETECTOR, weights.YUNET.sha256, detector_onnx)
    except ModelError as error:
        progress(f"faces cannot be found in photos, because {error}")


def _code_version() -> str:
    """Graphs are made again when the code that defines them changes, or a constant that is compiled into them."""
    packages = (graphs, ppe_models.networks, ppe_models.checkpoints)
    sources = [path for package in packages for path in sorted(Path(str(package.__file__)).parent.glob("*.py"))]
    modules = (gradients, int8, onnx_file, shared_weights, weight_rounding, winograd, latents, packing)
    sources += [Path(str(module.__file__)) for module in modules]
    return short_hash(latents.TRUNCATION, *map(sha256, sources))


def _add_graph(
    writer: BundleWriter,
    name: str,
    spec: GraphSpec,
    networks: Networks,
    recipe: str,
    max_batch: int | None,
    progress: Progress,
) -> None:
    if not writer.keep(probes_file(name), recipe):
        writer.add(probes_file(name), recipe, arrayfile.encode("probes", _run_probes(name, spec, networks)))
    probes = arrayfile.read(writer.path(probes_file(name)), "probes")[0]
    info = writer.manifest.graphs[name] = spec.info(probes, writer.manifest.clip, max_batch)
    files = [weights_file(name), *(graph_file(name, precision) for precision in spec.precisions)]
    if all(writer.keep(file, recipe) for file in files):
        progress(f"{name}: already built")
        return
    example, models = {key: torch.from_numpy(probes[key]) for key in spec.probes(networks)}, {}
    for precision in spec.precisions:
        progress(f"{name} {precision}: exporting")
        models[precision] = export_onnx(spec.build(networks, precision), example, info)
    shared = SharedWeights(models["fp32"], models.get("fp16", ModelProto()), spec.rounds_weights)
    writer.add(weights_file(name), recipe, bytes(shared.content))
    shared.refer_to(writer.manifest.stored_name(weights_file(name)))
    for precision, model in models.items():
        writer.add(graph_file(name, precision), recipe, model.SerializeToString())


def _run_probes(name: str, spec: GraphSpec, networks: Networks) -> dict[str, np.ndarray]:
    inputs = spec.probes(networks)
    results = spec.build(networks, "fp32")(**inputs)
    outputs = dict(zip(spec.outputs, results if isinstance(results, tuple) else [results], strict=True))
    if not all(values.isfinite().all() for values in (inputs | outputs).values()):
        raise ModelError(f"the {name} network gives values that are not finite, even in fp32")
    return {key: values.detach().numpy() for key, values in (inputs | outputs).items()}
