"""The TensorRT backend's own code, on the stand-ins."""

import gc
import json
import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest

from ppe_sdk import BackendError, Editor, compile_bundle
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.files import home
from ppe_sdk.runtimes.onnxruntime import OnnxRuntimeCpu
from ppe_sdk.runtimes.parity import cosine, psnr
from ppe_sdk.runtimes.selection import open_engine
from ppe_sdk.runtimes.tensorrt import backend as tensorrt_backend
from ppe_sdk.runtimes.tensorrt import runner as tensorrt_runner
from support import fake_tensorrt
from support.bundles import with_file

FLAVOURS = ["tensorrt", "tensorrt_rtx"]


@pytest.fixture
def graph(tiny_bundle):
    return Bundle(tiny_bundle).graph("edit")


@pytest.fixture(scope="module")
def faces(tiny_bundle):
    """Latents, and their pictures from the CPU."""
    with Editor(tiny_bundle, "onnxruntime") as editor:
        latents = editor.sample(40, seed=1)
        return latents, editor.render(latents)


@pytest.fixture
def builds(monkeypatch):
    started = []
    build = tensorrt_backend.build_plan
    monkeypatch.setattr(tensorrt_backend, "build_plan", lambda *job: started.append(job) or build(*job))
    return started


def check(engine, graph, faces, start, count):
    latents, expected = (values[start : start + count] for values in faces)
    offsets = np.zeros((count, graph.bundle.generator.style_width), np.float32)
    pixels = engine.run(latents=latents, offsets=offsets)["pixels"]
    assert psnr(pixels, expected) > 60
    return pixels


def nothing_is_left(gpu):
    gc.collect()
    return not gpu.live and not fake_tensorrt.alive


@pytest.mark.parametrize("flavour", FLAVOURS)
def test_auto_takes_it_and_batch_sizes_may_change(install_gpu, tiny_bundle, faces, flavour):
    gpu = install_gpu(flavour)
    with Editor(tiny_bundle) as editor:
        assert [(report.backend, report.precision) for report in editor.engines] == [
            ("tensorrt", "fp32"),
            ("tensorrt", "fp16"),
        ]
        np.testing.assert_allclose(editor.sample(40, seed=1), faces[0], atol=1e-4)
        for start, count in enumerate([1, 3, 8, 1, 21, 3, 2, 1]):
            rows = slice(start, start + count)
            assert psnr(editor.render(faces[0][rows]), faces[1][rows]) > 42
    assert not gpu.live and not fake_tensorrt.alive
    assert (gpu.faults.calls["cudaGraphLaunch"] > 0) == (flavour == "tensorrt")


def test_a_graph_replays_with_new_inputs_and_earlier_results_stay(install_gpu, graph, faces):
    gpu = install_gpu()
    with closing(open_engine(graph, "tensorrt", "fp32")) as engine:
        results = [(start, check(engine, graph, faces, start, 3 + start % 2)) for start in range(12)]
    assert gpu.faults.calls["cudaGraphInstantiate"] == 2
    assert gpu.faults.calls["cudaGraphLaunch"] == 10
    assert all(psnr(pixels[:1], faces[1][start : start + 1]) > 60 for start, pixels in results)


def test_shapes_past_the_graph_limit_still_run(install_gpu, graph, faces, monkeypatch):
    gpu = install_gpu()
    monkeypatch.setattr(tensorrt_runner, "MAX_GRAPHS", 2)
    with closing(open_engine(graph, "tensorrt", "fp32")) as engine:
        for count in [1, 3, 4, 5] * 3:
            check(engine, graph, faces, count, count)
    assert gpu.faults.calls["cudaGraphInstantiate"] == 2


def test_text_lengths_may_change(install_gpu, bundle):
    install_gpu()
    graph = Bundle(bundle).graph("text")
    probes = graph.probes()
    with closing(open_engine(graph, "tensorrt", "fp32")) as engine:
        for padding in [0, 5, 0, 77, 5, 0]:
            rows = {name: np.pad(probes[name], ((0, 0), (0, padding))) for name in graph.info.inputs}
            found = engine.run(**rows, projection=probes["projection"])["embeddings"]
            assert cosine(found, probes["embeddings"]) > 0.99999
        with pytest.raises(BackendError, match=r"of shape \[2, 200\]"):
            engine.run(projection=probes["projection"], **dict.fromkeys(rows, np.zeros((2, 200), np.int32)))


def test_several_threads(install_gpu, graph, faces):
    install_gpu()
    with closing(open_engine(graph, "tensorrt", "fp32")) as engine, ThreadPoolExecutor(8) as pool:
        assert len(list(pool.map(lambda i: check(engine, graph, faces, i % 29, 1 + i % 11), range(64)))) == 64


def test_an_engine_that_is_dropped_frees_everything(install_gpu, graph):
    gpu = install_gpu()
    engine = open_engine(graph, "tensorrt", "fp32")
    assert gpu.live
    del engine
    assert nothing_is_left(gpu)


