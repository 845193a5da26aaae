"""Searching an index by a text or by a picture."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path

import numpy as np

from ppe_sdk.clip.filters import NO_FILTER, ROBUST
from ppe_sdk.clip.text_encoder import dot_products
from ppe_sdk.embedding.index import IndexInfo, VectorColumn, read_vectors
from ppe_sdk.embedding.interface import EmbedderLike
from ppe_sdk.errors import InputError
from ppe_sdk.files import PathLike, local_path
from ppe_sdk.images.photo import Picture


@dataclass(frozen=True)
class Match:
    id: str
    score: float
    """The cosine to the query."""


def search(
    embedder: EmbedderLike,
    index: PathLike,
    text: str | None = None,
    *,
    like: Picture | None = None,
    top: int = 10,
    filter: str | None = None,
) -> list[Match]:
    """The items of a .parquet file from `ppe embed` that are nearest to a text, or to the picture `like`, best first.

    `filter` chooses among the index's vectors: by default the robust ones, or else the first. An index that another
    model made is refused.
    """
    if (text is None) == (like is None):
        raise InputError("a search needs either a text or a picture")
    if not isinstance(top, Integral) or top < 1:
        raise InputError(f"top must be a whole number from 1, not {top!r}")
    info = IndexInfo.read(path := local_path(index))
    column = _column(path, info, filter)
    choice = _same_filter(embedder, path, info, column, is_text=like is None)
    query = (
        embedder.embed_texts([text or ""], filter=choice)
        if like is None
        else embedder.embed_images([like], filter=choice)
    )

    def candidates() -> Iterator[Match]:
        for ids, rows in read_vectors(path, column):
            scores = dot_products(query, rows)[0]
            yield from (Match(ids[row], float(scores[row])) for row in np.argsort(-scores, kind="stable")[:top])

    return heapq.nlargest(top, candidates(), key=lambda match: match.score)


def _column(path: Path, info: IndexInfo, filter: str | None) -> VectorColumn:
    by_filter = {column.filter: column for column in info.columns}
    if filter is not None and filter not in by_filter:
        raise InputError(f"{path} holds no vectors of the filter {filter}, only of {', '.join(by_filter)}")
    return by_filter.get(filter or ROBUST, info.columns[0])


def _same_filter(embedder: EmbedderLike, path: Path, info: IndexInfo, column: VectorColumn, is_text: bool) -> str:
    """A gate does nothing to texts, so they need only its model."""
    components = embedder.components
    for name in [column.filter] + [NO_FILTER] * is_text:
        if components.get(f"space {name}") == column.space:
            return name
    if (model := components.get("model")) != info.model:
        raise InputError(f"{path} was made by {info.model}, not by {model}: search it with a bundle of that model")
    raise InputError(
        f"{path} was made with other weights of {model}, or with a filter {column.filter} that this bundle lacks: "
        "add the filter with `ppe build --filter FILE`, or embed the items again"
    )
