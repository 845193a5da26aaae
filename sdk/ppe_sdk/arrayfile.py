"""The container of every stored set of arrays: safetensors, with a kind, a version and JSON details."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ppe_sdk.errors import ModelError

VERSIONS = {"atlas": 1, "run": 1, "generator": 1, "probes": 1}


def encode(kind: str, arrays: Mapping[str, np.ndarray], details: Mapping[str, Any] | None = None) -> bytes:
    # One metadata entry, since safetensors writes several in random order and equal files should hash alike.
    header = json.dumps({"kind": kind, "version": VERSIONS[kind], "details": details or {}})
    return save({name: np.asarray(array, order="C") for name, array in arrays.items()}, {"ppe": header})


def read(path: Path, kind: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Return the arrays and details of a file of this kind."""
    try:
        with safe_open(path, "numpy") as stored:
            header = json.loads((stored.metadata() or {})["ppe"])
            if header["kind"] != kind:
                raise ModelError(f"{path} is of kind {header['kind']!r}, not {kind!r}")
            if header["version"] > VERSIONS[kind]:
                raise ModelError(f"{path} has {kind} format {header['version']}, newer than this release: upgrade it")
            return {name: stored.get_tensor(name) for name in stored.keys()}, header["details"]  # noqa: SIM118
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ModelError(f"{path} is damaged or not a ppe {kind} file ({error})") from error
