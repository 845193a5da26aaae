"""CLIP's two towers. A filter's weights are inputs."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ppe_export.graphs.pictures import calibration_pictures, probe_pictures
from ppe_export.graphs.spec import PROBE_SEED, GraphSpec, Networks
from ppe_export.int8 import quantise_tower
from ppe_models.networks.clip import ImageTower, TextTower
from ppe_models.networks.gate import Steering, gate_logits
from ppe_sdk.bundle.manifest import SIGLIP, ClipInfo
from ppe_sdk.clip import packing
from ppe_sdk.clip.filters import ADAPTER_WEIGHTS, GATE_WEIGHTS

PROBE_TEXTS = [
    ["grey hair", "grey eyes", "a"],
    ["a photo of a café in the rain, with 3 bicycles leaning on its window", "a photo of a cat"],
]


class _Image(nn.Module):
    """`passes` [B,1] or [B,2] says how much of the filter each pass through the later blocks takes: 1 or 0.

    It gives the first pass's vector, projected; where writing is; and the last pass's vector as it is.
    """

    def __init__(self, networks: Networks) -> None:
        super().__init__()
        self.network = ImageTower(networks.clip)

    def forward(
        self,
        pixels: Tensor,
        passes: Tensor,
        gate_in: Tensor,
        gate_out: Tensor,
        adapter_in: Tensor,
        adapter_out: Tensor,
        projection: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        tower, count = self.network, passes.shape[1]
        tokens = tower.tokens(pixels.float())
        chances = gate_logits(tower.patches_of(tokens), gate_in, gate_out).sigmoid()
        steering = Steering((chances[:, None] * passes[..., None, None]).flatten(0, 1), adapter_in, adapter_out)
        vectors = tower.late(tokens[:, None].expand(-1, count, -1, -1).flatten(0, 1), steering)
        vectors = vectors.reshape(-1, count, vectors.shape[1])
        writing = chances[..., 0].unflatten(1, (tower.grid, -1))
        return F.normalize(vectors[:, 0] @ projection.T, dim=-1), writing, vectors[:, -1]


class _Text(nn.Module):
    def __init__(self, networks: Networks) -> None:
        super().__init__()
        self.network = TextTower(networks.clip)

    def forward(self, tokens: Tensor, projection: Tensor) -> Tensor:
        return F.normalize(self.network(tokens) @ projection.T, dim=-1)


class _PackedText(_Text):
    def forward(self, tokens: Tensor, positions: Tensor, projection: Tensor) -> Tensor:  # type: ignore[override]
        return F.normalize(self.network.packed(tokens, positions, packing.SLOTS) @ projection.T, dim=-1)


def _text(networks: Networks) -> _Text:
    return _Text(networks) if networks.clip_info.family == SIGLIP else _PackedText(networks)


def _matrix(rows: int, columns: int) -> Tensor:
    values = np.random.default_rng([PROBE_SEED, rows]).standard_normal((rows, columns), np.float32)
    return torch.from_numpy(values) / columns**0.5


def _projection(networks: Networks) -> dict[str, Tensor]:
    width = networks.clip_info.dimensions
    return {"projection": _matrix(width, width)}


def _quantise(module: _Image) -> None:
    quantise_tower(module.network, calibration_pictures(module.network.size, module.network.grid**2))


def _image_probes(networks: Networks) -> dict[str, Tensor]:
    """With a gate that closes here and there."""
    tower = ImageTower(networks.clip)
    gate = {name: _matrix(*shape) for name, shape in tower.filter_shapes.items()}
    gate["gate_out"][1:, -1] = -3
    gate["adapter_out"] *= 0.1
    pixels = probe_pictures(tower.size)
    return {"pixels": pixels, "passes": torch.tensor([[1.0, 0.0]] * len(pixels))} | gate | _projection(networks)


def _text_probes(networks: Networks) -> dict[str, Tensor]:
    tokenizer = networks.clip_checkpoint.tokenizer
    encoded = [[tokenizer.encode(text) for text in texts] for texts in PROBE_TEXTS]
    if networks.clip_info.family == SIGLIP:
        inputs = {"tokens": [texts[0] for texts in encoded]}
    else:
        rows = [row for texts in encoded for row in packing.pack(texts)]
        inputs = {"tokens": [row.tokens for row in rows], "positions": [row.positions for row in rows]}
    return {name: torch.from_numpy(tokenizer.padded(values)) for name, values in inputs.items()} | _projection(networks)


def _text_lengths(clip: ClipInfo) -> dict[str, tuple[int, int, int]]:
    lengths = (2, packing.USUAL_TOKENS, max(packing.MOST_TOKENS, clip.context_length))
    return {} if clip.family == SIGLIP else dict.fromkeys(("tokens", "positions"), lengths)


IMAGE = GraphSpec(
    _Image,
    _image_probes,
    {"embeddings": "cosine", "writing": "chance", "last_pass": "cosine"},
    ("clip",),
    max_batch=128,
    cpu_batch=32,
    precisions=("fp32", "fp16", "int8"),
    quantise=_quantise,
    shared=(*GATE_WEIGHTS, *ADAPTER_WEIGHTS, "projection"),
    lengths=lambda clip: {"passes": (1, 1, 2)},
)
TEXT = GraphSpec(
    _text,
    _text_probes,
    {"embeddings": "cosine"},
    ("clip",),
    max_batch=256,
    cpu_batch=256,
    shared=("projection",),
    lengths=_text_lengths,
    rounds_weights=True,
)
