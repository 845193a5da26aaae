"""Laying texts out in rows for CLIP's text tower, so that it runs no padding, and a shared beginning only once.

A token sees only those before it in its own text. So where two texts begin alike, the tower gives those tokens the same
values in both. In a row, each text leaves out the beginning that it shares with the text before it, and each token
carries its position in its own text.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import ceil

# Attention costs more in a longer row, and less is shared in a shorter one.
USUAL_TOKENS, MOST_TOKENS = 96, 176
# The graph gives `SLOTS` vectors for each row.
USUAL_TEXTS, SLOTS = 12, 16


@dataclass
class Row:
    # Their places among all the texts.
    texts: list[int] = field(default_factory=list)
    tokens: list[int] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)


def pack(encoded: Sequence[list[int]]) -> list[Row]:
    """Rows of about equal length."""
    order = sorted(range(len(encoded)), key=encoded.__getitem__)
    shared = [0, *(_shared(encoded[last], encoded[this]) for last, this in pairwise(order))]
    total = sum(map(len, encoded)) - sum(shared)
    share = total / ceil(max(total / USUAL_TOKENS, len(encoded) / USUAL_TEXTS))
    rows: list[Row] = []
    done = due = 0.0
    for text, start in zip(order, shared, strict=True):
        tokens = encoded[text]
        if done >= due or len(rows[-1].texts) == SLOTS or len(rows[-1].tokens) + len(tokens) - start > MOST_TOKENS:
            rows.append(Row())
            due = min(due, done + share / 2) + share
        done += len(tokens) - start
        row = rows[-1]
        start = start if row.texts else 0
        row.texts.append(text)
        row.tokens += tokens[start:]
        row.positions += range(start, len(tokens))
    return rows


def _shared(before: list[int], text: list[int]) -> int:
    """Each text keeps its own end mark, where its vector is read."""
    differences = (place for place, pair in enumerate(zip(before, text, strict=False)) if pair[0] != pair[1])
    return next(differences, len(text) - 1)
