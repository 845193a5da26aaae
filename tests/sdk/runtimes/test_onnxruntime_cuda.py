from contextlib import closing

import onnxruntime
import pytest

from ppe_sdk import BackendError
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.runtimes import registry
from ppe_sdk.runtimes.onnxruntime import CUDA
from ppe_sdk.runtimes.selection import open_engine

pytestmark = pytest.mark.skipif(CUDA in onnxruntime.get_available_providers(), reason="imitates the CUDA provider")


@pytest.fixture
def graph(tiny_bundle, monkeypatch):
    monkeypatch.setattr(registry, "has_driver", lambda: True)
    return Bundle(tiny_bundle).graph("edit")


@pytest.fixture
def listed(monkeypatch):
    """As onnxruntime-gpu does even with no GPU."""
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CUDA, "CPUExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: None)


def test_the_cpu_distribution_is_refused(graph):
    with pytest.raises(BackendError, match=r"no CUDA provider: install ppe-sdk\[gpu\]"):
        open_engine(graph, "cuda")


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_the_silent_fall_back_to_the_cpu_is_an_error(graph, listed):
    with pytest.raises(BackendError, match="would run on the CPU"):
        open_engine(graph, "cuda")


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_io_binding_with_changing_batches(graph, listed, monkeypatch):
    bind, devices = onnxruntime.IOBinding.bind_output, set()
    monkeypatch.setattr(onnxruntime.InferenceSession, "get_providers", lambda self: [CUDA])
    monkeypatch.setattr(
        onnxruntime.IOBinding, "bind_output", lambda self, name, on: devices.add(on) or bind(self, name)
    )
    probes = graph.probes()
    with closing(open_engine(graph, "cuda", "fp32")) as engine:
        for rows in ([1], [0, 1] * 6, [1, 0, 0]):
            pixels = engine.run(latents=probes["latents"][rows], offsets=probes["offsets"][rows])["pixels"]
            assert abs(pixels.astype(int) - probes["pixels"][rows]).max() <= 1
    assert devices == {"cuda"}
