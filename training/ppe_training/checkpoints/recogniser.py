"""Choosing the identity network: IR-SE50 when the user has it, otherwise DINOv2-small."""

from pathlib import Path

from ppe_training import weights
from ppe_training.checkpoints.containers import load_into, load_torch, reading
from ppe_training.networks.identity import ArcFaceIdentity, DinoIdentity
from ppe_training.networks.irse import IRSE50


def read_irse50(path: Path) -> IRSE50:
    network = IRSE50()
    with reading(path, "IR-SE50"):
        load_into(network, load_torch(path), "IR-SE50")
    return network


def load_identity(path: Path | None = None) -> ArcFaceIdentity | DinoIdentity:
    if path is None and weights.IRSE50.on_disk() is not None:
        path = weights.IRSE50.find()
    return DinoIdentity() if path is None else ArcFaceIdentity(read_irse50(path))
