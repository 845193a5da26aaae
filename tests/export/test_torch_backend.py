"""The torch backend's logic, on the CPU. Its CUDA graphs, streams and torch.compile run only on a GPU."""

from contextlib import closing
from functools import partial

import numpy as np
import pytest
import torch

from benchmarks import gpu
from ppe_export import gpu_forms, torch_backend
from ppe_export.build import build_bundle
from ppe_export.graphs import GRAPHS
from ppe_models.checkpoints.seeded import seeded_stylegan2
from ppe_models.networks.stylegan2 import StyleGAN2
from ppe_sdk import BackendError, Editor, Embedder
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.runtimes import registry
from ppe_sdk.runtimes.parity import cosine, psnr
from ppe_sdk.runtimes.selection import open_engine
from support.bundles import TINY, lend_photo_graphs, linked_copy, only_fp32
from support.checkpoints import mapper_state, styleclip_file


@pytest.fixture
def on_cpu(monkeypatch):
    """As if torch were the only backend with a GPU."""
    monkeypatch.setattr(registry, "has_driver", lambda: True)
    monkeypatch.setattr(
        registry, "BUILT_IN", {name: one for name, one in registry.BUILT_IN.items() if not one.needs_gpu}
    )
    monkeypatch.setattr(torch_backend.TorchBackend, "precisions", ("fp32",))
    monkeypatch.setattr(torch_backend, "TorchBackend", partial(torch_backend.TorchBackend, "cpu"))


@pytest.fixture(scope="module")
def seeded(bundle, other_clip_bundle, tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeded")
    mapper = styleclip_file(folder / "m.pt", mapper_state(24), seeded_stylegan2(**TINY), description="m")
    clip = Bundle(other_clip_bundle).manifest.clip.name
    copy = lend_photo_graphs(bundle, linked_copy(other_clip_bundle, folder / "bundle"))
    with only_fp32():
        return build_bundle(copy, clip=clip, mappers=[mapper])


@pytest.mark.parametrize(("fixture", "name"), [*(("bundle", name) for name in GRAPHS), ("e4e_bundle", "invert")])
def test_every_graph_is_rebuilt_from_the_bundle(on_cpu, request, fixture, name):
    with closing(open_engine(Bundle(request.getfixturevalue(fixture)).graph(name), "torch")) as engine:
        assert engine.report.backend == "torch"


def test_any_batch_is_padded_split_and_put_together(on_cpu, seeded):
    with Editor(seeded.folder, "torch") as ours, Editor(seeded.folder, "onnxruntime") as plain:
        latents = plain.sample(13)
        results = [
            [one.edit_batch(latents[:count], "m", np.arange(count) / 5) for one in (ours, plain)]
            for count in (13, 3, 7, 1)
        ]
    assert all(psnr(a.image[None], b.image[None]) > 50 for pair in results for a, b in zip(*pair, strict=True))
    texts = ["word " * count for count in (1, 20, 75, 2, 3)]
    assert (
        cosine(*(Embedder(seeded.folder, "none", backend).embed_texts(texts) for backend in ("torch", "onnxruntime")))
        > 0.9999
    )


def test_the_gpu_forms_draw_the_same_picture(monkeypatch):
    monkeypatch.setattr(gpu_forms, "WIDEST_FOLDED", 16)
    generator = StyleGAN2(seeded_stylegan2(**TINY))
    styles = generator.styles(generator.sample(3, 0, 1.0))
    expected = generator.pixels(styles)
    gpu_forms.use_gpu_forms(generator)
    assert len({type(layer) for layer in generator.modules() if type(layer).__module__ == gpu_forms.__name__}) == 2
    torch.testing.assert_close(generator.pixels(styles), expected, atol=1e-4, rtol=0)


def test_the_gpu_benchmark_runs(on_cpu, seeded):
    rows = list(
        gpu.rows(seeded, seeded_stylegan2(**TINY), torch.device("cpu"), ["torch"], dict.fromkeys(gpu.BATCHES, (2,)))
    )
    assert [row[2] for row in rows] == ["published, eager", "torch fp32"] * 3


@pytest.mark.skipif(registry.has_driver(), reason="needs a machine with no NVIDIA driver")
def test_with_no_gpu_it_says_so(seeded):
    with pytest.raises(BackendError, match="torch: there is no NVIDIA GPU driver"):
        Editor(seeded.folder, "torch")
