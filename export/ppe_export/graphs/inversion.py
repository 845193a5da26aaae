"""Inversion: the encoder, and the gradient by which the SDK refines the small encoder's answer."""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ppe_export.graphs.spec import PROBE_SEED, GraphSpec, Networks
from ppe_models.networks.generator import to_bytes
from ppe_models.networks.low_res_preview import Preview

FEATURE_SIZE = 64
PREVIEW_FACES = 12
# A difference counts less past this, on the scale of -1 to 1: it is probably a hand or a hat.
OUTLIER = 0.25
# This share of each difference's local mean is left out, so that edges count more than colour.
SMOOTH_PART, SMOOTH_SPAN = 0.5, 9


class _Invert(nn.Module):
    def __init__(self, networks: Networks) -> None:
        super().__init__()
        assert networks.encoder is not None
        self.network = networks.encoder.network

    def forward(self, pixels: Tensor) -> Tensor:
        return self.network(pixels.float().permute(0, 3, 1, 2) / 127.5 - 1)


class _Compare(nn.Module):
    """A latent's preview [B,3,S,S], and the gradient of its summed, weighted squared distance from a target, halved."""

    has_gradient = True

    def __init__(self, networks: Networks) -> None:
        super().__init__()
        generator = copy.deepcopy(networks.generator)
        self.network = Preview(
            generator, generator.styles(generator.sample(PREVIEW_FACES, PROBE_SEED, 1.0)), FEATURE_SIZE
        )

    def forward(self, latents: Tensor, target: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        picture, pull_back = torch.func.vjp(lambda w: self.network(self.network.generator.styles(w)), latents)[:2]
        difference = picture - target
        difference = difference * torch.rsqrt(1 + (difference / OUTLIER).square())
        difference = difference - SMOOTH_PART * F.avg_pool2d(difference, SMOOTH_SPAN, 1, SMOOTH_SPAN // 2)
        return picture, pull_back(difference * weights)[0]


def _faces(networks: Networks, size: int) -> Tensor:
    generator = networks.generator
    return F.adaptive_avg_pool2d(generator.pixels(generator.styles(generator.sample(2, PROBE_SEED))), size)


def _invert_probes(networks: Networks) -> dict[str, Tensor]:
    assert networks.encoder is not None
    return {"pixels": to_bytes(_faces(networks, networks.encoder.network.size)).contiguous()}


def _compare_probes(networks: Networks) -> dict[str, Tensor]:
    target = _faces(networks, min(2 * FEATURE_SIZE, networks.generator.resolution)).contiguous()
    latents = networks.generator.sample(2, PROBE_SEED + 1).contiguous()
    return {"latents": latents, "target": target, "weights": torch.ones_like(target[:, :1]).contiguous()}


INVERT = GraphSpec(
    _Invert, _invert_probes, {"code": "rms"}, ("generator", "encoder"), max_batch=4, cpu_batch=1, rounds_weights=True
)
COMPARE = GraphSpec(
    _Compare,
    _compare_probes,
    {"picture": "rms", "slope": "slope"},
    ("generator", "space"),
    max_batch=4,
    cpu_batch=1,
    rounds_weights=True,
)
