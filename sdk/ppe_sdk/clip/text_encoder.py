"""Texts to unit vectors, running only as many tokens as they have."""

from collections.abc import Iterable, Iterator

import numpy as np

from ppe_sdk.batching import batched
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.clip.filters import NO_FILTER, LoadedFilter, load_filter
from ppe_sdk.clip.tokenizer import Tokenizer
from ppe_sdk.item_errors import tag_item_errors
from ppe_sdk.runtimes.engine import Engine

# Texts are sorted by length within a window of this many.
WINDOW = 4096
# A run ends where padding would add more than this many tokens, about the cost of one more run.
MAX_PADDING = 128
MAX_TOKENS = 4096


class TextEncoder:
    def __init__(self, bundle: Bundle, engine: Engine) -> None:
        self.tokenizer = Tokenizer.of(bundle)
        self._engine, self._plain = engine, load_filter(bundle, NO_FILTER)

    def embed(self, texts: Iterable[str], filter: LoadedFilter | None = None, truncate: bool = False) -> np.ndarray:
        filter = filter or self._plain
        windows = [np.empty((0, filter.dimensions), np.float32)]
        for window in batched(texts, WINDOW):
            encoded = []
            for number, text in enumerate(window, WINDOW * (len(windows) - 1)):
                with tag_item_errors(number):
                    encoded.append(self.tokenizer.encode(text, truncate))
            vectors = np.empty((len(window), filter.dimensions), np.float32)
            for rows in self._similar_lengths([self.tokenizer.padded_length(len(tokens)) for tokens in encoded]):
                padded = self.tokenizer.padded([encoded[row] for row in rows])
                found = self._engine.run(tokens=padded, projection=filter.projection)["embeddings"]
                vectors[rows] = l2_normalise(found[:, : filter.dimensions])
            windows.append(vectors)
        return np.concatenate(windows)

    def _similar_lengths(self, lengths: list[int]) -> Iterator[list[int]]:
        """Groups of row numbers, each with its longest first."""
        rows: list[int] = []
        padding = 0
        for row in sorted(range(len(lengths)), key=lambda row: -lengths[row]):
            if rows:
                longest = lengths[rows[0]]
                padding += longest - lengths[row]
                if padding > MAX_PADDING or len(rows) == self._engine.max_batch or len(rows) * longest >= MAX_TOKENS:
                    yield rows
                    rows, padding = [], 0
            rows.append(row)
        yield rows


def l2_normalise(vectors: np.ndarray) -> np.ndarray:
    """A reduced-precision engine gives lengths that are 1 to three digits only."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def dot_products(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """`rows @ others.T`. BLAS would leave threads spinning beside the engine."""
    return np.einsum("nd,ld->nl", rows, others)
