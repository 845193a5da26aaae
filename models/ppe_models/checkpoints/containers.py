"""Opening the containers that users' tensors come in, without running any code from them."""

import argparse
import pickle
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from ppe_models.checkpoints.legacy_torch import load_legacy_torch
from ppe_sdk.errors import ModelError
from ppe_sdk.safe_pickle import unsafe_reference

ZIP = b"PK"
PICKLE = b"\x80"
LEGACY_TORCH = bytes.fromhex("80028a0a6cfc9c46f9206aa85019")


@contextmanager
def open_container(path: Path, role: str) -> Iterator[str]:
    """Yields the container: torch, pickle, safetensors or other. A failure in the block names the file and its role."""
    try:
        with path.open("rb") as stream:
            start = stream.read(len(LEGACY_TORCH))
    except OSError as error:
        raise ModelError(f"cannot read {path}: {error.strerror}") from error
    try:
        if start[4:9] == b"\0\0\0\0{":
            yield "safetensors"
        elif start.startswith((ZIP, LEGACY_TORCH)):
            yield "torch"
        else:
            yield "pickle" if start.startswith(PICKLE) else "other"
    except ModelError as error:
        if str(path) in str(error):
            raise
        raise ModelError(f"cannot use {path} as {role}: {error}") from error
    except Exception as error:  # A damaged pickle can fail in any way at all.
        cause = f"{type(error).__name__}: {str(error).partition('. ')[0]}"
        raise ModelError(f"cannot read {path}: it is truncated, damaged or not {role} ({cause})") from error


def load_torch(path: Path) -> Any:
    with path.open("rb") as stream:
        if stream.read(len(LEGACY_TORCH)) == LEGACY_TORCH:
            return load_legacy_torch(stream)
    try:
        with torch.serialization.safe_globals([argparse.Namespace]), warnings.catch_warnings(action="ignore"):
            return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        if culprit := re.search(r"GLOBAL (\S+)", str(error)):
            raise unsafe_reference(culprit[1]) from error
        raise
