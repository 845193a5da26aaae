"""The saved state from which a killed run goes on."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import suppress

import numpy as np
import torch
from torch import Tensor

from ppe_sdk.bundle import arrayfile
from ppe_sdk.errors import ModelError
from ppe_sdk.files import home, short_hash, write_bytes


class ResumeState:
    """Named after all that the run depends on, so that a run with other settings never picks it up."""

    def __init__(self, *settings: object) -> None:
        parts = (hashlib.sha256(part.tobytes()).digest() if isinstance(part, np.ndarray) else part for part in settings)
        self.path = home() / "runs" / f"{short_hash(*parts)}.safetensors"

    def load(self, device: torch.device) -> tuple[int, dict[str, Tensor]]:
        """The steps done and the state after them: none, if there is no sound file."""
        with suppress(ModelError):
            arrays, details = arrayfile.read(self.path, "run")
            return details["steps"], {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}
        return 0, {}

    def save(self, steps: int, state: Mapping[str, Tensor]) -> None:
        arrays = {name: values.detach().cpu().numpy() for name, values in state.items()}
        write_bytes(self.path, arrayfile.encode("run", arrays, {"steps": steps}))

    def cached(self, make: Callable[[], dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
        """For a stage that is done in one go: what it made before, if it got that far."""
        with suppress(ModelError):
            return arrayfile.read(self.path, "run")[0]
        write_bytes(self.path, arrayfile.encode("run", arrays := make()))
        return arrays

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
