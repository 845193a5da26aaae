"""The files in which other programs store latents. NumPy's are read without torch."""

from pathlib import Path
from typing import Any

import numpy as np

from ppe_sdk.editing.latents import as_latents
from ppe_sdk.errors import InputError


def read_latents(path: Path, shape: tuple[int, int]) -> np.ndarray:
    """Float32 W+ [N, rows, width], where `shape` is the generator's (rows, width).

    A matrix with the generator's number of rows is one W+, and any other a W a row. A z cannot be told from a W.
    """
    rows, width = shape
    try:
        arrays = [load_numpy(path)] if path.suffix.lower() in (".npy", ".npz") else _load_torch(path)
        latents = []
        for array in arrays:
            if array.shape == (rows, width):
                array = array[None]
            elif array.ndim in (1, 2) and array.shape[-1] == width:
                array = array.reshape(-1, 1, width).repeat(rows, 1)
            latents.append(as_latents(array, (rows, width), batch=True))
        if not sum(map(len, latents)):
            raise InputError("it holds no latents")
    except InputError as error:
        raise InputError(f"cannot use {path}: {error}") from error
    return np.concatenate(latents)


def load_numpy(path: Path) -> np.ndarray:
    """A `.npy`, or the entry `w` of a `.npz`, as NVIDIA's projector writes."""
    try:
        with path.open("rb") as stream:
            file = np.load(stream, allow_pickle=False)
            return file if isinstance(file, np.ndarray) else file["w"]
    except Exception as error:  # A damaged header or archive can fail in many ways.
        raise InputError(f"it is not a NumPy array, or an archive with one called `w` ({error})") from error


def _load_torch(path: Path) -> list[np.ndarray]:
    from ppe_models.checkpoints.containers import load_torch, open_container

    with open_container(path, "latents"):
        file: Any = load_torch(path)
        if isinstance(file, dict):  # rosinality's projector: an entry for each picture.
            return [entry["latent"].detach().float().numpy() for entry in file.values()]
        if not isinstance(file, list | tuple):
            return [file.detach().float().numpy()]
    raise InputError("it is a list of tensors, as StyleCLIP's style-space codes are, and only W and W+ are supported")
