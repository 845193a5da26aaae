import importlib.util
import logging
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import settings

from ppe_cli.main import main
from ppe_export.build import build_bundle
from ppe_sdk import Editor, Embedder
from ppe_training.checkpoints.seeded import seeded_stylegan2
from ppe_training.checkpoints.clip import load_clip
from support.bundles import TINY, linked_copy

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PPE_HOME", str(tmp_path_factory.mktemp("home")))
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

    def run(*arguments, fails=None):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        if fails is None:
            assert not stop.value.code, err
        else:
            assert stop.value.code and fails in err and len(err.splitlines()) == 1, err
        return SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture(scope="session")
def bundle(request):
    """The default bundle, on real weights. pytest's cache keeps it between runs, and a build redoes what changed."""
    return build_bundle(request.config.cache.mkdir("bundle")).folder


@pytest.fixture(scope="session")
def tiny_checkpoint(tmp_path_factory):
    path = tmp_path_factory.mktemp("checkpoint") / "tiny.pt"
    torch.save({"g_ema": seeded_stylegan2(**TINY)}, path)
    return path


@pytest.fixture(scope="session")
def tiny_bundle(bundle, tiny_checkpoint, tmp_path_factory):
    """A 32 px seeded StyleGAN2, with no atlas."""
    return build_bundle(linked_copy(bundle, tmp_path_factory.mktemp("tiny") / "bundle"), tiny_checkpoint).folder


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
    return load_clip()
