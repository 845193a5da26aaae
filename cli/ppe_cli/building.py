"""`ppe build`, `ppe compile` and `ppe info`."""

import logging
import statistics
import sys
import timeit
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ppe_cli.options import BackendOption, BundleOption, PrecisionOption

TIMED_RUNS = 5


def build(
    generator: Annotated[
        str | None,
        Option(
            help="mobile, ffhq, none (embeddings only) or a StyleGAN2 checkpoint. New bundles: a mapper's, or mobile."
        ),
    ] = None,
    mapper: Annotated[
        list[str] | None, Option(metavar="[NAME=]FILE", help="A mapper to fuse: ours, StyleCLIP's or PPE's.")
    ] = None,
    encoder: Annotated[
        Path | None, Option(metavar="FILE", help="For photos: e4e, pSp or `ppe train encoder`'s. Default: its own.")
    ] = None,
    clip: Annotated[
        str | None,
        Option(metavar="NAME", help="An open_clip ViT as ARCHITECTURE/TAG, or its folder. New: ViT-B-32/openai."),
    ] = None,
    filter: Annotated[list[str] | None, Option(metavar="[NAME=]FILE", help="A gate or projection to add.")] = None,
    edit: Annotated[list[Path] | None, Option(metavar="FILE", help="A direction from `ppe train edit` to add.")] = None,
    forget: Annotated[
        list[str] | None, Option(metavar="TEXT", help="A mapper, or your own direction or filter, to take out.")
    ] = None,
    out: Annotated[Path | None, Option("--out", "--bundle", metavar="DIR", help="Default: the default bundle.")] = None,
    backend: BackendOption = "auto",
    precision: PrecisionOption = "auto",
    max_batch: Annotated[int | None, Option(min=1, max=1024, help="The most rows an engine runs at once.")] = None,
    atlas: Annotated[Path | None, Option(metavar="FILE", help="An atlas from `ppe train atlas --out`.")] = None,
) -> None:
    """Write a bundle and compile its engines. In a bundle that exists, only what you name changes.

    Example: ppe build --generator stylegan2-ffhq-config-f.pt --out ffhq
    """
    from ppe_sdk.bundle import bundle_folder
    from ppe_sdk.choosing import require_backend

    if backend != "auto" or precision != "auto":
        require_backend(backend, precision)  # Before minutes of exporting, not after.

    from ppe_export.build import build_bundle
    from ppe_training.checkpoints.mappers import read_named_mapper

    bundle = build_bundle(
        bundle_folder(out),
        generator,
        mappers=[read_named_mapper(source) for source in mapper or []],
        clip=clip,
        encoder=encoder,
        filter_files=filter or [],
        directions=edit or [],
        forget=forget or [],
        atlas=atlas,
        max_batch=max_batch,
        progress=partial(print, file=sys.stderr),
    )
    print(f"bundle: {bundle.folder}")
    for fused in bundle.manifest.mappers:
        print(f"mapper: used by the text {fused.text!r}")
    compile(bundle.folder, backend=backend, precision=precision)


def compile(
    folder: Annotated[Path | None, Argument(metavar="[BUNDLE]", help="The same as --bundle.")] = None,
    bundle: BundleOption = None,
    backend: BackendOption = "auto",
    precision: PrecisionOption = "auto",
) -> None:
    """Compile a bundle's engines for this device, and check each against the bundle's probes. Needs no torch.

    Example: ppe compile copied-bundle --backend tensorrt
    """
    from ppe_sdk.bundle import Bundle
    from ppe_sdk.choosing import open_engine

    logging.getLogger("ppe_sdk.runtimes").setLevel(logging.INFO)
    opened = Bundle(folder or bundle)
    for name in opened.manifest.graphs:
        graph = opened.graph(name)
        with closing(open_engine(graph, backend, precision)) as engine:
            row = graph.inputs_of(graph.probes(), slice(1))
            seconds = statistics.median(timeit.repeat(partial(engine.run, **row), number=1, repeat=TIMED_RUNS))
        report = engine.report
        print(f"{report}; ready in {report.seconds_to_load:.1f} s, {1000 * seconds:.1f} ms for one row", flush=True)


def info(bundle: BundleOption = None, backend: BackendOption = "auto", precision: PrecisionOption = "auto") -> None:
    """Say what a bundle holds, what runs it here, and why other backends were passed over.

    Example: ppe info
    """
    from importlib.metadata import version

    from ppe_sdk.bundle import ATLAS, DETECTOR, Bundle
    from ppe_sdk.choosing import open_engine
    from ppe_sdk.filters import filter_names
    from ppe_sdk.planner import TrainedEdits

    opened = Bundle(bundle)
    manifest = opened.manifest
    for name in manifest.files:
        opened.file(name)
    print(f"ppe-sdk {version('ppe-sdk')}\nbundle: {opened.folder} (every file's SHA-256 holds)")
    print(f"CLIP: {manifest.clip.name}\nfilters: {', '.join(filter_names(opened))}")
    if generator := manifest.generator:
        latents = f"latents [{generator.latent_rows}, {generator.latent_width}]"
        print(f"generator: {generator.name}, {generator.resolution} px, {latents}, id {generator.id[:16]}")
        print(
            f"atlas: {manifest.files[ATLAS].recipe if ATLAS in manifest.files else 'none; `ppe train atlas` fits one'}"
        )
        print(f"encoder: {manifest.encoder or 'none'}; detector: {'YuNet' if DETECTOR in manifest.files else 'yuface'}")
        trained = TrainedEdits(opened).kinds
        for kind, title in (("trained", "trained directions"), ("mapper", "mappers")):
            print(f"{title}: {', '.join(sorted(text for text in trained if trained[text] == kind)) or 'none'}")
    else:
        print("generator: none")
    passed_over: dict[str, str] = {}
    for name in manifest.graphs:
        with closing(open_engine(opened.graph(name), backend, precision)) as engine:
            print(engine.report)
            passed_over |= {f"{choice}: {reason}": name for choice, reason in engine.report.passed_over.items()}
    for line in passed_over:
        print(f"passed over {line}")
