"""The fp16 graphs, run in true half precision on the CPU."""

import numpy as np
import onnx
import pytest
import torch

from ppe_export.build import build_bundle
from ppe_export.graphs import GRAPHS
from ppe_models.checkpoints.generators import load_generator
from ppe_models.checkpoints.seeded import seeded_stylegan2
from ppe_models.networks.generator import to_bytes
from ppe_sdk import BackendError, Editor
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.clip.filters import load_filter
from ppe_sdk.clip.preprocessing import centre_square
from ppe_sdk.images.reading import read_picture
from ppe_sdk.runtimes.parity import MEASURES, cosine, psnr
from support import fake_tensorrt
from support.bundles import TINY, linked_copy
from support.half import HalfSession

HEAVY = {"Conv", "ConvTranspose", "MatMul", "Gemm"}


@pytest.mark.parametrize("name", [name for name, spec in GRAPHS.items() if "fp16" in spec.precisions])
def test_real_weights_pass_their_probes(bundle, name, record_property):
    graph = Bundle(bundle).graph(name)
    probes = graph.probes()
    tensors = HalfSession(graph.file("fp16")).tensors(graph.inputs_of(probes))
    for output, kind in graph.info.outputs.items():
        value = MEASURES[kind].compute(tensors[output], probes[output])
        record_property(kind, value)
        assert MEASURES[kind].accepts(value)

    nodes = onnx.load(graph.file("fp16"), load_external_data=False).graph.node
    heavy = [tensors[node.output[0]] for node in nodes if node.op_type in HEAVY]
    assert sum(values.size for values in heavy if values.dtype == np.float16) > 0.98 * sum(v.size for v in heavy)
    assert all(tensors[node.output[0]].dtype == np.float32 for node in nodes if node.op_type == "LayerNormalization")


def test_real_photos(bundle, shared, record_property):
    photos = sorted((shared / "data" / "train-flickr").glob("*.jpg"))[:4]
    inputs = {"pixels": np.stack([centre_square(read_picture(photo), 224) for photo in photos])}
    graph = Bundle(bundle).graph("image")
    robust = load_filter(graph.bundle, "robust")
    inputs |= {"projection": robust.projection, **robust.gate, "passes": np.ones((4, 1), np.float32)}
    half, full = (HalfSession(graph.file(precision)).run(None, inputs)[0] for precision in ("fp16", "fp32"))
    record_property("cosine", cosine(half, full))
    assert cosine(half, full) >= 0.999


@pytest.fixture
def half_precision_gpu(install_gpu, monkeypatch):
    open_session = fake_tensorrt.open_session.__wrapped__

    def in_true_half(path):
        session = open_session(path)
        session.run = HalfSession(path).run
        return session

    monkeypatch.setattr(fake_tensorrt, "open_session", in_true_half)
    install_gpu()


def scaled_up(tiny_bundle, folder, factors):
    """A bundle whose tensors are multiplied, and the fp32 network's pictures of a few faces."""
    state = seeded_stylegan2(**TINY)
    for key in state:
        for part, factor in factors.items():
            state[key] *= factor if part in key else 1
    torch.save({"g_ema": state}, folder / "scaled.pt")
    network = load_generator(folder / "scaled.pt").network()
    latents = network.sample(4, seed=5)
    styles = network.styles(latents)
    largest = max(styles.abs().max(), network.features(styles, 16).abs().max())
    assert largest.half().isinf(), "this would not overflow a naive fp16 graph"
    expected = to_bytes(network.pixels(styles)).numpy()
    assert expected.std() > 10
    return (
        build_bundle(linked_copy(tiny_bundle, folder / "bundle"), folder / "scaled.pt").folder,
        latents.numpy(),
        expected,
    )


def test_huge_styles_are_safe_in_fp16(half_precision_gpu, tiny_bundle, tmp_path):
    bundle, latents, expected = scaled_up(tiny_bundle, tmp_path, {f"convs.{i}.conv.modulation": 1e5 for i in range(6)})
    with Editor(bundle) as editor:
        assert editor.engines[1].precision == "fp16"
        assert psnr(editor.render(latents), expected) >= 42


def test_huge_activations_fall_back_to_fp32(half_precision_gpu, tiny_bundle, tmp_path):
    factors = {
        "input.input": 1e5,
        **{f"{head}.conv.weight": 1e-5 for head in ("to_rgb1", *(f"to_rgbs.{i}" for i in range(3)))},
    }
    bundle, latents, expected = scaled_up(tiny_bundle, tmp_path, factors)
    with Editor(bundle) as editor:
        report = editor.engines[1]
        assert (report.backend, report.precision) == ("tensorrt", "fp32")
        assert "probes" in report.passed_over["tensorrt fp16"]
        assert psnr(editor.render(latents), expected) >= 42
    with pytest.raises(BackendError, match="does not reproduce the bundle's probes"):
        Editor(bundle, "tensorrt", "fp16")
