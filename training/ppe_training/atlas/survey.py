"""The first step of a fit: which faces to take gradients on, and along which directions of the embedding."""

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from ppe_training.rig import Rig

TRUNCATION = 0.8
BATCH = 8
SHAKEN_FACES = 192
SHAKEN_WEIGHT = 0.5


def survey(
    rig: Rig, phrases: np.ndarray, image_set: np.ndarray | None, faces: int, components: int, candidates: int
) -> dict[str, Tensor]:
    """`styles` [faces,S], `basis` [components,D], and `images`: the image set, or else that of the candidates."""
    styles = rig.generator.styles(rig.faces(max(candidates, faces), 1, TRUNCATION))
    some = styles[:SHAKEN_FACES]
    shaken = some + rig.spread * torch.randn(some.shape, generator=torch.Generator().manual_seed(0)).to(rig.device)
    batches = tqdm(torch.cat([styles, shaken]).split(BATCH), "surveying faces", disable=None, leave=False)
    embeddings, moved = torch.cat([rig.embed(rig.preview(batch)) for batch in batches]).split([len(styles), len(some)])
    images = embeddings if image_set is None else torch.from_numpy(image_set).to(rig.device)

    # Single channels can do things that no two of the generator's faces differ in, so both kinds of change count.
    scatter = _scatter(images) + SHAKEN_WEIGHT * _scatter(moved - embeddings[: len(some)])
    basis = torch.linalg.eigh(scatter).eigenvectors.T.flip(0)[:components]
    chosen = _choose(embeddings @ torch.from_numpy(phrases).to(rig.device).T, faces)
    return {"styles": styles[chosen], "basis": basis, "images": images}


def _scatter(rows: Tensor) -> Tensor:
    covariance = rows.T.cov()
    return covariance / covariance.trace()


def _choose(cosines: Tensor, count: int) -> list[int]:
    """Half are the faces that show an attribute most: without glasses, a face has little gradient towards them."""
    contrast = cosines - cosines.mean(1, keepdim=True)
    peaks = ((contrast - contrast.mean(0)) / contrast.std(0)).max(0)
    striking = list(dict.fromkeys(peaks.indices[peaks.values.argsort(descending=True)].tolist()))[: count // 2]
    return sorted(list(dict.fromkeys([*striking, *range(count)]))[:count])
