"""A request, once it has been read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Clause:
    attribute: str
    # A multiple of the edit's strength. Negative for less of it.
    amount: float = 1.0


@dataclass(frozen=True)
class Request:
    clauses: tuple[Clause, ...]
    # The attributes and parts that are to stay as they are.
    kept: tuple[str, ...] = ()
    # The words that say whom it means, such as "the man on the left" or "her".
    person: str = ""
