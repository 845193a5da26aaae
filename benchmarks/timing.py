"""Timing contenders side by side, and printing tables."""

import statistics
import time
from collections.abc import Callable, Iterable, Sequence

ROUNDS = 5


def race(*contenders: Callable[[], object], rounds: int = ROUNDS) -> list[float]:
    """Median seconds of each, after a warm-up. They take turns, so that the machine's moods touch all alike."""
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(rounds + 1):
        for contender, record in zip(contenders, times, strict=True):
            time.sleep(0.05)  # The last contender's threads stop spinning.
            started = time.perf_counter()
            contender()
            record.append(time.perf_counter() - started)
    return [statistics.median(record[1:]) for record in times]


def ms(seconds: float) -> str:
    return f"{1000 * seconds:,.{0 if seconds > 0.02 else 1 if seconds > 0.002 else 2}f} ms"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
