"""Texts to unit vectors, running only as many tokens as they have."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ppe_sdk.batching import batched
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.clip.filters import NO_FILTER, LoadedFilter, load_filter
from ppe_sdk.clip.packing import Row, pack
from ppe_sdk.clip.tokenizer import Tokenizer
from ppe_sdk.item_errors import tag_item_errors
from ppe_sdk.runtimes.engine import Engine

# Texts are sorted within a window of this many.
WINDOW = 4096
# A run ends where padding would add more than this many tokens, about the cost of one more run.
MAX_PADDING = 128
MAX_TOKENS = 4096


class TextEncoder:
    def __init__(self, bundle: Bundle, engine: Engine) -> None:
        self.tokenizer = Tokenizer.of(bundle)
        self._engine, self._plain = engine, load_filter(bundle, NO_FILTER)
        # SigLIP's tokens all see each other, and the graphs of bundles before version 3 take one text a row.
        self._packs = "positions" in bundle.manifest.graphs["text"].inputs

    def embed(self, texts: Iterable[str], filter: LoadedFilter | None = None, truncate: bool = False) -> np.ndarray:
        filter = filter or self._plain
        windows = [np.empty((0, filter.dimensions), np.float32)]
        for window in batched(texts, WINDOW):
            encoded = []
            for number, text in enumerate(window, WINDOW * (len(windows) - 1)):
                with tag_item_errors(number):
                    encoded.append(self.tokenizer.encode(text, truncate))
            vectors = np.empty((len(window), filter.dimensions), np.float32)
            unpacked = (Row([place], tokens) for place, tokens in enumerate(encoded))
            for rows in self._similar_lengths(pack(encoded) if self._packs else unpacked):
                vectors[[text for row in rows for text in row.texts]] = self._run(rows, filter)
            windows.append(vectors)
        return np.concatenate(windows)

    def _run(self, rows: Sequence[Row], filter: LoadedFilter) -> np.ndarray:
        inputs = {"tokens": self.tokenizer.padded([row.tokens for row in rows]), "projection": filter.projection}
        if self._packs:
            inputs["positions"] = self.tokenizer.padded([row.positions for row in rows])
        found = self._engine.run(**inputs)["embeddings"]
        slots = found.reshape(len(rows), -1, found.shape[-1])[..., : filter.dimensions]
        return l2_normalise(np.concatenate([ones[: len(row.texts)] for ones, row in zip(slots, rows, strict=True)]))

    def _similar_lengths(self, rows: Iterable[Row]) -> Iterator[list[Row]]:
        """Groups of rows, each with its longest first."""

        def length(row: Row) -> int:
            return self.tokenizer.padded_length(len(row.tokens))

        group: list[Row] = []
        padding = 0
        for row in sorted(rows, key=length, reverse=True):
            if group:
                longest = length(group[0])
                padding += longest - length(row)
                if padding > MAX_PADDING or len(group) == self._engine.max_batch or len(group) * longest >= MAX_TOKENS:
                    yield group
                    group, padding = [], 0
            group.append(row)
        yield group


def l2_normalise(vectors: np.ndarray) -> np.ndarray:
    """A reduced-precision engine gives lengths that are 1 to three digits only."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def dot_products(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """`rows @ others.T`. BLAS would leave threads spinning beside the engine."""
    return np.einsum("nd,ld->nl", rows, others)
