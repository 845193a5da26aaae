"""Every GPU backend that is installed, beside the published form in PyTorch: `python -m benchmarks.gpu`.

It runs on seeded weights, which are the same work as trained ones, and needs no network.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import numpy as np
import open_clip
import torch
from torch import Tensor

from benchmarks.published_stylegan2 import PublishedStyleGAN2
from benchmarks.timing import ms, race, table
from ppe_export.build import build_bundle
from ppe_models.checkpoints.clip import clip_of
from ppe_models.checkpoints.seeded import CONFIG_F, seeded_stylegan2, write_seeded_clip, write_seeded_parser
from ppe_models.device import choose_device
from ppe_models.networks.generator import to_bytes
from ppe_sdk import BackendError
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.runtimes.registry import backends
from ppe_sdk.runtimes.selection import open_engine

BATCHES = {"edit": (1, 64), "image": (1, 2048), "text": (1, 2048)}
# The published forms take this many rows at a time. StyleGAN2's has its own weights for each.
PUBLISHED_BATCH = {"edit": 1, "image": 256, "text": 256}
# A single row is timed over so many calls, in which the GPU's clock comes up.
CALLS_OF_ONE_ROW = 50
TEXT = "a photo of a café in the rain"
HEADER = ["Graph", "Rows", "Run by", "Time", "A second", "Over the best published", "Parity"]

Forward = Callable[[Tensor], Tensor]


def published_forms(name: str, bundle: Bundle, state: dict[str, Tensor], device: torch.device) -> dict[str, Forward]:
    """In fp16 on a GPU."""
    on_gpu = device.type == "cuda"
    dtype = torch.float16 if on_gpu else torch.float32
    if name == "edit":
        generator = PublishedStyleGAN2({key: value.to(device) for key, value in state.items()})
    else:
        clip = clip_of(bundle.manifest.clip).network().to(device, dtype)

    def forward(given: Tensor) -> Tensor:
        if name == "image":
            return clip.encode_image((given.permute(0, 3, 1, 2) / 127.5 - 1).to(dtype), True)
        if name == "text":
            return clip.encode_text(torch.nn.functional.pad(given, (0, 77 - given.shape[1])), True)
        with torch.autocast("cuda", dtype, enabled=on_gpu):
            return to_bytes(generator(given)).contiguous()

    forms: dict[str, Forward] = {"eager": forward}
    if on_gpu:
        forms["torch.compile with CUDA graphs"] = torch.compile(forward, mode="reduce-overhead", dynamic=False)
    return forms


def _through(forward: Forward, values: np.ndarray, batch: int, device: torch.device) -> list[Tensor]:
    """Nothing waits until the end, so the host copies one batch while the device computes another."""
    with torch.inference_mode():
        parts = (part.to(device, non_blocking=True) for part in torch.from_numpy(values).split(batch))
        results = [forward(part).to("cpu", non_blocking=True) for part in parts]
    if device.type == "cuda":
        torch.cuda.synchronize()
    return results


def _repeated(run: Callable[[], object], times: int) -> None:
    for _ in range(times):
        run()


def rows(
    bundle: Bundle, state: dict[str, Tensor], device: torch.device, names: Sequence[str], batches: dict
) -> Iterator[Sequence]:
    """Each time goes from NumPy arrays to results in the host's memory."""
    for name, sizes in batches.items():
        graph, forms, engines = bundle.graph(name), published_forms(name, bundle, state, device), {}
        with ExitStack() as owner:
            for backend in names:
                try:
                    engine = owner.enter_context(closing(open_engine(graph, backend)))
                    engines[f"{backend} {engine.report.precision}"] = engine
                except BackendError as error:
                    yield name, "", backend, "", "", "", str(error)
            for size in sizes:
                inputs = graph.probe_inputs(size)
                if name == "text":  # One text a row, as the published form takes them.
                    inputs["tokens"] = np.tile(clip_of(bundle.manifest.clip).tokens([TEXT]), (size, 1))
                    inputs["positions"] = np.indices(inputs["tokens"].shape, np.int32)[1]
                first, calls = (
                    inputs["pixels" if name == "image" else next(iter(inputs))],
                    CALLS_OF_ONE_ROW if size == 1 else 1,
                )
                runs: dict[str, Callable[[], object]] = {
                    f"published, {form}": partial(_through, forward, first, PUBLISHED_BATCH[name], device)
                    for form, forward in forms.items()
                }
                runs |= {title: partial(engine.run, **inputs) for title, engine in engines.items()}
                for run in runs.values():
                    _repeated(run, 3)  # torch.compile records its graph at the third call.
                times = [total / calls for total in race(*(partial(_repeated, run, calls) for run in runs.values()))]
                for title, seconds in zip(runs, times, strict=True):
                    ratio = f"{min(times[: len(forms)]) / seconds:.1f}×"
                    ours = (ratio, engines[title].report.parity) if title in engines else ("", "")
                    yield name, size, title, ms(seconds), f"{size / seconds:,.0f}", *ours


def seeded_bundle(folder: Path, state: dict[str, Tensor]) -> Bundle:
    torch.save({"g_ema": state}, generator := folder / "seeded.pt")
    write_seeded_clip(clip := folder / "clip", open_clip.get_model_config("ViT-B-32-quickgelu"))
    return build_bundle(folder / "bundle", generator, clip=str(clip), parser=write_seeded_parser(folder / "parser"))


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    device, state = choose_device("cuda"), seeded_stylegan2(CONFIG_F)
    with tempfile.TemporaryDirectory() as scratch:
        names = [name for name, entry in backends().items() if entry.needs_gpu]
        print(f"{torch.cuda.get_device_name(device)}, torch {torch.__version__}")
        table(HEADER, rows(seeded_bundle(Path(scratch), state), state, device, names, BATCHES))


if __name__ == "__main__":
    try:
        main()
    except BackendError as error:
        raise SystemExit(str(error)) from error
