"""Every GPU backend that is installed, beside the published form in PyTorch: `python -m benchmarks.gpu`.

It runs on seeded weights, which are the same work as trained ones, and needs no network.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import open_clip
import torch
from torch import Tensor

from benchmarks.published_stylegan2 import PublishedStyleGAN2
from benchmarks.timing import ms, race, table
from ppe_export.build import build_bundle
from ppe_models.checkpoints.clip import load_clip
from ppe_models.checkpoints.seeded import CONFIG_F, seeded_stylegan2, write_seeded_clip
from ppe_models.device import choose_device
from ppe_models.networks.generator import to_bytes
from ppe_sdk import BackendError
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.runtimes.registry import backends
from ppe_sdk.runtimes.selection import open_engine

BATCHES = {"edit": (1, 16), "image": (1, 256), "text": (1, 256)}


def rows(
    bundle: Bundle, state: dict[str, Tensor], device: torch.device, names: Sequence[str], batches: dict
) -> Iterator[Sequence]:
    """Each time includes the copies to the device and back."""
    clip = load_clip(bundle.manifest.clip).to(device)
    generator = PublishedStyleGAN2({key: value.to(device) for key, value in state.items()})
    published: dict[str, Callable[[Tensor], Tensor]] = {
        "edit": lambda latents: to_bytes(generator(latents)),
        "image": lambda pixels: clip.encode_image(pixels.permute(0, 3, 1, 2) / 127.5 - 1, True),
        "text": lambda tokens: clip.encode_text(torch.nn.functional.pad(tokens, (0, 77 - tokens.shape[1])), True),
    }

    def through(forward: Callable[[Tensor], Tensor], values: np.ndarray, one_by_one: bool) -> object:
        with (
            torch.inference_mode(),
            torch.autocast("cuda", torch.float16, enabled=device.type == "cuda" and not one_by_one),
        ):
            given = torch.from_numpy(values).to(device)
            return torch.cat([forward(part) for part in given.split(1 if one_by_one else len(given))]).cpu()

    for name, sizes in batches.items():
        graph, forms = bundle.graph(name), {"eager": published[name]}
        forms |= {"torch.compile": torch.compile(published[name])} if device.type == "cuda" else {}
        inputs = {size: graph.inputs_of(graph.probes(), np.zeros(size, int)) for size in sizes}
        best = {}
        for size in sizes:
            first = next(iter(inputs[size].values()))
            times = race(*(partial(through, forward, first, name == "edit") for forward in forms.values()))
            best[size] = min(times)
            for form, seconds in zip(forms, times, strict=True):
                yield name, size, f"published, {form}", ms(seconds), f"{size / seconds:,.0f}", "", ""
        for backend in names:
            try:
                with closing(open_engine(graph, backend)) as engine:
                    for size in sizes:
                        seconds, report = race(partial(engine.run, **inputs[size]))[0], engine.report
                        yield (
                            name,
                            size,
                            f"{backend} {report.precision}",
                            ms(seconds),
                            f"{size / seconds:,.0f}",
                            f"{best[size] / seconds:.1f}×",
                            report.parity,
                        )
            except BackendError as error:
                yield name, "", backend, "", "", "", str(error)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    device, state = choose_device("cuda"), seeded_stylegan2(CONFIG_F)
    with tempfile.TemporaryDirectory() as scratch:
        torch.save({"g_ema": state}, generator := Path(scratch, "seeded.pt"))
        write_seeded_clip(clip := Path(scratch, "clip"), open_clip.get_model_config("ViT-B-32-quickgelu"))
        bundle = build_bundle(Path(scratch, "bundle"), generator, clip=str(clip))
        print(torch.cuda.get_device_name(device))
        header = ["Graph", "Batch", "Run by", "Time", "A second", "Over the best published", "Parity"]
        table(
            header,
            rows(bundle, state, device, [name for name, entry in backends().items() if entry.needs_gpu], BATCHES),
        )


if __name__ == "__main__":
    try:
        main()
    except BackendError as error:
        raise SystemExit(str(error)) from error
