"""The four models that have a `robust` filter, through the SDK, beside their peers and floors."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import open_clip
import torch
from PIL import Image
from torch import Tensor, nn

from benchmarks.baselines import HEADER, Forward, beside, on_openvino, on_torch
from benchmarks.bench import Bench
from benchmarks.floors import floor, peak_bytes
from benchmarks.timing import ms, race, table
from ppe_export.build import build_bundle
from ppe_models.checkpoints.clip import ClipCheckpoint, find_clip
from ppe_models.networks.clip import ImageTower, TextTower
from ppe_sdk import Embedder
from ppe_sdk.bundle.manifest import DEFAULT_CLIP
from ppe_sdk.clip.packing import pack
from ppe_sdk.files import home

# With the photos in a batch, so that each takes a few seconds at most.
MODELS = {DEFAULT_CLIP: 32, "ViT-B-16/openai": 8, "ViT-B-16-SigLIP2/webli": 8, "ViT-L-14/openai": 2}
TEXTS = 32
COSTS = ["Model", "Precision", "A photo", "Over no filter", "Both vectors", "A text", "Memory"]
WEIGHT_BYTES = {"int8": 1, "bf16": 2, "fp16": 2, "fp32": 4}

Rows = Iterator[Sequence[object]]


def run(bench: Bench) -> None:
    costs = []

    def rows() -> Rows:
        for name in bench.models or MODELS:
            folder, clip = home() / "benchmark-models" / name.partition("/")[0], find_clip(name)
            own = replace(
                bench, bundle=bench.bundle if name == DEFAULT_CLIP else build_bundle(folder, "none", clip=name).folder
            )
            with Embedder(own.bundle) as embedder:
                yield from _pictures(own, embedder, clip)
                if name == DEFAULT_CLIP:
                    yield from _texts(own, embedder, clip)
                costs.append(_costs(own, embedder, name))

    table(HEADER, rows())
    table(COSTS, costs)


def _peers(module: nn.Module, example: Tensor, compiles: bool) -> dict[str, Forward]:
    return {"OpenVINO": on_openvino(module, example)} | on_torch(module, compiles)


def _reading_time(tower: Any, precision: str) -> float:
    return WEIGHT_BYTES[precision] * sum(part.numel() for part in tower.blocks.parameters()) / peak_bytes()


def _pictures(bench: Bench, embedder: Embedder, clip: ClipCheckpoint) -> Rows:
    name, model, precision = clip.info.name, clip.network(), embedder.engines[0].precision
    settings = {key: clip.preprocess[key] for key in ("mean", "std", "resize_mode")}
    preprocess, tower = open_clip.image_transform(clip.info.image_size, is_train=False, **settings), ImageTower(model)
    # An int8 product takes at best half the time of one in the CPU's fastest float.
    least = floor(partial(tower, torch.zeros(1, tower.size, tower.size, 3))) / (2 if precision == "int8" else 1)

    def loaded(files: Sequence[Path]) -> Tensor:
        return torch.stack([preprocess(Image.open(file)) for file in files])

    def through(forward: Forward, files: Sequence[Path]) -> object:
        return forward(loaded(files))

    cases = [("small", MODELS[name]), *[("small", 1), ("12 MP", 8)] * (name == DEFAULT_CLIP)]
    for size, count in cases:
        files = bench.files(size, count)
        forms = _peers(model.visual, loaded(files), bench.compiles and (size, count) == cases[0])
        peers = {peer: partial(through, forward, files) for peer, forward in forms.items()}
        work = f"{name.partition('/')[0]}, {size} JPEGs: {count}"
        yield beside(
            work, partial(embedder.embed_images, files), peers, max(count * least, _reading_time(tower, precision))
        )


class _TextsOf(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: Tensor) -> Tensor:
        return self.model.encode_text(tokens, True)


def _texts(bench: Bench, embedder: Embedder, clip: ClipCheckpoint) -> Rows:
    model = clip.network()
    tower, prompts = TextTower(model), bench.texts(TEXTS)
    # No two begin with the same word, so that nothing but the start mark is shared.
    captions = [f"{word} {text}" for word, text in zip(bench.words(TEXTS), prompts, strict=True)]
    many = _peers(_TextsOf(model), open_clip.tokenize(prompts), bench.compiles)
    one = _peers(_TextsOf(model), open_clip.tokenize(prompts[:1]), False)

    def through(forward: Forward, texts: list[str]) -> object:
        return forward(open_clip.tokenize(texts))

    cases = {"prompts that begin alike": (prompts, many), "short texts": (captions, many), "text": (prompts[:1], one)}
    for kind, (texts, forms) in cases.items():
        rows = pack([clip.tokenizer.encode(text) for text in texts])
        least = sum(floor(partial(tower, torch.tensor([row.tokens[:1]]))) * len(row.tokens) for row in rows)
        peers = {peer: partial(through, forward, texts) for peer, forward in forms.items()}
        reading = _reading_time(tower, embedder.engines[1].precision)
        yield beside(
            f"ViT-B-32, {kind}: {len(texts)}", partial(embedder.embed_texts, texts), peers, max(least, reading)
        )


def _costs(bench: Bench, embedder: Embedder, name: str) -> Sequence[object]:
    files, texts = bench.files("small", MODELS[name]), bench.texts(TEXTS)
    ours, unfiltered, both, words = race(
        partial(embedder.embed_images, files),
        partial(embedder.embed_images, files, filter="none"),
        partial(embedder.embed_images_per_filter, files, ["robust", "none"]),
        partial(embedder.embed_texts, texts),
    )
    memory = bench.command("embed", *bench.files("small", 32), out="out.npy").gigabytes
    ratios = [f"{ratio:.2f}×" for ratio in (ours / unfiltered, both / ours)]
    return name, embedder.engines[0].precision, ms(ours / len(files)), *ratios, ms(words / TEXTS), f"{memory:.1f} GB"
