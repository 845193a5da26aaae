"""`ppe build`, `ppe compile`, `ppe check` and `ppe info`."""

import logging
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ppe_cli.options import BackendOption, BundleOption, PrecisionOption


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
    parser: Annotated[
        str | None, Option(metavar="FILE", help="A parser from `ppe train parser`, or shipped, which is the default.")
    ] = None,
    restorer: Annotated[str | None, Option(metavar="FILE", help="Likewise, from `ppe train restorer`.")] = None,
    clip: Annotated[
        str | None,
        Option(
            metavar="NAME", help="A CLIP or SigLIP 2: ARCHITECTURE/TAG, hf-hub:REPO or a folder. New: ViT-B-32/openai."
        ),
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
    from ppe_sdk.runtimes.selection import require_backend

    if backend != "auto" or precision != "auto":
        require_backend(backend, precision)  # Before minutes of exporting, not after.

    from ppe_export import build_bundle

    bundle = build_bundle(
        out,
        generator,
        clip=clip,
        mappers=mapper or [],
        encoder=encoder,
        parser=parser,
        restorer=restorer,
        directions=edit or [],
        filters=filter or [],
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
    from ppe_sdk.runtimes.compilation import CompiledEngine, compile_bundle

    def show(engine: CompiledEngine) -> None:
        times = (
            f"ready in {engine.report.seconds_to_load:.1f} s, {1000 * engine.seconds_for_one_row:.1f} ms for one row"
        )
        print(f"{engine.report}; {times}", flush=True)

    logging.getLogger("ppe_sdk.runtimes.tensorrt").setLevel(logging.INFO)  # Its builds take minutes.
    compile_bundle(folder or bundle, backend, precision, show)


def check(
    out: Annotated[Path, Option("--out", "-o", metavar="FILE")] = Path("ppe-report.json"),
    bundle: BundleOption = None,
    backend: BackendOption = "auto",
) -> None:
    """Check and time every engine on every GPU backend, or on the CPU if there is no GPU, and write a report.

    Example: ppe check -o report.json
    """
    from ppe_sdk.errors import BackendError
    from ppe_sdk.runtimes.survey import Finding, write_survey

    def show(found: Finding) -> None:
        figures = "{precision}, {parity}; {ms for one row} ms for one row, {rows a second} rows a second"
        outcome = found.get("unavailable") or found.get("failed") or figures.format_map(found)
        print(f"{found['backend']}{' ' + found['graph'] if 'graph' in found else ''}: {outcome}", flush=True)

    tried = [found for found in write_survey(out, bundle, backend, show) if "graph" in found]
    if not tried:
        raise BackendError(f"no backend can run here: the report is {out}")
    if failed := sum("failed" in found for found in tried):
        raise BackendError(f"{failed} of {len(tried)} engines failed: the report is {out}")
    print(f"report: {out}")


def info(bundle: BundleOption = None, backend: BackendOption = "auto", precision: PrecisionOption = "auto") -> None:
    """Say what a bundle holds, what runs it here, and why other backends were passed over.

    Example: ppe info
    """
    from importlib.metadata import version

    from ppe_sdk.inspection import inspect_bundle
    from ppe_sdk.runtimes.compilation import engine_reports

    found = inspect_bundle(bundle)
    print(f"ppe-sdk {version('ppe-sdk')}\nbundle: {found.folder} (every file's SHA-256 holds)")
    print(f"CLIP: {found.clip}\nfilters: {', '.join(found.filters)}")
    if generator := found.generator:
        latents = f"latents [{generator.latent_rows}, {generator.latent_width}]"
        print(f"generator: {generator.name}, {generator.resolution} px, {latents}, id {generator.id[:16]}")
        print(f"atlas: {found.atlas or 'none; `ppe train atlas` fits one'}")
        print(f"encoder: {found.encoder or 'none'}; detector: {found.detector}")
        for kind, title in (("trained", "trained directions"), ("mapper", "mappers")):
            texts = sorted(text for text in found.trained if found.trained[text] == kind)
            print(f"{title}: {', '.join(texts) or 'none'}")
    else:
        print("generator: none")
    passed_over: dict[tuple[str, str], None] = {}
    for report in engine_reports(bundle, backend, precision):
        print(report)
        passed_over |= dict.fromkeys(report.passed_over.items())
    for choice, reason in passed_over:
        print(f"passed over {choice}: {reason}")
