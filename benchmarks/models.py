"""The four models that have a `robust` filter, beside open_clip's network given plainly to OpenVINO."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import open_clip
import openvino
import torch
from PIL import Image

from benchmarks.bench import Bench
from benchmarks.timing import ms, race, table
from ppe_export.build import build_bundle
from ppe_models.checkpoints.clip import find_clip
from ppe_sdk import Embedder
from ppe_sdk.bundle.manifest import DEFAULT_CLIP
from ppe_sdk.files import home

# With the photos in a batch, so that each takes a few seconds.
MODELS = {DEFAULT_CLIP: 32, "ViT-B-16/openai": 8, "ViT-B-16-SigLIP2/webli": 8, "ViT-L-14/openai": 4}
HEADER = ["Model", "A photo", "Over no filter", "Both vectors", "Plain OpenVINO", "Ratio", "A text", "Memory"]


def run(bench: Bench) -> None:
    table(HEADER, (_row(bench, name, batch) for name, batch in MODELS.items()))


def _plain_openvino(model: Any, batch: int) -> Any:
    """At a fixed shape. OpenVINO takes bf16 by itself where the CPU has it."""
    example = torch.zeros(batch, 3, *model.visual.image_size)
    converted = openvino.convert_model(model.visual, example_input=example, input=list(example.shape))
    return openvino.Core().compile_model(converted, "CPU")


def _row(bench: Bench, name: str, batch: int) -> Sequence[object]:
    clip, folder = find_clip(name), home() / "benchmark-models" / name.partition("/")[0]
    files, texts, peer = bench.files("small", batch), bench.texts(batch), _plain_openvino(clip.network(), batch)
    bench = bench if name == DEFAULT_CLIP else replace(bench, bundle=build_bundle(folder, "none", clip=name).folder)
    settings = {key: clip.preprocess[key] for key in ("mean", "std", "resize_mode")}
    preprocess = open_clip.image_transform(clip.info.image_size, is_train=False, **settings)
    with Embedder(bench.bundle) as embedder:
        ours, unfiltered, both, theirs, words = race(
            partial(embedder.embed_images, files),
            partial(embedder.embed_images, files, filter="none"),
            partial(embedder.embed_images_per_filter, files, ["robust", "none"]),
            lambda: peer(np.stack([preprocess(Image.open(file)) for file in files])),
            partial(embedder.embed_texts, texts),
            rounds=3,
        )
    memory = bench.command("embed", *files, out="out.npy").gigabytes
    ratios = [f"{seconds:.2f}×" for seconds in (ours / unfiltered, both / ours, theirs / ours)]
    return name, ms(ours / batch), *ratios[:2], ms(theirs / batch), ratios[2], ms(words / batch), f"{memory:.1f} GB"
