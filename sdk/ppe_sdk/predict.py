"""PPE's Predict (equations 3 to 6): which attributes an edit is likely to drag along."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ppe_sdk.text_encoder import unit_rows

# Category to attributes.
Hierarchy = Mapping[str, Sequence[str]]

PROTECTED = 10  # The paper's N.
RELEVANT_IMAGES = 100
COMMON_RANK = 40  # The paper's R.
# Likeness to the nearest attribute from which a text takes its category, and to any from which it is a synonym.
NEAR = 0.42
SYNONYM = 0.72


def attributes_of(hierarchy: Hierarchy) -> list[str]:
    return [attribute for members in hierarchy.values() for attribute in members]


def phrases_of(hierarchy: Hierarchy) -> list[str]:
    """What `Predictor` needs embedded: every attribute, then the opposite of each that is alone in its category."""
    alone = [members[0] for members in hierarchy.values() if len(members) == 1]
    return attributes_of(hierarchy) + [f"without {attribute.removeprefix('with ')}" for attribute in alone]


@dataclass(frozen=True)
class Prediction:
    category: str | None
    # Indices into `Predictor.attributes`: the likeliest entanglements, likeliest first,
    protected: list[int]
    # and all the rest that are neither in the text's category nor synonyms of it.
    others: list[int]
    # How alike the text is to each attribute, from -1 to 1.
    likeness: np.ndarray


class Predictor:
    """`phrases` holds the embeddings of `phrases_of(hierarchy)`, and `images` those of the image set I."""

    def __init__(self, hierarchy: Hierarchy, phrases: np.ndarray, images: np.ndarray) -> None:
        self.attributes = attributes_of(hierarchy)
        self.vectors = phrases[: len(self.attributes)]
        self._categories = np.array([category for category, members in hierarchy.items() for _ in members])
        alone = [category for category, members in hierarchy.items() if len(members) == 1]
        self._images = images
        self._cosines = images @ phrases.T
        self._opposites = {category: len(self.attributes) + i for i, category in enumerate(alone)}
        self._centre = self.vectors.mean(0)
        self._centre_cosines = images @ self._centre
        self._wordings = unit_rows(self.vectors - self._centre)
        self._patterns = self._pattern(self._cosines[:, : len(self.attributes)].T)

    def ranges(self, vectors: np.ndarray) -> np.ndarray:
        """For each text [N,D], the range of its cosine over the image set: the unit of equation 12."""
        return np.ptp(self._images @ vectors.T, axis=0)

    def predict(self, vector: np.ndarray) -> Prediction:
        cosines = self._images @ vector
        # Raw cosines between CLIP texts are all near 0.85. So likeness is half their cosine about the vocabulary's
        # centre, and half how far they pick out the same faces.
        likeness = (self._wordings @ unit_rows(vector - self._centre) + self._patterns @ self._pattern(cosines)) / 2
        nearest = int(likeness.argmax())
        category = str(self._categories[nearest]) if likeness[nearest] >= NEAR else None
        own = self._categories == category
        candidates = np.flatnonzero(~own & (likeness < SYNONYM))

        relevant = np.argsort(-cosines, kind="stable")
        if category is not None:
            rivals = [i for i in np.flatnonzero(own) if i != nearest] or [self._opposites[category]]
            shown = cosines[relevant] >= self._cosines[:, rivals].max(1)[relevant]
            relevant = relevant[shown] if shown.any() else relevant
        with_command = _ranks(self._cosines[relevant[:RELEVANT_IMAGES]].mean(0)[candidates])
        overall = _ranks(self._cosines.mean(0)[candidates])
        order = candidates[np.argsort(with_command / np.minimum(overall, COMMON_RANK), kind="stable")]

        first_of_category: dict[str, int] = {}
        for index in order.tolist():
            first_of_category.setdefault(self._categories[index], index)
        protected = list(first_of_category.values())[:PROTECTED]
        return Prediction(category, protected, [i for i in candidates.tolist() if i not in protected], likeness)

    def _pattern(self, cosines: np.ndarray) -> np.ndarray:
        pattern = cosines - self._centre_cosines
        return unit_rows(pattern - pattern.mean(-1, keepdims=True))


def _ranks(cosines: np.ndarray) -> np.ndarray:
    """1 for the smallest distance."""
    return np.argsort(np.argsort(-cosines, kind="stable")) + 1
