"""Building a bundle, and training edits, with everything that each command does."""

from collections.abc import Iterator, Sequence

from benchmarks.bench import PPE, Bench, measured
from benchmarks.timing import table


def run(bench: Bench) -> None:
    table(["Command", "Time", "Peak memory"], _rows(bench))


def _rows(bench: Bench) -> Iterator[Sequence[object]]:
    build = [PPE, "build", "--out", str(bench.scratch / "built")]
    for work, command in (
        ("`ppe build`", lambda: measured(build)),
        ("`ppe build` again", lambda: measured(build)),
        ("`ppe train edit`", lambda: bench.command("train", "edit", "purple hair", "--no-install", out="trained")),
        ("`ppe train mapper`", lambda: bench.command("train", "mapper", "purple hair", out="trained")),
    ):
        done = command()
        yield work, f"{done.seconds:.0f} s", f"{done.gigabytes:.1f} GB"
