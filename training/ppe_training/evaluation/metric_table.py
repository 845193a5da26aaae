"""A table of percentages, as the filters' evaluations return it."""

from collections.abc import Mapping
from dataclasses import dataclass

# By column.
MetricRow = dict[str, float]


@dataclass(frozen=True)
class MetricTable:
    title: str
    rows: Mapping[str, MetricRow]

    def __str__(self) -> str:
        """As Markdown."""
        columns = list(next(iter(self.rows.values())))
        lines = [[self.title, *columns], ["---"] * (1 + len(columns))]
        lines += [[name, *(f"{figures[column]:.1f}" for column in columns)] for name, figures in self.rows.items()]
        return "\n".join(f"| {' | '.join(line)} |" for line in lines) + "\n"
