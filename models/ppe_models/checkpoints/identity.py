"""Choosing the identity network: IR-SE50 when the user has it, otherwise DINOv2-small."""

from pathlib import Path

from ppe_models import weights
from ppe_models.checkpoints.containers import load_torch, open_container
from ppe_models.checkpoints.state_dicts import load_into
from ppe_models.networks.identity import ArcFaceIdentity, DinoIdentity
from ppe_models.networks.irse import IRSE50


def read_irse50(path: Path) -> IRSE50:
    network = IRSE50()
    with open_container(path, "IR-SE50"):
        load_into(network, load_torch(path), "IR-SE50")
    return network


def load_identity(path: Path | None = None) -> ArcFaceIdentity | DinoIdentity:
    if path is None and weights.IRSE50.on_disk() is not None:
        path = weights.IRSE50.find()
    return DinoIdentity() if path is None else ArcFaceIdentity(read_irse50(path))
