import importlib.util
import logging
import os
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
import torch
from filelock import FileLock
from hypothesis import settings
from torch.onnx._internal.exporter._registration import ONNXRegistry

from ppe_cli.main import main
from ppe_export.build import build_bundle
from ppe_models.checkpoints.clip import clip_of
from ppe_models.checkpoints.seeded import seeded_stylegan2, write_seeded_clip
from ppe_models.networks.e4e import E4E
from ppe_sdk import Editor, Embedder
from ppe_sdk.bundle.reader import Bundle
from support.bundles import TINY, add_seeded_parser, lend_photo_graphs, linked_copy, only_fp32, unpack_version_1
from support.servers import serving

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Threads that spin while they wait would take the other worker's core.

    It is set before the workers start, so that they and the servers that they start round their sums alike.
    """
    if config.getoption("numprocesses"):
        os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"


@pytest.fixture(scope="session", autouse=True)
def one_onnx_registry():
    """torch would list ONNX's operators again for each export, which takes longer than a small export itself."""
    with patch.object(ONNXRegistry, "from_torchlib", staticmethod(cache(ONNXRegistry.from_torchlib))):
        yield


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PPE_HOME", str(tmp_path_factory.mktemp("home")))
        if data := os.environ.get("PPE_TEST_DATA"):
            patch.setenv("PPE_MODEL_DIR", os.environ.get("PPE_MODEL_DIR", f"{data}/models"))
        yield


@pytest.fixture(scope="session")
def shared():
    if not os.environ.get("PPE_TEST_DATA"):
        pytest.skip("needs the golden outputs and photos: set PPE_TEST_DATA to their folder")
    return Path(os.environ["PPE_TEST_DATA"])


