"""The stand-ins offer nothing that the real bindings lack."""

import enum
import inspect
import re

import pytest
from cuda.bindings import runtime

from support import fake_tensorrt
from support.fake_cuda import FakeCuda

trt = pytest.importorskip("tensorrt_rtx", reason="TensorRT for RTX has no build for this platform")

CLASSES = [
    value
    for name, value in vars(fake_tensorrt).items()
    if inspect.isclass(value) and value.__module__ == fake_tensorrt.__name__ and not name.startswith("_")
]


def parameters(function):
    return [name for name in inspect.signature(function).parameters if name != "self"]


@pytest.mark.parametrize("name", [name for name in vars(FakeCuda) if re.match("cuda", name)])
def test_cuda(name):
    ours, real = getattr(FakeCuda, name), getattr(runtime, name)
    assert parameters(ours) == parameters(real) if inspect.isfunction(ours) else ours is real


@pytest.mark.parametrize("ours", CLASSES, ids=lambda value: value.__name__)
def test_tensorrt(ours):
    real = getattr(trt, ours.__name__)
    if issubclass(ours, enum.Enum):
        assert set(ours.__members__) <= set(real.__members__)
        return
    for name, member in vars(ours).items():
        if name.startswith("_"):
            continue
        assert hasattr(real, name)
        if inspect.isfunction(member):
            # pybind11 writes the signature of each overload into the docstring.
            overloads = re.findall(rf"{name}\(self: [\w.]+(.*)\) ->", getattr(real, name).__doc__)
            assert parameters(member) in [re.findall(r", (\w+): ", overload) for overload in overloads], name
