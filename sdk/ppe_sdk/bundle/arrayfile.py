"""The container of every stored set of arrays: safetensors, with a kind, a version and JSON details."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ppe_sdk.errors import ModelError

VERSIONS = {
    "atlas": 1,
    "direction": 1,
    "e4e": 1,
    "encoder": 1,
    "face": 1,
    "generator": 1,
    "mapper": 1,
    "parser": 1,
    "portraits": 1,
    "probes": 1,
    "reader": 1,
    "restorer": 1,
    "run": 1,
    "space": 1,
    "filter": 2,
}


def encode(kind: str, arrays: Mapping[str, np.ndarray], details: Mapping[str, Any] | None = None) -> bytes:
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    header = {"kind": kind, "version": VERSIONS[kind], "details": details or {}}
    header["checksum"] = _checksum(arrays, header["details"])
    # One metadata entry, since safetensors writes several in random order and equal files should hash alike.
    return save(arrays, {"ppe": json.dumps(header)})


def read(path: Path, kind: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Return the arrays and details of a file of this kind."""
    with as_model_error(path), safe_open(path, "numpy") as stored:
        header = _header(stored)
        if header["kind"] != kind:
            raise ModelError(f"{path} is of kind {header['kind']!r}, not {kind!r}")
        if header["version"] > VERSIONS[kind]:
            raise ModelError(f"{path} has {kind} format {header['version']}, newer than this release: upgrade ppe-sdk")
        arrays = {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118
        if header["checksum"] != _checksum(arrays, header["details"]):
            raise ValueError("its checksum differs")
        return arrays, header["details"]


def kind_of(path: Path) -> str:
    with as_model_error(path), safe_open(path, "numpy") as stored:
        return _header(stored)["kind"]


def details_of(path: Path) -> dict[str, Any]:
    """Unchecked, and without reading the arrays."""
    with as_model_error(path), safe_open(path, "numpy") as stored:
        return _header(stored)["details"]


@contextmanager
def as_model_error(path: Path) -> Iterator[None]:
    """Whatever is missing or misshapen in the block is the file's fault."""
    try:
        yield
    except FileNotFoundError as error:
        raise ModelError(f"there is no file {path}") from error
    except (OSError, SafetensorError, LookupError, TypeError, ValueError, AttributeError) as error:
        raise ModelError(f"{path} is damaged, or not a file that ppe wrote ({error})") from error


def _header(stored: Any) -> dict[str, Any]:
    return json.loads((stored.metadata() or {})["ppe"])


def _checksum(arrays: Mapping[str, np.ndarray], details: Any) -> str:
    digest = hashlib.sha256(json.dumps(details).encode())
    for name in sorted(arrays):
        digest.update(f"{name} {arrays[name].dtype} {arrays[name].shape}".encode())
        digest.update(arrays[name].reshape(-1).view(np.uint8).data)
    return digest.hexdigest()
