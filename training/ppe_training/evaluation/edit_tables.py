"""Measured edits as text."""

from collections.abc import Sequence
from dataclasses import astuple, fields

import numpy as np

from ppe_training.evaluation.edit_metrics import Measures, Result


def summary(results: Sequence[Result]) -> str:
    """The five measures of each edit, and their means."""
    rows = [astuple(result.measures) for result in results]
    lines = [[result.edit.label, *map(_figure, row)] for result, row in zip(results, rows, strict=True)]
    if len(rows) > 1:
        means = (None if None in column else np.mean(column) for column in zip(*rows, strict=True))
        lines.append(["mean", *map(_figure, means)])
    return _aligned([["edit", *(field.name for field in fields(Measures))], *lines])


def by_tone(results: Sequence[Result]) -> str:
    lines = [
        [f"{result.edit.label}, {tone}", *map(_figure, astuple(measures))]
        for result in results
        for tone, measures in result.by_tone.items()
    ]
    return _aligned([["by skin tone", *(field.name for field in fields(Measures))], *lines])


def entanglements(results: Sequence[Result]) -> str:
    """The paper's Table 1: a block for each command, with a column for each way of making it."""
    blocks = []
    for command in dict.fromkeys(result.edit.command for result in results):
        columns = [result for result in results if result.edit.command == command]
        lines = [
            [command, *(result.edit.method for result in columns)],
            ["  indicator", *(_figure(result.measures.indicator) for result in columns)],
            ["  effect", *(_figure(result.measures.effect) for result in columns)],
        ]
        lines += [[f"    {name}", *(_figure(one.protected[name]) for one in columns)] for name in columns[0].protected]
        blocks.append(_aligned(lines))
    return "\n\n".join(blocks)


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _aligned(lines: Sequence[Sequence[str]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join("  ".join([line[0].ljust(first), *map(str.rjust, line[1:], widths)]) for line in lines)
