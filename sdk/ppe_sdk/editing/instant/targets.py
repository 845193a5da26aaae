"""What an edit should raise and what it should hold still, as vectors in CLIP's space."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ppe_sdk.editing.instant.atlas import Atlas
from ppe_sdk.editing.instant.hierarchy import Hierarchy, phrases_of, portrait_prompt
from ppe_sdk.editing.instant.predict import PROTECTED, EntanglementPredictor, Prediction

MAX_PROMPT_BYTES = 64

Embed = Callable[[Sequence[str]], np.ndarray]


@dataclass(frozen=True, eq=False)
class EditTarget:
    attribute: str
    vector: np.ndarray
    prediction: Prediction


class TargetEncoder:
    def __init__(
        self, embed: Embed, hierarchy: Hierarchy, images: np.ndarray, phrases: np.ndarray | None = None
    ) -> None:
        self._embed = embed
        self.predictor = EntanglementPredictor(
            hierarchy, embed(phrases_of(hierarchy)) if phrases is None else phrases, images
        )

    @classmethod
    def of(cls, atlas: Atlas, embed: Embed, hierarchy: Hierarchy | None = None) -> "TargetEncoder":
        if hierarchy is None:
            return cls(embed, atlas.hierarchy, atlas.images, atlas.phrases)
        return cls(embed, hierarchy, atlas.images)

    def encode(self, attributes: Sequence[str], count: int = PROTECTED, kept: Sequence[str] = ()) -> list[EditTarget]:
        """For attributes that are made together. They share one prediction, so that none holds another back."""
        vectors, descriptions = np.split(self._embed([*attributes, *map(_description, attributes)]), 2)
        prediction = self.predictor.predict(vectors, descriptions, count, kept)
        return [
            EditTarget(attribute, vector, prediction) for attribute, vector in zip(attributes, vectors, strict=True)
        ]

    def describe(self, attributes: Sequence[str]) -> np.ndarray:
        return self._embed(list(map(_description, attributes)))


def _description(attribute: str) -> str:
    """Cut, so that the sentence around an attribute at the limit of tokens does not pass it."""
    return portrait_prompt(attribute.encode()[:MAX_PROMPT_BYTES].decode(errors="ignore"))
