import os
import sys
from pathlib import Path

import pytest

from ppe_sdk.runtimes import registry
from ppe_sdk.runtimes.tensorrt import backend as tensorrt_backend
from ppe_sdk.runtimes.tensorrt import cuda
from support import fake_tensorrt
from support.fake_cuda import FakeCuda

SHIM = """
import os
from support.fake_tensorrt import *
__version__ = os.environ["FAKE_VERSION"]
"""


@pytest.fixture
def install_gpu(monkeypatch, tmp_path):
    """Makes this process and its builders see a stand-in GPU and TensorRT, with an empty engine cache."""
    monkeypatch.setenv("PPE_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(registry, "has_driver", lambda: True)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path / "site"), str(Path(__file__).parents[2])]))
    (tmp_path / "site").mkdir()

    def install(flavour="tensorrt", name="Stand-in GPU", version="11.4.0"):
        monkeypatch.setenv("FAKE_GPU", name)
        monkeypatch.setenv("FAKE_VERSION", version)
        (tmp_path / "site" / f"{flavour}.py").write_text(SHIM)
        module = type(sys)(flavour)
        exec(SHIM, vars(module))
        monkeypatch.setattr(tensorrt_backend, "find_spec", lambda package: package == flavour)
        monkeypatch.setattr(tensorrt_backend, "import_module", {flavour: module}.__getitem__)
        gpu = FakeCuda(name)
        monkeypatch.setattr(cuda, "cudart", gpu)
        monkeypatch.setattr(fake_tensorrt, "gpu", gpu)
        return gpu

    return install
