"""CLIP's two towers. A filter's weights are inputs."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ppe_export.graphs.spec import PROBE_SEED, GraphSpec, Networks
from ppe_models.networks.clip import ImageTower, TextTower, gate_logits, tokens_of
from ppe_models.networks.generator import to_bytes
from ppe_sdk.clip.filters import GATE_WEIGHTS

PROBE_TEXTS = ["grey hair", "a", "a photo of a café in the rain, with 3 bicycles leaning on its window"]


class _Image(nn.Module):
    def __init__(self, networks: Networks) -> None:
        super().__init__()
        self.network = ImageTower(networks.clip)

    def forward(self, pixels: Tensor, gate_in: Tensor, gate_out: Tensor, projection: Tensor) -> tuple[Tensor, Tensor]:
        tokens = self.network.tokens(pixels.float())
        logits = gate_logits(tokens, gate_in, gate_out)
        writing = logits[..., 0].sigmoid().unflatten(1, (self.network.size // self.network.patch, -1))
        return F.normalize(self.network.late(tokens, logits) @ projection.T, dim=-1), writing


class _Text(nn.Module):
    def __init__(self, networks: Networks) -> None:
        super().__init__()
        self.network = TextTower(networks.clip)

    def forward(self, tokens: Tensor, projection: Tensor) -> Tensor:
        return F.normalize(self.network(tokens) @ projection.T, dim=-1)


def _matrix(rows: int, columns: int) -> Tensor:
    values = np.random.default_rng([PROBE_SEED, rows]).standard_normal((rows, columns), np.float32)
    return torch.from_numpy(values) / columns**0.5


def _projection(networks: Networks) -> dict[str, Tensor]:
    width = networks.clip_info.dimensions
    return {"projection": _matrix(width, width)}


def _image_probes(networks: Networks) -> dict[str, Tensor]:
    """Clouds with detail at every scale, as photos have, and a gate that closes here and there."""
    tower, random = ImageTower(networks.clip), np.random.default_rng(PROBE_SEED)
    layers = [torch.from_numpy(random.standard_normal((3, 3, n, n), np.float32)) / n**0.5 for n in (2, 5, 16, 64)]
    clouds = torch.stack([F.interpolate(layer, tower.size, mode="bicubic") for layer in layers]).sum(0)
    gate = {name: _matrix(*shape) for name, shape in zip(GATE_WEIGHTS, tower.gate_shapes, strict=True)}
    gate["gate_out"][1:, -1] = -3
    return {"pixels": to_bytes(clouds.tanh()).contiguous()} | gate | _projection(networks)


def _text_probes(networks: Networks) -> dict[str, Tensor]:
    return {"tokens": tokens_of(PROBE_TEXTS)} | _projection(networks)


IMAGE = GraphSpec(
    _Image,
    _image_probes,
    {"embeddings": "cosine", "writing": "chance"},
    ("clip",),
    max_batch=128,
    cpu_batch=32,
    shared=(*GATE_WEIGHTS, "projection"),
)
TEXT = GraphSpec(
    _Text, _text_probes, {"embeddings": "cosine"}, ("clip",), max_batch=256, cpu_batch=256, shared=("projection",)
)
