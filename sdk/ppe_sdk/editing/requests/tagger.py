"""The network that labels each word: several bidirectional LSTMs, which disagree where the text is unlike their data.

It runs in NumPy, so it is the same on every backend and with any bundle.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ppe_sdk.bundle import arrayfile
from ppe_sdk.editing.requests.labels import ACTIONS, AMOUNTS, CONCEPTS
from ppe_sdk.editing.requests.words import Lexicon, Word
from ppe_sdk.errors import ModelError

SHIPPED_READER = Path(__file__).parents[2] / "data" / "reader.safetensors"
LAYERS = 2
# The widths of the outputs, in their order.
HEADS = (len(CONCEPTS), len(ACTIONS), len(AMOUNTS))
# A word's vector is stored in whole multiples of this.
VECTOR_STEP = 1 / 24


@dataclass(frozen=True)
class Tags:
    # Chances, as the mean over the networks: [words, concepts, actions] and [words, amounts].
    labels: np.ndarray
    amounts: np.ndarray


class Tagger:
    """The weights' first axis is over the networks, and an LSTM's second over its two directions."""

    def __init__(self, path: Path) -> None:
        arrays, details = arrayfile.read(path, "reader")
        if tuple(details["concepts"]) != CONCEPTS:
            raise ModelError(f"{path} was trained for other concepts than this release has: train it again")
        self.lexicon = Lexicon(details["words"].split(), arrays.pop("counts").tolist())
        self._vectors = arrays.pop("vectors")
        self._weights = {name: values.astype(np.float32) for name, values in arrays.items()}

    def tag(self, words: Sequence[Word]) -> Tags:
        weights, rows = self._weights, np.array([self.lexicon.rows[word.entry] for word in words])
        given = np.column_stack([self._vectors[rows] * VECTOR_STEP, [word.is_mended for word in words]])
        # The words that training saw come first in the lexicon, and each has a vector of its own besides.
        seen = weights["own"].shape[1]
        own = weights["own"][:, rows.clip(max=seen - 1)] * (rows < seen)[:, None]
        x = _affine(
            np.concatenate([np.broadcast_to(given, (len(own), *given.shape)), own], 2, dtype=np.float32),
            weights["read"],
        )
        first = x
        for layer in range(LAYERS):
            x = _both_ways(x, weights[f"inputs {layer}"], weights[f"states {layer}"])
        logits = _affine(np.maximum(_affine(np.concatenate([first, x], 2), weights["mix"]), 0), weights["heads"])
        concepts, actions, amounts = map(_softmax, np.split(logits, np.cumsum(HEADS)[:-1], 2))
        return Tags((concepts[..., None] * actions[:, :, None]).mean(0), amounts.mean(0))


@cache
def shipped_tagger() -> Tagger:
    return Tagger(SHIPPED_READER)


def _affine(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The last row is the bias. These products are small, and BLAS's threads would spin on after them."""
    return np.einsum("...ti,...io->...to", x, weights[..., :-1, :]) + weights[..., -1:, :]


def _both_ways(x: np.ndarray, inputs: np.ndarray, states: np.ndarray) -> np.ndarray:
    """One LSTM layer, with torch's order of gates."""
    driven = _affine(np.stack([x, x[:, ::-1]], 1), inputs)
    state, cell = np.zeros((2, *states.shape[:-1]), np.float32)
    outputs = []
    for step in np.moveaxis(driven, 2, 0):
        take, keep, new, show = np.split(step + np.einsum("ndi,ndio->ndo", state, states), 4, 2)
        cell = _sigmoid(keep) * cell + _sigmoid(take) * np.tanh(new)
        outputs.append(state := _sigmoid(show) * np.tanh(cell))
    forward, backward = np.stack(outputs, 2).swapaxes(0, 1)
    return np.concatenate([forward, backward[:, ::-1]], 2)


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return (np.tanh(x / 2) + 1) / 2


def _softmax(logits: np.ndarray) -> np.ndarray:
    chances = np.exp(logits - logits.max(-1, keepdims=True))
    return chances / chances.sum(-1, keepdims=True)
