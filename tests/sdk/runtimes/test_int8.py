import numpy as np
import pytest

from ppe_export.build import build_bundle
from ppe_sdk import BackendError, Embedder
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.runtimes import choices, registry
from ppe_sdk.runtimes.openvino.backend import OpenVINO
from ppe_sdk.runtimes.parity import cosine
from ppe_sdk.runtimes.selection import open_engine
from support.bundles import linked_copy, with_file
from support.pictures import labelled
from support.scenes import drawn_apple

FILTERS = ["robust", "none"]


@pytest.fixture(scope="module")
def pictures(shared):
    flat = [np.full((50, 50, 3), level, np.uint8) for level in (0, 255)]
    photos = sorted((shared / "data" / "train-imagenet-1000").glob("*.jpg"))[::90]
    return [*photos, labelled(drawn_apple(), "iPod", top=0.45), *flat]


@pytest.fixture(scope="module")
def exact(bundle, pictures):
    with Embedder(bundle, precision="fp32") as embedder:
        return np.array(embedder.embed_images_per_filter(pictures, FILTERS))


@pytest.mark.parametrize("backend", ["openvino", "onnxruntime"])
def test_it_is_close_to_fp32_whatever_the_batch(bundle, pictures, exact, backend):
    with Embedder(bundle, backend=backend, precision="int8") as embedder:
        assert [report.precision == "int8" for report in embedder.engines] == [True, False]
        found = np.array(embedder.embed_images_per_filter(pictures, FILTERS))
        assert cosine(embedder.embed_images(pictures[1]), found[0, 1:2]) >= 0.9995
    assert (found * exact).sum(2).mean() >= 0.9995 and 0.998 <= cosine(found, exact) < 0.99999


@pytest.fixture
def chosen(monkeypatch):
    """What "auto" takes for the image graph if OpenVINO ranks its precisions so."""

    def choose(bundle, *precisions):
        runtime, load = OpenVINO(), registry.load_backend
        runtime.precisions = list(precisions)
        with monkeypatch.context() as patch:
            patch.setattr(registry, "load_backend", lambda name: runtime if name == "openvino" else load(name))
            patch.setattr(registry, "has_driver", lambda: False)
            engine = open_engine(Bundle(bundle).graph("image"))
        engine.close()
        return engine.report.backend, engine.report.precision

    return choose


def test_auto_takes_it_from_the_runtime_that_is_quick_at_it(chosen, int8_bundle, tmp_path):
    assert chosen(int8_bundle, "int8", "fp32") == ("openvino", "int8")
    assert chosen(int8_bundle, "fp32", "int8") == ("onnxruntime", "int8")
    choices.name_backend(Bundle(named := linked_copy(int8_bundle, tmp_path / "named")), "openvino")
    assert chosen(named, "fp32", "int8") == ("openvino", "fp32")


def test_a_model_that_was_not_measured_in_it_gets_it_on_request(int8_bundle, tmp_path):
    rebuilt = build_bundle(linked_copy(int8_bundle, tmp_path / "bundle")).folder
    usual, asked = (Embedder(rebuilt, "none", precision=precision).engines[0] for precision in ("auto", "int8"))
    assert usual.precision != asked.precision == "int8"


def test_it_is_passed_over_if_it_misses_its_probes(chosen, int8_bundle, tmp_path):
    content = Bundle(int8_bundle).graph("image").file("int8").read_bytes().replace(b"Reciprocal", b"LogSoftmax")
    wrong = with_file(int8_bundle, tmp_path / "bundle", "image.int8.onnx", content).folder
    assert chosen(wrong, "fp32", "int8") == ("openvino", "fp32")
    with pytest.raises(BackendError, match="int8: it does not reproduce"):
        Embedder(wrong, "none", precision="int8")


def test_a_bundle_from_before_it_runs_as_with_auto(small_bundle):
    asked, usual = (Embedder(small_bundle, precision=precision).engines for precision in ("int8", "auto"))
    assert [report.precision for report in asked] == [report.precision for report in usual] != ["int8"] * 2
