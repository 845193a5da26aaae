"""The paper's orthogonal projections (its equations 1 and 2)."""

from dataclasses import asdict, dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from ppe_sdk.clip.filters import FORGET_TO_SPELL, LEARN_TO_SPELL, Filter
from ppe_sdk.errors import InputError
from ppe_training.filters.tuples import Tuples
from ppe_training.optimisation import Schedule, batch_indices, optimise
from ppe_training.resuming import ResumeState

# What each loss pairs.
TERMS = {
    1: ("photo", "label"),
    2: ("written_on", "label"),
    3: ("word_image", "word"),
    4: ("written_on", "word_image"),
    5: ("written_on", "word"),
    6: ("written_on", "photo"),
}
READING = {3, 4, 5}
BATCH = 128


@dataclass(frozen=True)
class ProjectionRecipe:
    kind: str
    dimensions: int
    terms: tuple[int, ...]
    # The paper's γ.
    orthogonality: float = 0.5
    steps: int = 800
    rate: float = 1e-3
    # Cosines are multiplied by this in the terms that are lowered. The authors' 1 costs forget-to-spell 7 points on
    # clean photos, and 20 costs it 1.5.
    scale: float = 1.0
    seed: int = 0


# The paper chose terms 1, 2, 5 and 6 to forget. On held-out tuples, all six forget more at no cost.
RECIPES = {
    FORGET_TO_SPELL: ProjectionRecipe(FORGET_TO_SPELL, 256, tuple(TERMS), scale=20.0),
    LEARN_TO_SPELL: ProjectionRecipe(LEARN_TO_SPELL, 64, (1, 3, 4, 5)),
}


def check_recipe(recipe: ProjectionRecipe, width: int) -> None:
    if not recipe.terms or not set(recipe.terms) <= set(TERMS):
        raise InputError("the loss terms are numbered 1 to 6")
    if recipe.dimensions > width:
        raise InputError(f"a projection of this CLIP has at most {width} dimensions, not {recipe.dimensions}")


def projection_loss(matrix: Tensor, batch: dict[str, Tensor], recipe: ProjectionRecipe) -> Tensor:
    projected = {name: F.normalize(rows @ matrix.T, dim=1) for name, rows in batch.items()}
    loss = recipe.orthogonality * torch.linalg.norm(torch.eye(len(matrix)) - matrix @ matrix.T)
    for term in recipe.terms:
        lowered = (term in READING) == (recipe.kind == LEARN_TO_SPELL)
        logits = projected[TERMS[term][0]] @ projected[TERMS[term][1]].T * (recipe.scale if lowered else 1)
        pairs = torch.arange(len(logits))
        loss = loss + (F.cross_entropy(logits, pairs) + F.cross_entropy(logits.T, pairs)) / (2 if lowered else -2)
    return loss


def fit_projection(tuples: Tuples, recipe: ProjectionRecipe, name: str) -> Filter:
    used = {part for term in recipe.terms for part in TERMS[term]}
    data = {part: torch.from_numpy(getattr(tuples, part)) for part in sorted(used)}
    count, width = tuples.photo.shape
    check_recipe(recipe, width)
    start = torch.empty(recipe.dimensions, width)
    matrix = torch.nn.init.orthogonal_(start, generator=torch.Generator().manual_seed(recipe.seed)).requires_grad_()

    def loss_at(step: int) -> Tensor:
        rows = batch_indices(step, min(BATCH, count), count, recipe.seed)
        return projection_loss(matrix, {part: values[rows] for part, values in data.items()}, recipe)

    run = ResumeState("projection", tuples.written_on, recipe)
    optimise(name, [{"params": [matrix]}], loss_at, Schedule(recipe.steps, recipe.rate), run)
    run.discard()
    return Filter(name, {"projection": matrix.detach().numpy()}, asdict(recipe) | {"tuples": count})
