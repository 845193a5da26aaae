"""The engines, through the SDK, beside their baselines and floors."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import open_clip
import torch
from PIL import Image
from torch import Tensor, nn

from benchmarks.bench import Bench
from benchmarks.floors import floor, peak_bytes, peak_operations
from benchmarks.mobile_release import compile_release
from benchmarks.published_stylegan2 import PublishedStyleGAN2
from benchmarks.timing import ms, race, table
from ppe_export.build import build_bundle
from ppe_models.checkpoints.clip import clip_of
from ppe_models.checkpoints.generators import load_generator
from ppe_models.checkpoints.seeded import seeded_stylegan2
from ppe_models.networks.clip import ImageTower, TextTower
from ppe_models.networks.generator import to_bytes
from ppe_sdk import Editor, Embedder
from ppe_sdk.files import home
from ppe_sdk.runtimes.parity import psnr

BATCH = 32

Rows = Iterator[Sequence[object]]


def run(bench: Bench) -> None:
    print(f"\nMatrix products reach {peak_operations() / 1e12:.2f} TFLOP/s, and memory {peak_bytes() / 1e9:.0f} GB/s.")
    rows = (row for part in (_mobile, _stylegan2, _clip) for row in part(bench))
    table(["Work", "Ours", "Baseline", "Its time", "Ratio", "Floor", "Ours over the floor"], rows)


def _row(work: str, ours: float, baseline: str, theirs: float, least: float) -> Sequence[object]:
    return work, ms(ours), baseline, ms(theirs), f"{theirs / ours:.1f}×", ms(least), f"{ours / least:.2f}×"


def _generator_floor(source: str | Path) -> float:
    network = load_generator(source).network()
    return floor(lambda: network.pixels(network.styles(network.sample(1, 0))))


def _plainly_exported(module: nn.Module, example: Tensor, path: Path) -> Any:
    logging.getLogger("onnxscript").setLevel(logging.ERROR)
    torch.onnx.export(module.eval(), (example,), path, input_names=["x"], verbose=False)
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Or it would slow whoever runs next.
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def _mobile(bench: Bench) -> Rows:
    with Editor(bench.bundle) as editor:
        latent = editor.sample(1)[0]
        precisions = ["f32", "bf16"] if editor.engines[1].precision == "bf16" else ["f32"]
        releases = [partial(compile_release("Synthesis", precision), latent[:1]) for precision in precisions]
        ours, *theirs = race(partial(editor.edit, latent, "grey hair"), *releases, rounds=9)
    yield _row(
        "`mobile` edit",
        ours,
        "its own release on OpenVINO, at its best precision",
        min(theirs),
        _generator_floor("mobile"),
    )


def _stylegan2(bench: Bench) -> Rows:
    state, path = seeded_stylegan2(), bench.scratch / "seeded.pt"
    torch.save({"g_ema": state}, path)
    with Editor(build_bundle(home() / "benchmark", path).folder) as editor:
        latents = editor.sample(1)
        session = _plainly_exported(PublishedStyleGAN2(state), torch.from_numpy(latents), bench.scratch / "plain.onnx")
        ours, theirs = race(partial(editor.render, latents), partial(session.run, None, {"x": latents}), rounds=15)
        expected = to_bytes(torch.from_numpy(session.run(None, {"x": latents})[0])).numpy()
        work = f"StyleGAN2-1024 render (PSNR {psnr(editor.render(latents), expected):.0f} dB)"
    yield _row(work, ours, "the published form, exported plainly, on ONNX Runtime", theirs, _generator_floor(path))


def _clip(bench: Bench) -> Rows:
    clip = clip_of()
    model, preprocess = clip.network(), open_clip.image_transform(224, is_train=False)
    session = _plainly_exported(model.visual, torch.zeros(BATCH, 3, 224, 224), bench.scratch / "visual.onnx")
    images, words = ImageTower(model), TextTower(model)
    image_bytes, text_bytes = (2 * sum(part.numel() for part in tower.blocks.parameters()) for tower in (images, words))

    def loaded(files: Sequence[Path]) -> Tensor:
        return torch.stack([preprocess(Image.open(file)) for file in files])

    def eager_images(files: Sequence[Path]) -> object:
        return model.encode_image(loaded(files), True)

    def eager_texts(texts: Sequence[str]) -> object:
        return model.encode_text(open_clip.tokenize(texts), True)

    with Embedder(bench.bundle) as embedder, Embedder(bench.bundle, precision="int8") as int8, torch.inference_mode():
        many, large = bench.files("small", BATCH), bench.files("12 MP", 8)
        ours, in_int8, unfiltered, eager, plain = race(
            partial(embedder.embed_images, many),
            partial(int8.embed_images, many),
            partial(embedder.embed_images, many, filter="none"),
            partial(eager_images, many),
            lambda: session.run(None, {"x": np.asarray(loaded(many))}),
        )
        least = floor(lambda: images(torch.zeros(BATCH, 224, 224, 3)))
        yield _row(f"CLIP, {BATCH} small JPEGs", ours, "open_clip", eager, least)
        yield _row("the same", ours, "a plain export on ONNX Runtime", plain, least)
        yield _row("the same", ours, "ours with no filter", unfiltered, least)
        yield _row("the same in int8", in_int8, "open_clip", eager, least / 2)
        for work, files in (("CLIP, 1 small JPEG", many[:1]), ("CLIP, 8 JPEGs of 12 MP", large)):
            ours, eager = race(partial(embedder.embed_images, files), partial(eager_images, files), rounds=3)
            least = floor(partial(images, torch.zeros(len(files), 224, 224, 3)), image_bytes)
            yield _row(work, ours, "open_clip", eager, least)
        for texts in (bench.texts(BATCH), bench.texts(1)):
            ours, eager = race(partial(embedder.embed_texts, texts), partial(eager_texts, texts))
            least = sum(floor(partial(words, clip.tokens([text]))) for text in texts)
            yield _row(
                f"CLIP, short texts: {len(texts)}", ours, "open_clip", eager, max(least, text_bytes / peak_bytes())
            )
