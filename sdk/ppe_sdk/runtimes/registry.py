"""The list of backends. A backend's library is imported only when it is tried."""

import ctypes
import sys
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import find_spec

from ppe_sdk.errors import BackendError
from ppe_sdk.runtimes.interface import Backend

DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"


@dataclass(frozen=True)
class _Entry:
    module: str
    backend: str
    # Any one of these packages will do, and the extra installs the first.
    packages: tuple[str, ...]
    extra: str
    needs_gpu: bool = False


# Fastest first.
BUILT_IN = {
    "tensorrt": _Entry(
        f"{__package__}.tensorrt.backend", "TensorRT", ("tensorrt", "tensorrt_rtx"), "tensorrt", needs_gpu=True
    ),
    "cuda": _Entry(f"{__package__}.onnxruntime", "OnnxRuntimeCuda", ("onnxruntime",), "gpu", needs_gpu=True),
    "openvino": _Entry(f"{__package__}.openvino.backend", "OpenVINO", ("openvino",), "cpu"),
    "onnxruntime": _Entry(f"{__package__}.onnxruntime", "OnnxRuntimeCpu", ("onnxruntime",), "cpu"),
}
PRECISIONS = ("fp16", "bf16", "fp32", "int8")


def backends() -> dict[str, _Entry]:
    """Fastest first. A GPU backend that a package registers is named after the package that it needs."""
    registered = entry_points(group="ppe_sdk.backends")
    known = BUILT_IN | {one.name: _Entry(one.module, one.attr, (one.name,), "build", True) for one in registered}
    return dict(sorted(known.items(), key=lambda pair: not pair[1].needs_gpu))


def load_backend(name: str) -> Backend:
    """Raises BackendError, naming what is missing, if this backend cannot run here."""
    entry = BUILT_IN.get(name) or backends()[name]
    missing = []
    # The GPU libraries take most of a second to import, so the driver is looked for first.
    if entry.needs_gpu and not has_driver():
        missing.append(f"there is no NVIDIA GPU driver ({DRIVER})")
    if not any(find_spec(package) for package in entry.packages):
        missing.append(f"{entry.packages[0]} is not installed (it comes with ppe-sdk[{entry.extra}])")
    if missing:
        raise BackendError(", and ".join(missing))
    try:
        return getattr(import_module(entry.module), entry.backend)()
    except ModuleNotFoundError as error:
        raise BackendError(f"{error.name} is not installed (it comes with ppe-sdk[{entry.extra}])") from error


def has_driver() -> bool:
    return driver_version() is not None


def driver_version() -> str | None:
    """The newest CUDA that NVIDIA's driver runs, such as "13.0"."""
    try:
        ctypes.CDLL(DRIVER).cuDriverGetVersion(ctypes.byref(version := ctypes.c_int()))
    except OSError:
        return None
    return f"{version.value // 1000}.{version.value % 1000 // 10}"