@pytest.mark.parametrize("flavour", FLAVOURS)
def test_a_failure_at_each_call_gives_an_error_or_the_right_picture(install_gpu, graph, faces, flavour, monkeypatch):
    def life():
        with closing(open_engine(graph, "tensorrt", "fp32")) as engine:
            for start in range(4):
                try:
                    check(engine, graph, faces, start, 3)
                except BackendError:
                    errors.append(start)
            if not errors or errors[-1] < 3:  # It works again after a failure.
                check(engine, graph, faces, 9, 3)

    errors = []
    install_gpu(flavour)
    life()
    plan = next(path for path in (home() / "engines").glob("edit-*") if "kernels" not in path.name).read_bytes()
    monkeypatch.setattr(tensorrt_backend, "build_plan", lambda *job: plan)
    gpu = install_gpu(flavour)
    life()
    calls = [(name, n + 1) for name, count in gpu.faults.calls.items() for n in range(count)]
    assert len(calls) > 60

    for call in calls:
        gpu.faults.calls.clear()
        gpu.faults.planned, errors = call, []
        with suppress(BackendError):
            life()
        assert len(errors) <= 1, call
        assert not gpu.live and (not fake_tensorrt.alive or nothing_is_left(gpu)), call


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("create_network", "create a network"),
        ("parse_from_file", "In node 7: unsupported operator"),
        ("create_builder_config", "builder configuration"),
        ("create_optimization_profile", "create an optimisation profile"),
        ("add_optimization_profile", "use the optimisation profile"),
        ("create_timing_cache", "create a timing cache"),
        ("set_timing_cache", "use a timing cache"),
        ("set_compute_capability", "target this GPU"),
        ("build_serialized_network", "build the engine: no tactic fits"),
        ("crash", "builder died"),
    ],
)
def test_a_failed_build_names_its_cause_and_caches_nothing(install_gpu, graph, monkeypatch, fault, message):
    install_gpu("tensorrt_rtx" if fault == "set_compute_capability" else "tensorrt")
    monkeypatch.setenv("FAKE_FAULT", fault)
    with pytest.raises(BackendError, match=message):
        open_engine(graph, "tensorrt", "fp16")
    assert all("-failure-" in path.name for path in home().glob("engines/*"))


def test_auto_moves_on_from_a_gpu_that_fails_and_says_so(install_gpu, graph, monkeypatch, caplog):
    install_gpu()
    monkeypatch.setenv("FAKE_FAULT", "parse_from_file")
    with closing(open_engine(graph)) as engine:
        assert engine.report.backend == "openvino"
    assert "not using tensorrt fp16" in caplog.text


def test_a_failed_build_is_not_repeated_at_every_start(install_gpu, graph, builds, monkeypatch):
    install_gpu()
    monkeypatch.setenv("FAKE_FAULT", "build_serialized_network")
    open_engine(graph, precision="fp32").close()
    monkeypatch.delenv("FAKE_FAULT")
    with closing(open_engine(graph, precision="fp32")) as engine:
        assert len(builds) == 1 and "ppe compile" in engine.report.passed_over["tensorrt fp32"]
    for retry in (True, False):
        with closing(open_engine(graph, precision="fp32", retry=retry)) as engine:
            assert len(builds) == 2 and engine.report.backend == "tensorrt"


def test_auto_starts_with_the_backend_that_was_compiled_for(install_gpu, small_bundle, builds):
    install_gpu()
    compile_bundle(small_bundle, "onnxruntime")
    with Editor(small_bundle) as editor:
        assert {report.backend for report in editor.engines} == {"onnxruntime"} and not builds


def test_rtx_refuses_a_gpu_that_it_has_no_target_for(install_gpu, graph, builds):
    install_gpu("tensorrt_rtx").capability = (7, 5)
    with pytest.raises(BackendError, match=r"capability 7.5\): install ppe-sdk\[tensorrt\]"):
        open_engine(graph, "tensorrt")
    assert not builds


def test_the_report_lists_failures_beside_figures(install_gpu, small_bundle, ppe, monkeypatch):
    def open_all_but_edit(backend, graph, precision):
        if graph.name == "edit":
            raise BackendError(f"no tactic fits {graph.file(precision)}")
        return OnnxRuntimeCpu().open(graph, "fp32")

    install_gpu()
    monkeypatch.setattr(tensorrt_backend.TensorRT, "open", open_all_but_edit)
    monkeypatch.setattr(tensorrt_backend.TensorRT, "precisions", ("fp32",))
    ppe("check", "--bundle", small_bundle, "--backend", "tensorrt", fails="1 of")
    text = Path("ppe-report.json").read_text()
    engines = {found["graph"]: found for found in json.loads(text)["engines"]}
    assert "no tactic fits BUNDLE/files/" in engines["edit"]["failed"] and str(small_bundle) not in text
    assert engines["text"]["rows a second"] > 0 and "cosine" in engines["text"]["parity"]


def test_a_plan_is_reused_only_for_its_own_gpu_version_graph_and_profile(install_gpu, graph, builds, tmp_path, caplog):
    def builds_again(graph):
        before = len(builds)
        open_engine(graph, "tensorrt", "fp32").close()
        return len(builds) > before

    caplog.set_level(logging.INFO, "ppe_sdk")
    install_gpu()
    assert builds_again(graph)
    assert "Building engine, step 1 of 1" in caplog.text
    assert not builds_again(graph)

    plan = next(home().glob("engines/edit-*"))
    plan.write_bytes(plan.read_bytes()[:-1])
    assert builds_again(graph)
    assert [path.read_bytes() for path in home().glob("engines/tensorrt-timings-*")] == [b"timed;timed;"]

    install_gpu().faults.planned = ("deserialize_cuda_engine", 1)
    assert builds_again(graph)
    producer_note = b"\x12\x01x"
    other = with_file(
        graph.bundle.folder, tmp_path / "b", "edit.fp32.onnx", graph.file("fp32").read_bytes() + producer_note
    )
    assert builds_again(other.graph("edit"))
    wider = type(graph)(graph.bundle, graph.name, type(graph.info)(**{**vars(graph.info), "max_batch": 16}))
    assert builds_again(wider)
    install_gpu(name="Another GPU")
    assert builds_again(graph)
    install_gpu(version="11.5.0")
    assert builds_again(graph)


def test_an_old_tensorrt_is_refused(install_gpu, graph):
    install_gpu(version="10.13.0")
    with pytest.raises(BackendError, match="11 is needed"):
        open_engine(graph, "tensorrt")
