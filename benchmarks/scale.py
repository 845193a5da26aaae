"""Batch jobs from 1,000 to 10,000 files, here and on Ray."""

from collections.abc import Iterator, Sequence

from benchmarks.bench import Bench
from benchmarks.interfaces import items_a_second
from benchmarks.ray_cluster import local_ray
from benchmarks.timing import table

COUNTS = (1000, 10_000)
WARM_UP, FEW, MANY = 64, 500, 3000


def run(bench: Bench) -> None:
    table(["`ppe embed`", "Time", "Files a second, once started", "Peak memory"], _rows(bench))


def _rows(bench: Bench) -> Iterator[Sequence[object]]:
    for count in COUNTS:
        done = bench.command("embed", bench.files("small", count)[0].parent, out="e.npy")
        rate = items_a_second(done)
        yield f"{count:,} files", f"{done.seconds:.1f} s", f"{rate:.0f}", f"{done.gigabytes:.2f} GB"
    with local_ray() as address:
        options = ("--ray", address, "--workers", 2)
        # The first run compiles the workers' engines. The difference between the others leaves their start out.
        _, few, many = (
            bench.command("embed", bench.files("small", count)[0].parent, *options, out="e.npy")
            for count in (WARM_UP, FEW, MANY)
        )
    started = (MANY - FEW) / (many.seconds - few.seconds)
    yield (
        f"{MANY:,} files on Ray, two workers",
        f"{many.seconds:.1f} s",
        f"{started:.0f} ({started / rate:.0%} of local)",
        "",
    )