@pytest.fixture(scope="session")
def golden(shared):
    """Writes seeded checkpoints in the published layouts, and knows what the authors' programs make of them."""
    spec = importlib.util.spec_from_file_location("golden", shared / "golden" / "checkpoints.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.expected = dict(np.load(shared / "golden" / "expected.npz"))
    return module


@pytest.fixture
def ppe(capsys, monkeypatch, tmp_path):
    """Runs the command in this process, in an empty folder. With `fails`, it must end in one line that holds that."""
    monkeypatch.chdir(tmp_path)
    for setting in ("handlers", "propagate"):
        monkeypatch.setattr(logging.getLogger("ppe_sdk"), setting, getattr(logging.getLogger("ppe_sdk"), setting))

    def run(*arguments, fails=None, status=0):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        if fails is None:
            assert (stop.value.code or 0) == status, err
        else:
            lines = [line for line in err.splitlines() if ": not using " not in line]
            assert stop.value.code and fails in err and len(lines) == 1, err
        return SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture(scope="session")
def bundle(request, private_home):
    """The default bundle, on real weights. pytest's cache keeps it between runs, and a build redoes what changed."""
    with FileLock(request.config.cache.mkdir("locks") / "bundle"):
        return build_bundle(request.config.cache.mkdir("bundle")).folder


@pytest.fixture(scope="session")
def made_once(tmp_path_factory, worker_id):
    """Gives a folder that `make` has filled, in this worker or the other."""
    root = tmp_path_factory.getbasetemp() if worker_id == "master" else tmp_path_factory.getbasetemp().parent

    def folder_of(name, make):
        with FileLock(root / f"{name}.lock"):
            if not (root / name).exists():
                (root / name).mkdir()
                make(root / name)
        return root / name

    return folder_of


@pytest.fixture(scope="session")
def tiny_checkpoint(made_once):
    return (
        made_once("checkpoint", lambda folder: torch.save({"g_ema": seeded_stylegan2(**TINY)}, folder / "tiny.pt"))
        / "tiny.pt"
    )


@pytest.fixture(scope="session")
def tiny_bundle(bundle, tiny_checkpoint, made_once):
    """A 32 px seeded StyleGAN2, with no atlas."""
    return (
        made_once("tiny", lambda folder: build_bundle(linked_copy(bundle, folder / "bundle"), tiny_checkpoint))
        / "bundle"
    )


@pytest.fixture(scope="session")
def editor(bundle):
    with Editor(bundle) as opened:
        yield opened


@pytest.fixture(scope="session")
def embedder(bundle):
    with Embedder(bundle, filter="none") as opened:
        yield opened


@pytest.fixture(scope="session")
def reference_clip():
    return clip_of().network()


@pytest.fixture(scope="session")
def portraits(editor):
    """Three generated faces that look straight ahead."""
    return editor.render(editor.sample(9, seed=100)[[0, 3, 8]])


@pytest.fixture(scope="session")
def server(bundle):
    with serving(bundle, "--metrics-port", 0, "--http-port", 0) as running:
        yield running


@pytest.fixture(scope="session")
def e4e_checkpoint(tmp_path_factory):
    """The real trunk, with heads for the tiny generator that it holds."""
    torch.manual_seed(0)
    state = {f"encoder.{key}": value for key, value in E4E(8, 24, True).state_dict().items() if key != "average"}
    state |= {f"decoder.{key}": value for key, value in seeded_stylegan2(**TINY).items()}
    options = {"encoder_type": "Encoder4Editing", "start_from_latent_avg": True}
    path = tmp_path_factory.mktemp("e4e") / "e4e.pt"
    torch.save({"state_dict": state, "opts": options, "latent_avg": 0.01 * torch.randn(24).repeat(8, 1)}, path)
    return path


@pytest.fixture(scope="session")
def e4e_bundle(tiny_bundle, e4e_checkpoint, made_once):
    def make(folder):
        build_bundle(linked_copy(tiny_bundle, folder / "bundle"), e4e_checkpoint)

    return made_once("e4e-bundle", make) / "bundle"


@pytest.fixture(scope="session")
def int8_bundle(made_once):
    """A small seeded CLIP, with no generator and no filters."""
    config = {
        "embed_dim": 32,
        "vision_cfg": {"image_size": 64, "layers": 3, "width": 64, "head_width": 32, "patch_size": 16},
        "text_cfg": {"context_length": 77, "vocab_size": 49408, "width": 32, "heads": 2, "layers": 2},
    }

    def make(folder):
        write_seeded_clip(folder, config)
        with patch("ppe_export.graphs.spec.EXACT_IN_INT8", [str(folder.resolve())]):
            build_bundle(folder / "bundle", "none", clip=str(folder))

    return made_once("small-clip", make) / "bundle"


@pytest.fixture(scope="session")
def other_clip_bundle(int8_bundle, tmp_path_factory):
    """The same in fp32 alone."""
    with only_fp32():
        return build_bundle(linked_copy(int8_bundle, tmp_path_factory.mktemp("clip") / "bundle")).folder


@pytest.fixture(scope="session")
def version_1(tmp_path_factory):
    """The files that the first release wrote. Tests that change any take a copy."""
    return unpack_version_1(tmp_path_factory.mktemp("version-1"))


@pytest.fixture(scope="session")
def rebuilt_version_1(bundle, made_once):
    """Every graph is exported again, from the generator, mapper and encoder that the bundle itself stores."""

    def make(folder):
        unpack_version_1(folder)
        for source in ("tiny.pt", "afro.mapper.safetensors", "encoder.safetensors"):
            (folder / source).unlink()
        with only_fp32():
            build_bundle(lend_photo_graphs(bundle, folder / "bundle"), clip=str(folder / "clip"), max_batch=3)

    return Bundle(made_once("rebuilt", make) / "bundle")


@pytest.fixture(scope="session")
def small_bundle(version_1):
    """Seeded networks for every graph, which open in a moment. Its photos must be `aligned`."""
    return add_seeded_parser(linked_copy(version_1 / "bundle", version_1 / "with-parser"))


@pytest.fixture(scope="session")
def small_editor(small_bundle):
    with Editor(small_bundle) as opened:
        yield opened


@pytest.fixture
def quick_builds():
    with only_fp32():
        yield


@pytest.fixture
def default_bundle(bundle):
    """For calls that name no bundle."""
    (link := Path(os.environ["PPE_HOME"], "bundle")).symlink_to(bundle)
    yield
    link.unlink()
