"""A generator's weights in one form, whichever file they came from."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ppe_models.networks.generator import Generator
from ppe_models.networks.mobile import MobileStyleGAN
from ppe_models.networks.stylegan2 import StyleGAN2
from ppe_sdk.bundle import arrayfile

NETWORKS: dict[str, type[MobileStyleGAN | StyleGAN2]] = {"MobileStyleGAN": MobileStyleGAN, "StyleGAN2": StyleGAN2}


@dataclass
class GeneratorCheckpoint:
    architecture: str
    state: dict[str, Tensor]
    settings: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def id(self) -> str:
        """The same in any container. Noise maps and the mean latent, which some lack, are left out."""
        digest = hashlib.sha256()
        for key in sorted(self.state):
            if key != "latent_avg" and not key.startswith("noises."):
                digest.update(key.encode())
                digest.update(self.state[key].contiguous().numpy().data)
        return digest.hexdigest()

    def network(self) -> Generator:
        return NETWORKS[self.architecture](self.state, **self.settings).eval()

    def encode(self) -> bytes:
        arrays = {key: self.state[key].numpy() for key in sorted(self.state)}
        return arrayfile.encode("generator", arrays, {"architecture": self.architecture, "settings": self.settings})

    @classmethod
    def read(cls, path: Path) -> "GeneratorCheckpoint":
        arrays, details = arrayfile.read(path, "generator")
        state = {key: torch.from_numpy(array) for key, array in arrays.items()}
        return cls(details["architecture"], state, details["settings"])
