"""Plots, as pictures."""

from collections.abc import Mapping

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from ppe_training.evaluation.filter_metrics import Scored

MATRIX_PHOTOS = 24


def picture_of(figure: Figure) -> np.ndarray:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].copy()


def dimension_plot(scores: Mapping[int, float], plain: float) -> np.ndarray:
    """The paper's Figure 5."""
    figure = Figure(figsize=(6, 3.2), layout="constrained")
    axes = figure.subplots()
    axes.plot(list(scores), list(scores.values()), marker="o", label="learn-to-spell")
    axes.axhline(plain, color="grey", linestyle="--", label="CLIP")
    axes.set(xlabel="dimensions", ylabel="nonsense words retrieved, %", xticks=list(scores))
    axes.legend()
    return picture_of(figure)


def similarity_plot(results: Mapping[str, Scored], written: np.ndarray) -> np.ndarray:
    """The paper's Figure 11. A row is a photo; the left diagonal is its object, and the right its written word."""
    first = next(iter(results.values()))
    rows: list[int] = []
    for row in np.random.default_rng(0).permutation(len(written)):
        if not {first.truth[row], written[row]} & {*first.truth[rows], *written[rows]}:
            rows.append(row)
    rows = rows[:MATRIX_PHOTOS]
    columns = np.concatenate([first.truth[rows], written[rows]])
    figure = Figure(figsize=(8, 3.4 * len(results) + 1), layout="constrained")
    for axes, (name, scored) in zip(
        figure.subplots(len(results), sharex=True, squeeze=False)[:, 0], results.items(), strict=True
    ):
        cosines = scored.cosines[rows][:, columns]
        axes.imshow(cosines - cosines.mean(1, keepdims=True), aspect="auto")
        axes.axvline(len(rows) - 0.5, color="white")
        axes.set_title(f"{name}: objects on the left, written words on the right", parse_math=False)
        axes.set_xticks(range(len(columns)), [first.names[i] for i in columns], rotation=90, size=7, parse_math=False)
        axes.set(yticks=[], ylabel="photos")
    return picture_of(figure)
