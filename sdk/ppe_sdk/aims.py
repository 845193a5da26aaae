"""What an edit should raise and what it should hold still, as vectors in CLIP's space."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ppe_sdk.atlas import Atlas
from ppe_sdk.hierarchy import Hierarchy, described, phrases_of
from ppe_sdk.predict import PROTECTED, Prediction, Predictor

DESCRIBED_BYTES = 64

Embed = Callable[[Sequence[str]], np.ndarray]


@dataclass(frozen=True, eq=False)
class Aim:
    look: str
    vector: np.ndarray
    prediction: Prediction


class Aimer:
    def __init__(
        self, embed: Embed, hierarchy: Hierarchy, images: np.ndarray, phrases: np.ndarray | None = None
    ) -> None:
        self._embed = embed
        self.predictor = Predictor(hierarchy, embed(phrases_of(hierarchy)) if phrases is None else phrases, images)

    @classmethod
    def of(cls, atlas: Atlas, embed: Embed, hierarchy: Hierarchy | None = None) -> "Aimer":
        if hierarchy is None:
            return cls(embed, atlas.hierarchy, atlas.images, atlas.phrases)
        return cls(embed, hierarchy, atlas.images)

    def aims(self, looks: Sequence[str], count: int = PROTECTED) -> list[Aim]:
        """For looks that are made together. They share one prediction, so that none holds another back."""
        # Cut, so that the sentence around a look at the limit of tokens does not pass it.
        descriptions = [described(look.encode()[:DESCRIBED_BYTES].decode(errors="ignore")) for look in looks]
        vectors, descriptions_embedded = np.split(self._embed([*looks, *descriptions]), 2)
        prediction = self.predictor.predict(vectors, descriptions_embedded, count)
        return [Aim(look, vector, prediction) for look, vector in zip(looks, vectors, strict=True)]
