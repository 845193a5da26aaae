"""Reading one tensor from a dict that torch saved, with no torch and without running any code from the file."""

import io
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from ppe_sdk.errors import ModelError
from ppe_sdk.safe_pickle import load_pickle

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
            (dtype, stored), offset, shape, strides = _load_layout(archive.read(pickled))[key]
            content = archive.read(f"{pickled.removesuffix('.pkl')}/{stored}")
        size = np.dtype(dtype).itemsize
        if np.prod(shape, dtype=float) * size > len(content):
            raise ValueError("its tensor is larger than its data")
        return np.ndarray(shape, dtype, content, offset * size, [stride * size for stride in strides]).astype(
            np.float32
        )
    except Exception as error:  # A damaged pickle can fail in any way at all.
        raise ModelError(f'{path} is not a PyTorch file that holds {{"{key}": tensor}} ({error})') from error


def _load_layout(pickled: bytes) -> Any:
    """A tensor comes out as ((dtype, its storage's name), offset, shape, strides)."""
    stand_ins = {**STORAGES, "torch._utils._rebuild_tensor_v2": lambda *parts: parts[:4]}
    return load_pickle(io.BytesIO(pickled), stand_ins, persistent_load=lambda storage: storage[1:3])
