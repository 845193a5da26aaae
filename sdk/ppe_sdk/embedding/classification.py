"""Zero-shot classification."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ppe_sdk.clip.text_encoder import dot_products
from ppe_sdk.clip.tokenizer import clean_text
from ppe_sdk.errors import InputError

TEMPLATE = "a photo of a {}."
# One, or an ensemble, whose vectors are averaged.
Templates = str | Sequence[str]
MAX_LABELS, MAX_PROMPTS = 25_000, 100_000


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


def check_templates(given: Templates) -> tuple[str, ...]:
    templates = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes) else (given,)
    for template in templates or [given]:
        if not isinstance(template, str) or "{}" not in template:
            raise InputError(f"a template is a text with {{}} where the label goes, not {template!r}")
    return templates


def prompts_for(labels: Sequence[str], template: Templates) -> dict[str, tuple[str, ...]]:
    """By label. Of labels that CLIP cannot tell apart, such as Cat and cat, the first stands for all."""
    templates = check_templates(template)
    if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
        raise InputError(f"labels must be a list of texts, not a {type(labels).__name__}")
    labels = list(labels)
    if not 0 < len(labels) <= MAX_LABELS:
        raise InputError(f"give 1 to {MAX_LABELS:,} labels, not {len(labels):,}")
    if len(labels) * len(templates) > MAX_PROMPTS:
        raise InputError(
            f"{len(labels):,} labels in {len(templates):,} templates are more than {MAX_PROMPTS:,} prompts"
        )
    first: dict[str, str] = {}
    for number, label in enumerate(labels):
        try:
            first.setdefault(clean_text(label), label)
        except InputError as error:
            raise InputError(f"label {number} cannot be used: {error}") from error
    return {label: tuple(one.replace("{}", cleaned) for one in templates) for cleaned, label in first.items()}


def classify_embeddings(
    images: np.ndarray, prompts: np.ndarray, labels: tuple[str, ...], logit_scale: float
) -> list[Classification]:
    """SigLIP's bias is the same for every label, so it drops out."""
    logits = logit_scale * dot_products(images, prompts)
    odds = np.exp(logits - logits.max(1, keepdims=True))
    return [Classification(labels, row) for row in odds / odds.sum(1, keepdims=True)]
