"""What the commands that run jobs print, and the status that they end with."""

import sys
from collections.abc import Iterable

import typer

from ppe_sdk import Step
from ppe_sdk.jobs import RunOptions, Summary


def print_steps(steps: Iterable[Step]) -> None:
    for step in steps:
        print(f"{step.text}: {step.kind}, at strength {step.strength:g}", flush=True)


def run_options(restart: bool, ray: str | None, workers: int | None) -> RunOptions:
    return RunOptions(restart, ray, workers, progress_bar=True, on_start=print_steps)


def report(summary: Summary) -> None:
    """Exits with status 1 if any item failed."""
    print(summary, file=sys.stderr)
    if summary.failed:
        raise typer.Exit(1)
