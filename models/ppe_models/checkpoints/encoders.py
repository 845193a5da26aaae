"""Encoders' files: our small one, and e4e's or pSp's checkpoint."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import torch

from ppe_models.checkpoints.containers import load_torch, open_container
from ppe_models.checkpoints.rosinality import generator_in
from ppe_models.checkpoints.state_dicts import load_into, with_prefix
from ppe_models.networks.e4e import E4E
from ppe_models.networks.encoder import SmallEncoder
from ppe_sdk.bundle import arrayfile
from ppe_sdk.bundle.manifest import GeneratorInfo
from ppe_sdk.bundle.quantisation import dequantise, quantise
from ppe_sdk.editing.photos.inversion import LatentSpace
from ppe_sdk.errors import ModelError
from ppe_sdk.files import sha256

SHARES_FIRST = {"Encoder4Editing": True, "GradualStyleEncoder": False}


@dataclass(frozen=True)
class EncoderCheckpoint:
    name: str
    path: Path
    network: SmallEncoder | E4E
    # Only the small encoder has one. It gives coordinates in it, which the SDK then refines.
    space: LatentSpace | None = None

    @property
    def digest(self) -> str:
        """The same for an e4e in its authors' file and in a bundle."""
        if isinstance(self.network, SmallEncoder):
            return sha256(self.path)
        digest = hashlib.sha256(self.name.encode())
        for values in self.network.state_dict().values():
            digest.update(values.contiguous().numpy().tobytes())
        return digest.hexdigest()

    def encode(self, generator: GeneratorInfo) -> bytes:
        if isinstance(self.network, SmallEncoder):
            return self.path.read_bytes()
        arrays = {name: values.numpy() for name, values in self.network.state_dict().items()}
        return arrayfile.encode(
            "e4e", arrays, {"generator": generator.label, "shares_first": self.network.shares_first}
        )


def encode_small_encoder(
    network: SmallEncoder, space: LatentSpace, generator: GeneratorInfo, record: Mapping[str, Any]
) -> bytes:
    arrays = {name: values.cpu().numpy() for name, values in network.state_dict().items()} | asdict(space)
    for name, array in list(arrays.items()):
        if array.ndim > 1:
            arrays |= quantise(name, array, tuple(range(1, array.ndim)))
    return arrayfile.encode("encoder", arrays, {"generator": generator.label, "record": record})


def read_encoder(path: Path, generator: GeneratorInfo) -> EncoderCheckpoint:
    """Refuses one that was made for another generator."""
    with open_container(path, "an encoder") as container:
        if container == "safetensors":
            return _read_ours(path, generator)
        if container != "torch" or (encoder := e4e_in(path, load_torch(path), generator)) is None:
            raise ModelError("it is neither from `ppe train encoder` nor an e4e or pSp checkpoint")
        return encoder


def _read_ours(path: Path, generator: GeneratorInfo) -> EncoderCheckpoint:
    stored, details = arrayfile.read(path, "e4e" if arrayfile.kind_of(path) == "e4e" else "encoder")
    generator.check_is_for(path, details["generator"])
    if "shares_first" in details:
        return _e4e(
            path, {name: torch.from_numpy(array) for name, array in stored.items()}, details["shares_first"], generator
        )
    arrays = dequantise(stored)
    space = LatentSpace(*(arrays.pop(field.name) for field in fields(LatentSpace)))
    network = SmallEncoder(len(space.basis))
    load_into(network, {name: torch.from_numpy(array) for name, array in arrays.items()}, "a small encoder")
    return EncoderCheckpoint("small encoder", path, network, space)


def e4e_in(path: Path, file: Any, generator: GeneratorInfo) -> EncoderCheckpoint | None:
    """The encoder in what a torch file held, if it has one."""
    state = with_prefix(file.get("state_dict", {}), "encoder.")
    if not state:
        return None
    options = file["opts"] if isinstance(file["opts"], dict) else vars(file["opts"])
    if (kind := options.get("encoder_type")) not in SHARES_FIRST:
        raise ModelError(f"its encoder is a {kind}, and only {' and '.join(SHARES_FIRST)} are supported")
    if decoder := generator_in(file):
        generator.check_is_for(path, {"name": "the one inside it", "id": decoder.id})
    average = file["latent_avg"] if options.get("start_from_latent_avg") else torch.zeros(())
    return _e4e(path, state | {"average": average.expand(generator.latent_shape)}, SHARES_FIRST[kind], generator)


def _e4e(
    path: Path, state: Mapping[str, torch.Tensor], shares_first: bool, generator: GeneratorInfo
) -> EncoderCheckpoint:
    network, name = E4E(*generator.latent_shape, shares_first), "e4e" if shares_first else "pSp"
    load_into(network, state, name)
    return EncoderCheckpoint(name, path, network)
