"""Writing a bundle, and making only what it does not hold already."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch

import ppe_training.networks
from ppe_export.graphs import GRAPHS
from ppe_export.graphs.spec import GraphSpec, Networks
from ppe_export.onnx_file import write_onnx
from ppe_export.tokenizer_file import tokenizer_json
from ppe_sdk import arrayfile, direction, filters
from ppe_sdk.bundle import (
    ATLAS,
    DETECTOR,
    ENCODER,
    GENERATOR,
    SPACE,
    TOKENIZER,
    Bundle,
    graph_file,
    mapper_file,
    probes_file,
)
from ppe_sdk.bundle_writer import BundleWriter, writing_bundle
from ppe_sdk.errors import InputError, ModelError
from ppe_sdk.files import key_of, sha256
from ppe_sdk.manifest import DEFAULT_CLIP, GeneratorInfo, Manifest, MapperInfo
from ppe_sdk.wording import name_of
from ppe_training import weights
from ppe_training.atlas.store import place_atlas
from ppe_training.checkpoints.clip import find_clip
from ppe_training.checkpoints.load import generator_path, load_generator
from ppe_training.checkpoints.mappers import MapperCheckpoint
from ppe_training.device import keep_freed_memory
from ppe_training.edits.store import place_directions
from ppe_training.encoder.store import choose_encoder
from ppe_training.spelling.store import place_filters

Progress = Callable[[str], None]


def build_bundle(
    folder: Path,
    generator: str | Path | None = None,
    *,
    clip: str = DEFAULT_CLIP,
    mappers: Sequence[MapperCheckpoint] = (),
    encoder: Path | None = None,
    directions: Sequence[Path] = (),
    filter_files: Sequence[str] = (),
    forget: Sequence[str] = (),
    atlas: Path | None = None,
    max_batch: int | None = None,
    progress: Progress = lambda step: None,
) -> Bundle:
    """Until this returns, the folder's previous bundle stays usable.

    `generator` is mobile, ffhq, none or a file; by default the one inside a mapper's checkpoint, or else mobile.
    """
    keep_freed_memory()
    networks, info = _load_networks(clip, generator, mappers, encoder)
    fused = [MapperInfo(mapper.text, mapper.protected) for mapper in mappers]
    inverter = networks.encoder.name if networks.encoder else None
    manifest = Manifest(networks.clip_info, info, mappers=fused, encoder=inverter)
    with writing_bundle(folder, lambda previous: manifest) as writer:
        for name in forget:
            if not {direction.listed_name(name), filters.listed_name(name)}.intersection(writer.users_own("")):
                raise InputError(f"the bundle holds no direction or filter of your own for {name!r}")
        place_atlas(writer, atlas)
        if lost := place_directions(writer, directions, forget):
            progress(f"leaving out {lost} of your own directions, which do not fit this generator")
        if lost := place_filters(writer, filter_files, forget):
            progress(f"leaving out {lost} of your own filters, which do not fit this CLIP")
        for mapper in writer.previous.mappers if writer.previous else []:
            if mapper not in manifest.mappers:
                progress(f"leaving out the mapper for {mapper.text!r}, since no --mapper names it")
        _add_files(writer, networks, progress)
        for name, spec in GRAPHS.items():
            if all(part in networks.digests for part in spec.parts):
                recipe = key_of([networks.digests[part] for part in spec.parts], _code_version())
                _add_graph(writer, name, spec, networks, recipe, max_batch, progress)
    if info is not None and networks.encoder is None:
        progress("no encoder is known for this generator: photos need --encoder, or `ppe train encoder`")
    if info is not None and ATLAS not in manifest.files:
        progress("no atlas is known for this generator and CLIP: `ppe train atlas` fits one, for edits by any text")
    return Bundle(folder)


def _add_files(writer: BundleWriter, networks: Networks, progress: Progress) -> None:
    def add(name: str, recipe: object, content: Callable[[], bytes]) -> None:
        if not writer.keep(name, str(recipe)):
            writer.add(name, str(recipe), content())

    add(TOKENIZER, _code_version(), tokenizer_json)
    if networks.checkpoint is not None:
        add(GENERATOR, networks.digests["generator"], networks.checkpoint.encode)
    for place, mapper in enumerate(networks.mappers):
        add(mapper_file(place), (place, networks.digests["mappers"]), mapper.encode)
    if (encoder := networks.encoder) is None:
        return
    add(ENCODER, networks.digests["encoder"], partial(encoder.encode, writer.manifest.generator))  # type: ignore[arg-type]
    if (space := encoder.space) is not None:
        add(SPACE, networks.digests["encoder"], lambda: arrayfile.encode("space", asdict(space)))
    try:
        add(DETECTOR, weights.YUNET.sha256, lambda: weights.YUNET.find().read_bytes())
    except ModelError as error:
        progress(f"faces will be found by yuface, where that is installed, because {error}")


def _load_networks(
    clip: str, generator: str | Path | None, mappers: Sequence[MapperCheckpoint], encoder: Path | None
) -> tuple[Networks, GeneratorInfo | None]:
    if generator == "none":
        if mappers or encoder:
            raise ModelError(f"{encoder or mappers[0].path} needs a generator, and this bundle has none")
        return Networks(find_clip(clip).info), None
    holder = next((mapper for mapper in mappers if mapper.generator and generator is None), None)
    source = holder.path if holder else generator or "mobile"
    checkpoint = (holder and holder.generator) or load_generator(source)
    networks = Networks(find_clip(clip).info, checkpoint, mappers)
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
    networks.encoder = choose_encoder(info, generator_path(source), encoder)
    return networks, info


@cache
def _code_version() -> str:
    """Graphs are made again when the code that defines them changes."""
    folders = [Path(__file__).parent, Path(ppe_training.networks.__file__).parent]
    return key_of(
        *(
            sha256(path)
            for folder in folders
            for path in sorted(folder.rglob("*.py"))
            if path.stem not in ("build", "torch_backend")
        )
    )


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
    return {key: values.detach().numpy() for key, values in (inputs | outputs).items()}
