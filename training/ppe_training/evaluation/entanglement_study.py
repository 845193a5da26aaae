"""The paper's study of λ_E and N (its Figure 7), as a plot of the measures."""

import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ppe_training.edits.recipe import Recipe
from ppe_training.edits.trainer import EditTrainer
from ppe_training.evaluation.edit_metrics import Measures
from ppe_training.evaluation.plots import picture_of

WEIGHTS = (0, 10, 100, 1000)
COUNTS = (1, 3, 10, 20)
PLOTTED = ("effect", "indicator", "drift")


def plot_study(trainer: EditTrainer, text: str, recipe: Recipe, measure: Callable[[Path], Measures]) -> np.ndarray:
    """Trains a mapper for each setting, and returns the plot as a picture. The indicator always counts ten."""

    @cache
    def measured(setting: Recipe) -> Measures:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "mapper.safetensors")
            trainer.train(text, setting, path)
            return measure(path)

    series = {
        f"λ_E, with N = {recipe.protected}": {weight: recipe.changed(entanglement=weight) for weight in WEIGHTS},
        f"N, with λ_E = {recipe.coefficients.entanglement:g}": {n: recipe.changed(protected=n) for n in COUNTS},
    }
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    figure.suptitle(f'Mappers for "{text}", {recipe.steps} steps each', parse_math=False)
    for axes, (label, settings) in zip(figure.subplots(1, 2, sharey=True), series.items(), strict=True):
        for name in PLOTTED:
            values = [getattr(measured(setting), name) for setting in settings.values()]
            axes.plot(list(map(str, settings)), values, marker="o", label=name)
        axes.set_xlabel(label)
        axes.grid(alpha=0.3)
    axes.set_ylim(bottom=0)
    axes.legend()
    return picture_of(figure)
