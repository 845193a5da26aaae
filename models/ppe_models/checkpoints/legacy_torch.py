"""What torch saved before 1.6, and still puts inside a plain pickle. torch reads it only by running its code.

The file holds three pickles of header, the object, the keys of its storages, and then each storage's length and bytes.
"""

import argparse
import io
from typing import IO, Any

import torch
from torch import Tensor

from ppe_sdk.safe_pickle import load_pickle

HEADERS = 3
STORAGES = {
    "Float": torch.float32,
    "Double": torch.float64,
    "Half": torch.float16,
    "BFloat16": torch.bfloat16,
    "Long": torch.int64,
    "Int": torch.int32,
    "Short": torch.int16,
    "Char": torch.int8,
    "Byte": torch.uint8,
    "Bool": torch.bool,
}


def load_legacy_torch(stream: IO[bytes]) -> Any:
    """A storage comes as a flat tensor."""
    unclaimed, storages = stream.seek(0, io.SEEK_END), dict[str, Tensor]()

    def storage_of(reference: tuple) -> Tensor:
        nonlocal unclaimed
        _, dtype, key, _, count, *view = reference
        if key not in storages:
            if any(view) or not 0 <= (size := count * dtype.itemsize) <= unclaimed:
                raise ValueError("a storage does not fit the file")
            storages[key], unclaimed = torch.zeros(count, dtype=dtype), unclaimed - size
        return storages[key]

    stream.seek(0)
    for _ in range(HEADERS):
        load_pickle(stream, {})
    stand_ins = {f"torch*.{name}Storage": dtype for name, dtype in STORAGES.items()} | tensor_stand_ins()
    found = load_pickle(
        stream, stand_ins | {"argparse.Namespace": type("Namespace", (argparse.Namespace,), {})}, storage_of
    )
    for key in load_pickle(stream, {}):
        storage = storages.pop(key)
        count, content = int.from_bytes(stream.read(8), "little"), storage.view(torch.uint8).numpy()
        if count != len(storage) or stream.readinto(content) != len(content):  # type: ignore[attr-defined]
            raise ValueError("a storage is cut short")
    if storages:
        raise ValueError("a storage is missing")
    return found


def tensor_stand_ins() -> dict[str, Any]:
    """For tensors whose storages are flat tensors."""

    def rebuild(storage: Tensor, offset: int, size: tuple, stride: tuple, *_: object) -> Tensor:
        return storage.as_strided(size, stride, offset)

    return dict.fromkeys(("torch._utils._rebuild_tensor", "torch._utils._rebuild_tensor_v2"), rebuild)
