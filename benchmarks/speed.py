"""Our speed beside each baseline, in one run: `make benchmark`. Use a quiet machine."""

import argparse
import io
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

# isort: off
from ppe_sdk import Editor, Embedder  # First, because it switches off the runtimes' telemetry.

# isort: on
import numpy as np
import onnxruntime
import open_clip
import torch
from PIL import Image

from benchmarks.mobile_release import compile_release
from benchmarks.published_stylegan2 import PublishedStyleGAN2
from ppe_export.build import build_bundle
from ppe_sdk.files import home
from ppe_sdk.parity import psnr
from ppe_sdk.pictures import pictures_in
from ppe_training.checkpoints.seeded import seeded_stylegan2
from ppe_training.device import keep_freed_memory
from ppe_training.networks.clip import ARCHITECTURE, load_clip
from ppe_training.networks.generator import to_bytes
from ppe_training.vocabulary import default_hierarchy

ROUNDS = 7
BATCH = 32
SECOND_START = """
import sys, time
started = time.perf_counter()
from ppe_sdk import Editor
editor = Editor(sys.argv[1])
ready = time.perf_counter() - started
editor.edit_batch(editor.sample(16), "grey hair")
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1]
print(f"{ready:.2f} s, and {int(peak) / 1e6:.2f} GB at most through 16 edits")
"""


def race(*contenders: Callable[[], object]) -> list[float]:
    """Median seconds of each. They take turns, so that a change in the machine's speed touches all alike."""
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(ROUNDS + 1):
        for contender, record in zip(contenders, times, strict=True):
            time.sleep(0.05)  # The last contender's threads stop spinning.
            started = time.perf_counter()
            contender()
            record.append(time.perf_counter() - started)
    return [statistics.median(record[1:]) for record in times]


def row(work: str, ours: float, baseline: str, theirs: float, least: float) -> str:
    return f"| {work} | {1000 * ours:.0f} ms | {baseline} | {1000 * theirs:.0f} ms | {theirs / ours:.2f}× | {least}× |"


def mobile(bundle: Path) -> Iterator[str]:
    with Editor(bundle) as editor:
        latent = editor.sample(1)[0]
        precisions = ["f32", "bf16"] if editor.engines[1].precision == "bf16" else ["f32"]
        releases = [partial(compile_release("Synthesis", precision), latent[:1]) for precision in precisions]
        ours, *theirs = race(partial(editor.edit, latent, "grey hair"), *releases)
        yield row(
            "`mobile` edit, 1024 px", ours, "its own release on OpenVINO, at its best precision", min(theirs), 1.25
        )

        texts = (f"{'very ' * i}{text}" for i, text in enumerate(itertools.cycle(["dark hair", "thin lips", "tanned"])))
        new, known = race(lambda: editor.edit(latent, next(texts)), partial(editor.edit, latent, "grey hair"))
        yield f"| a text never seen before adds | {1000 * (new - known):.0f} ms | | | | 80 ms |"


def stylegan2(folder: Path) -> Iterator[str]:
    state = seeded_stylegan2()
    with tempfile.TemporaryDirectory() as scratch:
        torch.save({"g_ema": state}, Path(scratch, "seeded.pt"))
        editor = Editor(build_bundle(folder, Path(scratch, "seeded.pt")).folder)
        latents = editor.sample(1)
        plain = Path(scratch, "plain.onnx")
        example = (torch.from_numpy(latents),)
        torch.onnx.export(PublishedStyleGAN2(state).eval(), example, plain, input_names=["w"], verbose=False)
        session = onnxruntime.InferenceSession(plain, providers=["CPUExecutionProvider"])
    with editor:
        ours, theirs = race(partial(editor.render, latents), partial(session.run, None, {"w": latents}))
        expected = to_bytes(torch.from_numpy(session.run(None, {"w": latents})[0])).numpy()
        work = f"StyleGAN2 render, 1024 px (PSNR {psnr(editor.render(latents), expected):.0f} dB)"
    yield row(work, ours, "the published form, exported plainly, on ONNX Runtime", theirs, 3.5)


def clip(bundle: Path, photos: Path | None) -> Iterator[str]:
    model, tokenize = load_clip(), open_clip.get_tokenizer(ARCHITECTURE)
    preprocess = open_clip.transform.image_transform_v2(open_clip.transform.PreprocessCfg(), is_train=False)
    files = [path.read_bytes() for path in list(pictures_in(photos))[:BATCH]] if photos else draw_photos(bundle)
    attributes = itertools.chain(*default_hierarchy().values())
    texts = [f"a photo of {attribute}" for attribute in itertools.islice(attributes, BATCH)]

    @torch.inference_mode()
    def their_images() -> object:
        return model.encode_image(torch.stack([preprocess(Image.open(io.BytesIO(file))) for file in files]), True)

    @torch.inference_mode()
    def their_texts() -> object:
        return model.encode_text(tokenize(texts), True)

    with Embedder(bundle) as embedder:
        ours, theirs = race(partial(embedder.embed_images, files), their_images)
        yield row(f"CLIP, {len(files)} encoded pictures", ours, "open_clip", theirs, 3)
        ours, theirs = race(partial(embedder.embed_texts, texts), their_texts)
        yield row(f"CLIP, {len(texts)} short texts", ours, "open_clip", theirs, 6)


def draw_photos(bundle: Path) -> list[bytes]:
    with Editor(bundle) as editor:
        faces = editor.render(editor.sample(BATCH))
    streams = [io.BytesIO() for _ in faces]
    for face, stream in zip(faces, streams, strict=True):
        Image.fromarray(np.ascontiguousarray(face[128:896])).resize((500, 375)).save(stream, "JPEG", quality=90)
    return [stream.getvalue() for stream in streams]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, help="a folder of photos; default: generated 500×375 JPEGs")
    photos = parser.parse_args().photos
    keep_freed_memory()  # For every contender alike.

    bundle = build_bundle(home() / "benchmark" / "mobile").folder
    with Editor(bundle) as editor:
        report = editor.engines[1]
    print(f"{report.device}, {len(os.sched_getaffinity(0))} cores, {report.backend} {report.precision}")
    if report.precision == "fp32":
        print("This device has no bf16 or fp16 engine, which the required ratios assume.")
    start = subprocess.run([sys.executable, "-c", SECOND_START, bundle], capture_output=True, text=True, check=True)
    print(f"Second start of an Editor, imports included: {start.stdout}")
    print("| Work | Ours | Baseline | Its time | Ratio | Required |\n|---|---|---|---|---|---|")
    for line in itertools.chain(mobile(bundle), clip(bundle, photos), stylegan2(home() / "benchmark" / "stylegan2")):
        print(line, flush=True)


if __name__ == "__main__":
    main()
