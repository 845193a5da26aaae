"""What one batch of faces tells about each style channel. Gradients are per standard deviation of a channel."""

import torch
from torch import Tensor
from torch.nn import functional as F

from ppe_training.frozen_models import FrozenModels

GRID = 10
# A batch probes one cell of the grid in this many, and the next batch the next.
CELL_STRIDE = 3
IDENTITY_PROBES = 10
BACKDROP_PROBES = 4
# Pixel probes are noise of this size, enlarged: a change of shape or colour counts, one of grain does not.
PROBE_SIZE = 64


def batch_gradients(models: FrozenModels, styles: Tensor, basis: Tensor, number: int) -> dict[str, Tensor]:
    """Sums over the batch, which is the `number`th, and the identity and backdrop probes' own gradients."""
    random = torch.Generator().manual_seed(number)
    offsets = torch.zeros_like(styles, requires_grad=True)
    pictures = models.preview(styles + offsets * models.channel_std)

    def gradient(output: Tensor, probe: Tensor) -> Tensor:
        return torch.autograd.grad(output, offsets, probe.expand_as(output), retain_graph=True)[0]

    def noise(*shape: int) -> Tensor:
        return torch.randn(len(styles), *shape, generator=random).to(styles.device)

    def within(mask: Tensor) -> Tensor:
        return gradient(pictures, mask * F.interpolate(noise(3, PROBE_SIZE, PROBE_SIZE), len(mask), mode="bilinear"))

    embeddings, identities = models.embed(pictures), models.identity(pictures)
    responses = torch.stack([gradient(embeddings, component) for component in basis])
    lines = torch.arange(models.preview.size, device=styles.device) * GRID // models.preview.size
    cells = GRID * lines[:, None] + lines
    footprints, visits = styles.new_zeros(GRID**2, styles.shape[1]), styles.new_zeros(GRID**2, 1)
    for cell in range(number % CELL_STRIDE, GRID**2, CELL_STRIDE):
        footprints[cell], visits[cell] = within(cells == cell).square().sum(0), len(styles)
    return {
        "response": responses.sum(1),
        "energy": responses.square().sum((0, 1)),
        "footprints": footprints,
        "visits": visits,
        "identity": torch.cat([gradient(identities, noise(identities.shape[1])) for _ in range(IDENTITY_PROBES)]),
        "backdrop": torch.cat([within(models.backdrop) for _ in range(BACKDROP_PROBES)]),
    }
