"""From the tagger's chances to runs of words with one label, and to what it is unsure of."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, product

import numpy as np

from ppe_sdk.editing.requests.labels import ACTIONS, ADD, AMOUNTS, BARE, CONCEPTS, KEEP, PART, PERSON, REMOVE
from ppe_sdk.editing.requests.tagger import Tags
from ppe_sdk.editing.requests.words import OWN_NAME, Word

# A label is in doubt if its greatest chance, over the words, lies in this range.
DOUBT = (0.3, 0.7)


@dataclass(frozen=True)
class Span:
    concept: str
    action: str
    amount: float
    # The place of its first word.
    start: int
    words: tuple[str, ...]

    @property
    def text(self) -> str:
        return " ".join(self.words)

    @property
    def end(self) -> int:
        return self.start + len(self.words)


def spans_of(words: Sequence[Word], tags: Tags) -> list[Span]:
    concepts = tags.labels.sum(2).argmax(1)
    actions = tags.labels[np.arange(len(words)), concepts].argmax(1)
    spans = []
    keys = [
        (CONCEPTS[concept], ACTIONS[action], word.entry == OWN_NAME)
        for concept, action, word in zip(concepts, actions, words, strict=True)
    ]
    for (concept, action, _), run in groupby(range(len(words)), keys.__getitem__):
        places = list(run)
        if concept != BARE:
            amount = list(AMOUNTS.values())[tags.amounts[places].sum(0).argmax()]
            spans.append(Span(concept, action, amount, places[0], tuple(words[place].text for place in places)))
    return spans


def is_in_doubt(spans: Sequence[Span], tags: Tags) -> bool:
    """Whether a change may be asked for that the spans lack, or one of theirs may not be. Their bounds may vary."""
    found, best = {(span.concept, span.action) for span in spans}, tags.labels.max(0)
    for concept, action in product(set(CONCEPTS) - {BARE, PART, PERSON}, (ADD, REMOVE)):
        chance = best[CONCEPTS.index(concept), ACTIONS.index(action)]
        if chance < DOUBT[1] if (concept, action) in found else chance > DOUBT[0]:
            return True
    # What is kept is named by its own words, so its concept does not matter.
    keeping = tags.labels[:, :, ACTIONS.index(KEEP)].sum(1)
    return any(keeping[span.start : span.end].max() < DOUBT[1] for span in spans if span.action == KEEP)
