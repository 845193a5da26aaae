"""Zero-shot classification."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ppe_sdk.clip.tokenizer import clean_text
from ppe_sdk.errors import InputError

TEMPLATE = "a photo of a {}."
MAX_LABELS = 25_000
# CLIP's own, by which cosines become logits.
LOGIT_SCALE = 100.0


@dataclass(frozen=True, eq=False, repr=False)
class Classification:
    labels: tuple[str, ...]
    probabilities: np.ndarray
    """float32, in the order of `labels`."""

    @property
    def label(self) -> str:
        return self.labels[self.probabilities.argmax()]

    @property
    def probability(self) -> float:
        return float(self.probabilities.max())

    def top(self, count: int = 5) -> dict[str, float]:
        order = np.argsort(-self.probabilities, kind="stable")[:count]
        return {self.labels[i]: float(self.probabilities[i]) for i in order}

    def __repr__(self) -> str:
        return f"Classification(label={self.label!r}, probability={self.probability:.3f})"


def prompts_for(labels: Sequence[str], template: str) -> dict[str, str]:
    """By label. Of labels that CLIP cannot tell apart, such as Cat and cat, the first stands for all."""
    if not isinstance(template, str) or "{}" not in template:
        raise InputError(f"a template is a text with {{}} where the label goes, not {template!r}")
    if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
        raise InputError(f"labels must be a list of texts, not a {type(labels).__name__}")
    labels = list(labels)
    if not 0 < len(labels) <= MAX_LABELS:
        raise InputError(f"give 1 to {MAX_LABELS:,} labels, not {len(labels):,}")
    first: dict[str, str] = {}
    for number, label in enumerate(labels):
        try:
            first.setdefault(clean_text(label), label)
        except InputError as error:
            raise InputError(f"label {number} cannot be used: {error}") from error
    return {label: template.replace("{}", cleaned) for cleaned, label in first.items()}


def classify_embeddings(images: np.ndarray, prompts: np.ndarray, labels: tuple[str, ...]) -> list[Classification]:
    logits = LOGIT_SCALE * np.einsum(
        "nd,ld->nl", images, prompts
    )  # BLAS would leave threads spinning beside the engine.
    odds = np.exp(logits - logits.max(1, keepdims=True))
    return [Classification(labels, row) for row in odds / odds.sum(1, keepdims=True)]
