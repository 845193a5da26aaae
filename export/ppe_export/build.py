"""Writing a bundle, and making only what it does not hold already."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch

import ppe_training.networks
from ppe_export.graphs import GRAPHS, GraphSpec, Networks
from ppe_export.onnx_file import write_onnx
from ppe_export.tokenizer_file import tokenizer_json
from ppe_sdk import arrayfile
from ppe_sdk.bundle import ATLAS, GENERATOR, TOKENIZER, Bundle, graph_file, probes_file
from ppe_sdk.bundle_writer import BundleWriter, writing_bundle
from ppe_sdk.errors import InputError, ModelError
from ppe_sdk.files import key_of, sha256
from ppe_sdk.manifest import GeneratorInfo, Manifest, MapperInfo
from ppe_sdk.wording import name_of
from ppe_training.atlas.store import place_atlas
from ppe_training.checkpoints.load import load_generator
from ppe_training.checkpoints.mappers import MapperCheckpoint
from ppe_training.edits.store import place_directions
from ppe_training.networks.clip import clip_info

Progress = Callable[[str], None]


def build_bundle(
    folder: Path,
    generator: str | Path | None = None,
    *,
    mappers: Sequence[MapperCheckpoint] = (),
    directions: Sequence[Path] = (),
    forget: Sequence[str] = (),
    atlas: Path | None = None,
    max_batch: int | None = None,
    progress: Progress = lambda step: None,
) -> Bundle:
    """Until this returns, the folder's previous bundle stays usable.

    `generator` is mobile, ffhq, none or a file; by default the one inside a mapper's checkpoint, or else mobile.
    """
    networks, info = _load_networks(generator, mappers)
    manifest = Manifest(clip_info(), info, mappers=[MapperInfo(mapper.text, mapper.protected) for mapper in mappers])
    with writing_bundle(folder, lambda previous: manifest) as writer:
        place_atlas(writer, atlas)
        if lost := place_directions(writer, directions, forget):
            progress(f"leaving out {lost} of your own directions, which do not fit this generator")
        for mapper in writer.previous.mappers if writer.previous else []:
            if mapper not in manifest.mappers:
                progress(f"leaving out the mapper for {mapper.text!r}, since no --mapper names it")
        if networks.checkpoint is not None:
            content = networks.checkpoint.encode()
            recipe = hashlib.sha256(content).hexdigest()
            if not writer.keep(GENERATOR, recipe):
                writer.add(GENERATOR, recipe, content)
        clip_recipe = key_of(manifest.clip.id, _code_version())
        if not writer.keep(TOKENIZER, clip_recipe):
            writer.add(TOKENIZER, clip_recipe, tokenizer_json())
        for name, spec in GRAPHS.items():
            if not spec.needs_generator:
                _add_graph(writer, name, spec, networks, clip_recipe, max_batch, progress)
            elif networks.checkpoint is not None:
                fused = [hashlib.sha256(mapper.encode()).hexdigest() for mapper in mappers if spec.holds_mappers]
                recipe = key_of(manifest.files[GENERATOR].sha256, fused, _code_version())
                _add_graph(writer, name, spec, networks, recipe, max_batch, progress)
    if manifest.generator is not None and ATLAS not in manifest.files:
        progress("no atlas is known for this generator: `ppe train atlas` fits one, for edits by any text")
    return Bundle(folder)


def _load_networks(
    generator: str | Path | None, mappers: Sequence[MapperCheckpoint]
) -> tuple[Networks, GeneratorInfo | None]:
    if generator == "none":
        if mappers:
            raise ModelError(f"{mappers[0].path} needs a generator, and this bundle has none")
        return Networks(None), None
    holder = next((mapper for mapper in mappers if mapper.generator and generator is None), None)
    source = holder.path if holder else generator or "mobile"
    checkpoint = (holder and holder.generator) or load_generator(source)
    networks = Networks(checkpoint, mappers)
    network = networks.generator
    sizes = (network.resolution, network.mapping.noise_width, *network.latent_shape, network.style_width)
    info = GeneratorInfo(Path(source).name, checkpoint.id, checkpoint.architecture, *sizes)
    named: dict[str, MapperCheckpoint] = {}
    for mapper in mappers:
        mapper.check_fits(info)
        if (first := named.setdefault(name_of(mapper.text), mapper)) is not mapper:
            raise InputError(
                f"{first.path} and {mapper.path} are both mappers for {mapper.text!r}: "
                "give one another name, with --mapper NAME=FILE"
            )
    return networks, info


@cache
def _code_version() -> str:
    """Graphs are made again when the code that defines them changes."""
    folders = [Path(__file__).parent, Path(ppe_training.networks.__file__).parent]
    return key_of(*(sha256(path) for folder in folders for path in sorted(folder.glob("*.py"))))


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
    info = writer.manifest.graphs[name] = spec.info(probes, writer.manifest.clip.context_length, max_batch)
    for precision in spec.precisions:
        if writer.keep(graph_file(name, precision), recipe):
            progress(f"{name} {precision}: already built")
            continue
        progress(f"{name} {precision}: exporting")
        example = {key: torch.from_numpy(probes[key]) for key in spec.probes(networks)}
        writer.add(
            graph_file(name, precision), recipe, partial(write_onnx, spec.build(networks, precision), example, info)
        )


def _run_probes(name: str, spec: GraphSpec, networks: Networks) -> dict[str, np.ndarray]:
    inputs = spec.probes(networks)
    results = spec.build(networks, "fp32")(**inputs)
    outputs = dict(zip(spec.outputs, results if isinstance(results, tuple) else [results], strict=True))
    if not all(values.isfinite().all() for values in (inputs | outputs).values()):
        raise ModelError(f"the {name} network gives values that are not finite, even in fp32")
    return {key: values.numpy() for key, values in (inputs | outputs).items()}
