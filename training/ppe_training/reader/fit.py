"""Fitting one of the tagger's networks."""

from collections import defaultdict
from functools import lru_cache
from random import Random

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ppe_sdk.editing.requests.labels import ACTIONS, AMOUNTS, BARE, CONCEPTS, OTHER
from ppe_sdk.editing.requests.tagger import HEADS, LAYERS, VECTOR_STEP
from ppe_sdk.editing.requests.words import Lexicon, with_ages_compared
from ppe_training.optimisation import Schedule, optimise
from ppe_training.reader.examples import Example
from ppe_training.reader.variations import Variations
from ppe_training.resuming import ResumeState

OWN_WIDTH, WIDTH, STATE_WIDTH = 32, 128, 96
RATE, DECAY, DROPOUT, SMOOTHING, AMOUNT_WEIGHT = 4e-3, 0.1, 0.2, 0.01, 0.3
# The chance that a word goes without its own vector, as an unseen one must; and the noise on its fixed one.
OWN_DROPOUT, NOISE = 0.3, 0.35
# A batch holds texts of one length, and about this many words. So many batches are made at once.
BATCH_WORDS, ROUND = 384, 200


class Network(nn.Module):
    """What `Tagger` runs."""

    def __init__(self, vectors: np.ndarray, seen: int) -> None:
        super().__init__()
        self.vectors, self.seen = torch.from_numpy(vectors * np.float32(VECTOR_STEP)), seen
        self.own = nn.Parameter(torch.zeros(seen, OWN_WIDTH))
        self.read = nn.Linear(vectors.shape[1] + 1 + OWN_WIDTH, WIDTH)
        self.lstm = nn.LSTM(WIDTH, STATE_WIDTH, LAYERS, batch_first=True, dropout=DROPOUT, bidirectional=True)
        self.mix, self.heads = nn.Linear(WIDTH + 2 * STATE_WIDTH, 2 * WIDTH), nn.Linear(2 * WIDTH, sum(HEADS))

    def forward(self, rows: Tensor, is_mended: Tensor) -> tuple[Tensor, ...]:
        fixed, has_own = self.vectors[rows], rows < self.seen
        if self.training:
            fixed, has_own = fixed + NOISE * torch.randn_like(fixed), has_own & (torch.rand(rows.shape) > OWN_DROPOUT)
        own = F.embedding(rows.clamp(max=self.seen - 1), self.own) * has_own[..., None]
        first = self.read(torch.cat([fixed, is_mended[..., None], own], 2))
        both = F.dropout(torch.cat([first, self.lstm(first)[0]], 2), DROPOUT, self.training)
        return self.heads(self.mix(both).relu()).split(HEADS, 2)

    def arrays(self) -> dict[str, np.ndarray]:
        state = self.state_dict()
        found = {"own": state["own"]}
        for name in ("read", "mix", "heads"):
            found[name] = torch.vstack([state[f"{name}.weight"].T, state[f"{name}.bias"]])
        for layer in range(LAYERS):
            ways = [f"l{layer}", f"l{layer}_reverse"]
            biases = [state[f"lstm.bias_ih_{way}"] + state[f"lstm.bias_hh_{way}"] for way in ways]
            inputs = [
                torch.vstack([state[f"lstm.weight_ih_{way}"].T, bias]) for way, bias in zip(ways, biases, strict=True)
            ]
            found[f"inputs {layer}"] = torch.stack(inputs)
            found[f"states {layer}"] = torch.stack([state[f"lstm.weight_hh_{way}"].T for way in ways])
        return {name: values.half().numpy() for name, values in found.items()}


def fit_network(
    network: Network, variations: Variations, lexicon: Lexicon, steps: int, seed: int, run: ResumeState
) -> None:
    @lru_cache(1)
    def round_of(number: int) -> list[Tensor]:
        return _batches(variations, lexicon, Random(f"{seed} {number}"), min(ROUND, steps))

    def loss_at(step: int) -> Tensor:
        torch.manual_seed(seed * steps + step)
        rows, is_mended, *truths = round_of(step // ROUND)[step % ROUND].unbind(2)
        concept, action, amount = (
            F.cross_entropy(logits.flatten(0, 1), truth.flatten(), reduction="none", label_smoothing=SMOOTHING)
            for logits, truth in zip(network(rows, is_mended), truths, strict=True)
        )
        is_marked = truths[0].flatten() != CONCEPTS.index(BARE)
        # A refused text is marked whole, and must not count for more than a thing that is named in one word.
        weights = torch.where(truths[0] >= CONCEPTS.index(OTHER), 0.5, 1).flatten()
        return (weights * (concept + is_marked * (action + AMOUNT_WEIGHT * amount))).sum() / BATCH_WORDS

    groups: list[dict] = [
        {"params": [network.own], "lr_multiplier": 4, "weight_decay": 0.01},
        {"params": [values for values in network.parameters() if values is not network.own]},
    ]
    optimise(f"reader {seed}", groups, loss_at, Schedule(steps, RATE, decay=DECAY), run)


def _batches(variations: Variations, lexicon: Lexicon, random: Random, count: int) -> list[Tensor]:
    """Each is [texts, words, 5]: the word's row, whether it was mended, and its concept, action and amount."""
    waiting: dict[int, list] = defaultdict(list)
    batches: list[Tensor] = []
    words = 0
    while words < count * BATCH_WORDS:
        text = _encoded(variations.draw(random), lexicon)
        waiting[len(text)].append(text)
        words += len(text)
    for length, texts in waiting.items():
        if length and (pieces := round(length * len(texts) / BATCH_WORDS + random.random() - 0.5)):
            batches += torch.from_numpy(np.array(texts, np.int64)).tensor_split(min(pieces, len(texts)))
    random.shuffle(batches)
    return [batches[place % len(batches)] for place in range(count)]


def _encoded(example: Example, lexicon: Lexicon) -> list[tuple[int, ...]]:
    found = [(word, piece) for piece in example for typed in piece.words for word in lexicon.look_up(typed)]
    labels = [
        (CONCEPTS.index(one.concept), ACTIONS.index(one.action), list(AMOUNTS).index(one.amount)) for _, one in found
    ]
    words = with_ages_compared([word for word, _ in found])
    return [(lexicon.rows[word.entry], word.is_mended, *own) for word, own in zip(words, labels, strict=True)]
