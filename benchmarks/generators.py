"""The generators, through the SDK, beside their peers and floors."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch

from benchmarks.baselines import HAS_BF16, HEADER, beside, exported, on_torch
from benchmarks.bench import Bench
from benchmarks.floors import floor
from benchmarks.mobile_release import compile_release
from benchmarks.published_stylegan2 import PublishedStyleGAN2
from benchmarks.timing import table
from ppe_export.build import build_bundle
from ppe_models.checkpoints.generators import load_generator
from ppe_models.checkpoints.seeded import seeded_stylegan2
from ppe_models.networks.generator import to_bytes
from ppe_sdk import Editor
from ppe_sdk.files import home
from ppe_sdk.runtimes.parity import psnr


def run(bench: Bench) -> None:
    table(HEADER, (row(bench) for row in (_mobile, _stylegan2)))


def _floor(source: str | Path) -> float:
    network = load_generator(source).network()
    return floor(lambda: network.pixels(network.styles(network.sample(1, 0))))


def _mobile(bench: Bench) -> Sequence[object]:
    with Editor(bench.bundle) as editor:
        latent = editor.sample(1)[0]
        releases = {
            f"its own release, {precision}": partial(compile_release("Synthesis", precision), latent[:1])
            for precision in (["f32", "bf16"] if HAS_BF16 else ["f32"])
        }
        return beside("`mobile` edit", partial(editor.edit, latent, "grey hair"), releases, _floor("mobile"), rounds=9)


def _stylegan2(bench: Bench) -> Sequence[object]:
    state, path = seeded_stylegan2(), bench.scratch / "seeded.pt"
    torch.save({"g_ema": state}, path)
    with Editor(build_bundle(home() / "benchmark", path).folder) as editor:
        latents, published = editor.sample(1), PublishedStyleGAN2(state)
        given = torch.from_numpy(latents)
        forms = exported(published, given, bench.scratch / "plain.onnx") | on_torch(published, bench.compiles)
        expected = to_bytes(torch.from_numpy(forms["ONNX Runtime"](given))).numpy()
        work = f"StyleGAN2-1024 render (PSNR {psnr(editor.render(latents), expected):.0f} dB)"
        peers = {name: partial(forward, given) for name, forward in forms.items()}
        return beside(work, partial(editor.render, latents), peers, _floor(path))
