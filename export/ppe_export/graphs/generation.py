"""The generator's graphs."""

import torch
from torch import Tensor, nn

from ppe_export.graphs.spec import PROBE_SEED, GraphSpec, Networks
from ppe_models.networks.generator import to_bytes
from ppe_sdk.editing.latents import sample_z


class _Sample(nn.Module):
    def __init__(self, networks: Networks) -> None:
        super().__init__()
        self.network = networks.generator

    def forward(self, noise: Tensor) -> Tensor:
        return self.network.latents(noise)[:, 0]


class _Edit(nn.Module):
    def __init__(self, networks: Networks) -> None:
        super().__init__()
        self.network = networks.generator
        self.mappers = nn.ModuleList(mapper.network() for mapper in networks.mappers)

    def forward(self, latents: Tensor, offsets: Tensor, mappers: Tensor | None = None) -> Tensor:
        """`mappers` [B,M] holds each row's strength for each mapper."""
        if mappers is not None:
            changes = [mappers[:, i, None, None] * mapper(latents) for i, mapper in enumerate(self.mappers)]
            latents = sum(changes, latents)
        return to_bytes(self.network.pixels(self.network.styles(latents) + offsets))


def _sample_probes(networks: Networks) -> dict[str, Tensor]:
    return {"noise": torch.from_numpy(sample_z(2, networks.generator.mapping.noise_width, PROBE_SEED))}


def _edit_probes(networks: Networks) -> dict[str, Tensor]:
    """A plain face, and a harder one: rows from different untruncated faces, with offsets and every mapper."""
    generator = networks.generator
    rows = generator.latent_shape[0]
    wild = generator.sample(64, PROBE_SEED, truncation=1.0)
    latents = torch.stack([generator.sample(1, PROBE_SEED)[0], wild[1 + torch.arange(rows) // 6, 0]])
    offsets = generator.styles(wild).std(0) * torch.from_numpy(sample_z(2, generator.style_width, PROBE_SEED))
    edited = torch.tensor([[0.0], [1.0]])
    probes = {"latents": latents, "offsets": 0.2 * edited * offsets}
    if count := len(networks.mappers):
        probes["mappers"] = edited * torch.linspace(1, 2, count) / (1.5 * count)
    return probes


SAMPLE = GraphSpec(_Sample, _sample_probes, {"w": "error"}, ("generator",), 256, 256, precisions=("fp32",))
EDIT = GraphSpec(_Edit, _edit_probes, {"pixels": "psnr"}, ("generator", "mappers"), max_batch=8, cpu_batch=1)
