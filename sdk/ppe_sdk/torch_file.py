"""Reading one tensor from a dict that torch saved, with no torch and without running any code from the file."""

import io
import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np

from ppe_sdk.errors import ModelError

MAX_BYTES = 64_000_000
STORAGES = {"torch.HalfStorage": "<f2", "torch.FloatStorage": "<f4", "torch.DoubleStorage": "<f8"}


def is_torch_file(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(4) == b"PK\x03\x04"


def read_tensor(path: Path, key: str) -> np.ndarray:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise ValueError(f"it holds more than {MAX_BYTES // 10**6} MB")
            pickled = next(name for name in archive.namelist() if name.endswith("/data.pkl"))
            (dtype, stored), offset, shape, strides = _Unpickler(io.BytesIO(archive.read(pickled))).load()[key]
            content = archive.read(f"{pickled.removesuffix('.pkl')}/{stored}")
        size = np.dtype(dtype).itemsize
        if np.prod(shape, dtype=float) * size > len(content):
            raise ValueError("its tensor is larger than its data")
        return np.ndarray(shape, dtype, content, offset * size, [stride * size for stride in strides]).astype(
            np.float32
        )
    except Exception as error:  # A damaged pickle can fail in any way at all.
        raise ModelError(f'{path} is not a PyTorch file that holds {{"{key}": tensor}} ({error})') from error


class _Unpickler(pickle.Unpickler):
    """A tensor comes out as (storage, offset, shape, strides)."""

    def find_class(self, module: str, name: str) -> Any:
        match f"{module}.{name}":
            case "torch._utils._rebuild_tensor_v2":
                return lambda *parts: parts[:4]
            case "torch._utils._rebuild_parameter":
                return lambda tensor, *_: tensor
            case "collections.OrderedDict":
                return OrderedDict
            case storage if storage in STORAGES:
                return STORAGES[storage]
        raise ValueError(f"it refers to {module}.{name}, and loading that could run code")

    def persistent_load(self, pid: Any) -> tuple[str, str]:
        return pid[1], pid[2]
