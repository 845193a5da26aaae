"""The first step of a fit: what the generator's faces look like, and so where to take gradients."""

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
    """`styles` [faces,S], `basis` [components,D], `images` (the image set, or the candidates) and `associations`."""
    styles = rig.generator.styles(rig.faces(max(candidates, faces), 1, TRUNCATION))
    some = styles[:SHAKEN_FACES]
    shaken = some + rig.spread * torch.randn(some.shape, generator=torch.Generator().manual_seed(0)).to(rig.device)
    embeddings, moved = _embed(rig, torch.cat([styles, shaken])).split([len(styles), len(some)])
    images = embeddings if image_set is None else torch.from_numpy(image_set).to(rig.device)

    # Single channels can do things that no two of the generator's faces differ in, so both kinds of change count.
    scatter = _scatter(images) + SHAKEN_WEIGHT * _scatter(moved - embeddings[: len(some)])
    basis = torch.linalg.eigh(scatter).eigenvectors.T.flip(0)[:components]
    chosen = _choose(embeddings @ torch.from_numpy(phrases).to(rig.device).T, faces)
    crowd = rig.generator.styles(rig.faces(2 * candidates, 2, truncation=1.0))
    found = {"styles": styles[chosen], "basis": basis, "images": images}
    return found | associations(crowd / rig.spread.clamp_min(1e-12), _embed(rig, crowd) @ basis.T)


def associations(styles: Tensor, looks: Tensor) -> dict[str, Tensor]:
    """Over a crowd of faces, the covariance of their embeddings with their styles, and with themselves."""
    styles, looks = styles - styles.mean(0), looks - looks.mean(0)
    count = torch.tensor(len(looks))
    return {"association": looks.T @ styles / count, "scatter": looks.T @ looks / count, "crowd": count}


def _embed(rig: Rig, styles: Tensor) -> Tensor:
    batches = tqdm(styles.split(BATCH), "surveying faces", disable=None, leave=False)
    return torch.cat([rig.embed(rig.preview(batch)) for batch in batches])


def _scatter(rows: Tensor) -> Tensor:
    covariance = rows.T.cov()
    return covariance / covariance.trace()


def _choose(cosines: Tensor, count: int) -> list[int]:
    """Half are the faces that show an attribute most: without glasses, a face has little gradient towards them."""
    contrast = cosines - cosines.mean(1, keepdim=True)
    peaks = ((contrast - contrast.mean(0)) / contrast.std(0)).max(0)
    striking = list(dict.fromkeys(peaks.indices[peaks.values.argsort(descending=True)].tolist()))[: count // 2]
    return sorted(list(dict.fromkeys([*striking, *range(count)]))[:count])
