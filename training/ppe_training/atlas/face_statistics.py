"""The first step of a fit: what the generator's faces are like, and so where to take gradients."""

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from ppe_training.frozen_models import FrozenModels

TRUNCATION = 0.8
BATCH = 8
PERTURBED_FACES = 192
PERTURBED_WEIGHT = 0.5


def face_statistics(
    models: FrozenModels,
    phrases: np.ndarray,
    image_set: np.ndarray | None,
    faces: int,
    components: int,
    candidates: int,
) -> dict[str, Tensor]:
    """`styles` [faces,S], `basis` [components,D], `images` (the image set, or the candidates) and `covariances`."""
    styles = models.generator.styles(models.faces(max(candidates, faces), 1, TRUNCATION))
    some = styles[:PERTURBED_FACES]
    perturbed = some + models.channel_std * torch.randn(some.shape, generator=torch.Generator().manual_seed(0)).to(
        models.device
    )
    embeddings, moved = _embed(models, torch.cat([styles, perturbed])).split([len(styles), len(some)])
    images = embeddings if image_set is None else torch.from_numpy(image_set).to(models.device)

    # Single channels can do things that no two of the generator's faces differ in, so both kinds of change count.
    scatter = _scatter(images) + PERTURBED_WEIGHT * _scatter(moved - embeddings[: len(some)])
    basis = torch.linalg.eigh(scatter).eigenvectors.T.flip(0)[:components]
    chosen = _choose(embeddings @ torch.from_numpy(phrases).to(models.device).T, faces)
    wide_sample = models.generator.styles(models.faces(2 * candidates, 2, truncation=1.0))
    found = {"styles": styles[chosen], "basis": basis, "images": images}
    return found | covariances(wide_sample / models.channel_std.clamp_min(1e-12), _embed(models, wide_sample) @ basis.T)


def covariances(styles: Tensor, embeddings: Tensor) -> dict[str, Tensor]:
    """Over many faces, the covariance of their embeddings with their styles, and with themselves."""
    styles, embeddings = styles - styles.mean(0), embeddings - embeddings.mean(0)
    count = torch.tensor(len(embeddings))
    return {"association": embeddings.T @ styles / count, "scatter": embeddings.T @ embeddings / count, "crowd": count}


def _embed(models: FrozenModels, styles: Tensor) -> Tensor:
    batches = tqdm(styles.split(BATCH), "surveying faces", disable=None, leave=False)
    return torch.cat([models.embed(models.preview(batch)) for batch in batches])


def _scatter(rows: Tensor) -> Tensor:
    covariance = rows.T.cov()
    return covariance / covariance.trace()


def _choose(cosines: Tensor, count: int) -> list[int]:
    """Half are the faces that show an attribute most: without glasses, a face has little gradient towards them."""
    contrast = cosines - cosines.mean(1, keepdim=True)
    peaks = ((contrast - contrast.mean(0)) / contrast.std(0)).max(0)
    striking = list(dict.fromkeys(peaks.indices[peaks.values.argsort(descending=True)].tolist()))[: count // 2]
    return sorted(list(dict.fromkeys([*striking, *range(count)]))[:count])
