"""A restorer's file."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib import resources
from pathlib import Path
from typing import Any

import torch

from ppe_models.checkpoints.state_dicts import load_into
from ppe_models.networks.restorer import Restorer
from ppe_sdk.bundle import arrayfile
from ppe_sdk.bundle.writer import SHIPPED
from ppe_sdk.errors import ModelError
from ppe_sdk.files import PathLike, local_path, sha256

SHIPPED_RESTORER = Path(str(resources.files("ppe_models") / "data" / "restorer.safetensors"))


@dataclass
class RestorerCheckpoint:
    path: Path

    def __post_init__(self) -> None:
        self._arrays, details = arrayfile.read(self.path, "restorer")
        # Over all the runs that made it.
        self.steps: int = details.get("steps", 0)

    @classmethod
    def named(cls, source: PathLike) -> "RestorerCheckpoint":
        """By its file, or as "shipped"."""
        return cls(SHIPPED_RESTORER if source == SHIPPED else local_path(source))

    @cached_property
    def digest(self) -> str:
        return sha256(self.path)

    @cached_property
    def network(self) -> Restorer:
        with arrayfile.as_model_error(self.path):
            levels = sum(name.startswith("down.") and name.endswith("first.bias") for name in self._arrays)
            network = Restorer([len(self._arrays[f"down.{i}.first.bias"]) for i in range(levels)])
        try:
            load_into(network, {name: torch.from_numpy(one) for name, one in self._arrays.items()}, "a restorer")
        except ModelError as error:
            raise ModelError(f"{self.path}: {error}") from error
        return network.eval()


def encode_restorer(network: Restorer, details: Mapping[str, Any]) -> bytes:
    """In fp16."""
    arrays = {name: values.cpu().half().numpy() for name, values in network.state_dict().items()}
    return arrayfile.encode("restorer", arrays, details)
