"""The latents that an inversion may take: near W, and along the directions that change a picture most."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from ppe_models.networks.generator import Generator
from ppe_models.networks.mapper import LEVELS
from ppe_sdk.editing.photos.inversion import LatentSpace
from ppe_training.attribute_vocabulary import PRIVATE_SEED

# The correlation between the coarse, medium and fine rows of one latent. In W itself it is 1.
TOGETHER = 0.8
TRUNCATIONS = (0.6, 1.05)
SURVEYED = 20_000
PROBES_A_FACE = 16
PROBED_SIZE = 128


def groups_of_rows(rows: int) -> np.ndarray:
    return np.searchsorted([start for start, _ in LEVELS.values()], np.arange(rows), "right") - 1


def draw_latents(generator: Generator, count: int, seed: int) -> Tensor:
    """More varied than `Editor.sample`'s, as real people are: [count, rows, width]."""
    own = generator.sample((1 + len(LEVELS)) * count, PRIVATE_SEED + 2**40 + seed, 1.0)[:, 0] - generator.average
    own = own.unflatten(0, (count, -1))
    mixed = TOGETHER**0.5 * own[:, :1] + (1 - TOGETHER) ** 0.5 * own[:, 1:]
    truncations = torch.from_numpy(np.random.default_rng(seed).uniform(*TRUNCATIONS, (count, 1, 1))).to(mixed)
    return generator.average + truncations * mixed[:, groups_of_rows(generator.latent_shape[0])]


def fit_space(generator: Generator, dimensions: int, faces: int) -> tuple[LatentSpace, Tensor]:
    """Also the matrix [K, rows, width] that gives the coordinates of a latent less the average.

    Coordinates have unit variance, and on average the picture's squared change is diagonal in them.
    """
    groups = groups_of_rows(generator.latent_shape[0])
    members = F.one_hot(torch.from_numpy(groups)).T.to(generator.average)
    means = members / members.sum(1, keepdim=True)
    drawn = (means @ (draw_latents(generator, SURVEYED, 0) - generator.average)).flatten(1).double()
    variances, axes = torch.linalg.eigh(drawn.T @ drawn / len(drawn))
    spreads = variances.clamp_min(1e-6 * variances.max()).sqrt()
    probed = tqdm(draw_latents(generator, faces, 1).split(1), "probing the generator", leave=False, disable=None)
    gradients = (members @ torch.cat([_gradients(generator, *face) for face in enumerate(probed)])).flatten(1).double()
    _, gains, turns = torch.linalg.svd(gradients @ axes * spreads / len(gradients) ** 0.5, full_matrices=False)
    turns, gains = turns[:dimensions], gains[:dimensions]
    basis, reading = ((turns * spreads**power @ axes.T).float().unflatten(1, (len(members), -1)) for power in (1, -1))
    average, axes_kept, squares = (part.detach().float().cpu().numpy() for part in (generator.average, basis, gains**2))
    return LatentSpace(average, axes_kept, squares, groups), means.T @ reading


def _gradients(generator: Generator, seed: int, latent: Tensor) -> Tensor:
    """Gradients [PROBES_A_FACE, rows, width] of random sums of the picture's pixels."""
    latent = latent.clone().requires_grad_()
    picture = F.adaptive_avg_pool2d(generator.pixels(generator.styles(latent)), min(PROBED_SIZE, generator.resolution))
    probes = torch.randn(PROBES_A_FACE, *picture.shape, generator=torch.Generator().manual_seed(seed)).to(picture)
    gradients = [torch.autograd.grad(picture, latent, probe, retain_graph=True)[0] for probe in probes]
    return torch.cat(gradients) / picture.numel() ** 0.5
