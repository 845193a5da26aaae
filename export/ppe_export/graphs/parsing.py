"""The parser."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ppe_export.graphs.spec import PROBE_SEED, GraphSpec, Networks
from ppe_models.networks.generator import to_bytes
from ppe_sdk.editing.parsing.views import VIEW_SIZE


class _Parse(nn.Module):
    def __init__(self, networks: Networks) -> None:
        super().__init__()
        assert networks.parser is not None
        self.network = networks.parser.network

    def forward(self, pixels: Tensor, view: Tensor) -> Tensor:
        return self.network(pixels, view)


def clouds(size: int) -> Tensor:
    """[2,3,S,S], about 0."""
    random = torch.Generator().manual_seed(PROBE_SEED)
    octaves = (F.interpolate(torch.randn(2, 3, n, n, generator=random), size, mode="bicubic") for n in (3, 12, 48))
    return torch.stack(list(octaves)).mean(0)


def _probes(networks: Networks) -> dict[str, Tensor]:
    """Clouds, and not faces, so that the graph serves any generator. Its logits show a fault on any picture."""
    return {"pixels": to_bytes(clouds(VIEW_SIZE)).contiguous(), "view": torch.tensor([[0, 0.1, 1.5], [0.1, 0.2, 0.8]])}


PARSE = GraphSpec(_Parse, _probes, {"logits": "rms"}, ("parser",), max_batch=4, cpu_batch=1, rounds_weights=True)
