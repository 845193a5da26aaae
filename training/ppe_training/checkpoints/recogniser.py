"""Choosing the identity network: IR-SE50 when the user has it, otherwise DINOv2-small."""

from pathlib import Path

from ppe_training import weights
from ppe_training.checkpoints.containers import check_tensors, load_torch, reading
from ppe_training.networks.identity import ArcFaceIdentity, DinoIdentity
from ppe_training.networks.irse import IRSE50

COUNTER = "num_batches_tracked"


def read_irse50(path: Path) -> IRSE50:
    network = IRSE50().eval().requires_grad_(False)
    with reading(path, "IR-SE50"):
        state = {key: value.float() for key, value in load_torch(path).items() if not key.endswith(COUNTER)}
        shapes = {key: tuple(value.shape) for key, value in network.state_dict().items() if not key.endswith(COUNTER)}
        check_tensors(state, shapes, "IR-SE50")
    network.load_state_dict(state, strict=False)
    return network


def load_identity(path: Path | None = None) -> ArcFaceIdentity | DinoIdentity:
    if path is None and weights.IRSE50.on_disk() is not None:
        path = weights.IRSE50.find()
    return DinoIdentity() if path is None else ArcFaceIdentity(read_irse50(path))
