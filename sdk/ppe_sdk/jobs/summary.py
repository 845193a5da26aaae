"""What became of every file or text that a job was given."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

# Of each kind of thing that a summary counts, it names this many.
NAMED = 10


@dataclass
class Summary:
    out: Path | None
    done: int = 0
    # Finished in an earlier run.
    skipped: int = 0
    failed: int = 0
    # The files that were not taken as inputs, counted by the reason.
    passed_over: Counter[str] = field(default_factory=Counter)
    # The outputs that got a number, since their names were taken.
    renamed: int = 0
    # The outputs that were made with other settings, from inputs that this run was not given.
    left_over: list[Path] = field(default_factory=list)
    # The first few, each with its reason. `failures_file` lists all of the failures.
    first_passed_over: list[tuple[str, str]] = field(default_factory=list)
    first_failures: list[tuple[str, str]] = field(default_factory=list)
    failures_file: Path | None = None
    seconds: float = 0.0

    def pass_over(self, name: str, reason: str) -> None:
        self.passed_over[reason] += 1
        if len(self.first_passed_over) < NAMED:
            self.first_passed_over.append((name, reason))

    def __str__(self) -> str:
        lines = [f"passed over: {name}: {reason}" for name, reason in self.first_passed_over]
        lines += [f"left from other settings: {path}" for path in self.left_over[:NAMED]]
        lines += [f"failed: {name}: {error}" for name, error in self.first_failures]
        if self.failures_file:
            lines.append(f"the failures are listed in {self.failures_file}")
        rate = self.done / self.seconds if self.seconds else 0
        totals = f"{self.done:,} done in {self.seconds:.1f} s ({rate:.1f} a second), "
        totals += f"{self.skipped:,} already done, {self.failed:,} failed"
        if self.passed_over:
            reasons = ", ".join(f"{reason}: {count:,}" for reason, count in self.passed_over.most_common())
            totals += f", {self.passed_over.total():,} passed over ({reasons})"
        if self.renamed:
            totals += f"; {self.renamed:,} outputs got a number, since their names were taken"
        if self.left_over:
            totals += f"; {len(self.left_over):,} left from other settings"
        return "\n".join([*lines, f"{totals}: {self.out}" if self.out else totals])
