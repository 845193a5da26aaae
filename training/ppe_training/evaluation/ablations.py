"""The paper's ablations of the projections: Tables 3 and 4, and Figure 5."""

from dataclasses import replace
from functools import cache

import numpy as np

from ppe_sdk.clip.filters import FORGET_TO_SPELL, LEARN_TO_SPELL
from ppe_training.evaluation.filter_metrics import tuple_tasks
from ppe_training.evaluation.metric_table import MetricRow
from ppe_training.filters.projection import RECIPES, TERMS, ProjectionRecipe, fit_projection
from ppe_training.filters.tuples import Tuples

ABLATED = {
    LEARN_TO_SPELL: [(3,), (3, 4), (3, 5), (3, 4, 5), (1, 3, 4, 5), (1, 2, 3, 4, 5), tuple(TERMS)],
    FORGET_TO_SPELL: [(6,), (1, 6), (1, 2, 6), (1, 2, 5, 6), (1, 2, 3, 5, 6), tuple(TERMS)],
}
PAPERS_CHOICE = {LEARN_TO_SPELL: (1, 3, 4, 5), FORGET_TO_SPELL: (1, 2, 5, 6)}
DIMENSIONS = (32, 64, 96, 128, 192, 256, 384, 512)


class Ablations:
    def __init__(self, training: Tuples, held_out: Tuples, steps: int | None = None) -> None:
        self._training, self._held_out, self._steps = training, held_out, steps
        self._matrix = cache(self._train)

    def losses(self, kind: str) -> dict[str, MetricRow]:
        table = {"CLIP": tuple_tasks(self._held_out, None)}
        for terms, weight in [*((terms, 0.5) for terms in ABLATED[kind]), (PAPERS_CHOICE[kind], 0.0)]:
            name = f"L{''.join(map(str, terms))}, γ = {weight:g}"
            table[name] = tuple_tasks(
                self._held_out, self._matrix(replace(RECIPES[kind], terms=terms, orthogonality=weight))
            )
        return table

    def dimensions(self) -> dict[int, float]:
        """Retrieval of nonsense words from their pictures, by learn-to-spell of each size."""
        sizes = [size for size in DIMENSIONS if size <= self._training.word.shape[1]]
        matrices = {size: self._matrix(replace(RECIPES[LEARN_TO_SPELL], dimensions=size)) for size in sizes}
        return {size: tuple_tasks(self._held_out, matrix)["xt→yt fake"] for size, matrix in matrices.items()}

    def readers(self) -> dict[str, np.ndarray]:
        """The projections of Table 5."""
        return {
            f"{LEARN_TO_SPELL}, {size}, γ = {weight:g}": self._matrix(
                replace(RECIPES[LEARN_TO_SPELL], dimensions=size, orthogonality=weight)
            )
            for size in (128, 64)
            for weight in (0.5, 0.0)
        }

    def _train(self, recipe: ProjectionRecipe) -> np.ndarray:
        width = self._training.word.shape[1]
        recipe = replace(recipe, steps=self._steps or recipe.steps, dimensions=min(recipe.dimensions, width))
        return fit_projection(self._training, recipe, recipe.kind).arrays["projection"]
