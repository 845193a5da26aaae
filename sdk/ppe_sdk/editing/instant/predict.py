"""PPE's Predict (equations 3 to 6): which attributes an edit is likely to drag along."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ppe_sdk.clip.text_encoder import l2_normalise
from ppe_sdk.editing.instant.hierarchy import Hierarchy, attributes_of

PROTECTED = 10  # The paper's N.
RELEVANT_IMAGES = 100
COMMON_RANK = 40  # The paper's R.
# The similarity to the nearest attribute from which a text takes its category, and to any from which it is a synonym.
CATEGORY_SIMILARITY = 0.37
SYNONYM_SIMILARITY = 0.72


@dataclass(frozen=True)
class Prediction:
    categories: list[str]
    # The likeliest entanglements, likeliest first, by name; and the indices of those and of the attributes to be kept.
    names: list[str]
    protected: list[int]
    # All the rest that are neither in the text's category nor synonyms of it.
    others: list[int]


class _AttributeSimilarity:
    """How alike a text is to each attribute, from -1 to 1.

    Raw cosines between CLIP texts are all near 0.85. So this is half their cosine about the vocabulary's centre, and
    half how far they pick out the same faces.
    """

    def __init__(self, attributes: np.ndarray, images: np.ndarray) -> None:
        self._centre, self._faces = attributes.mean(0), images - images.mean(0)
        self._attributes = self._features(attributes)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return self._features(vectors) @ self._attributes.T / 2

    def _features(self, vectors: np.ndarray) -> np.ndarray:
        centred = vectors - self._centre
        return np.hstack([l2_normalise(centred), l2_normalise(centred @ self._faces.T)])


class EntanglementPredictor:
    """`phrases` holds the embeddings of `phrases_of(hierarchy)`, and `images` those of the image set I."""

    def __init__(self, hierarchy: Hierarchy, phrases: np.ndarray, images: np.ndarray) -> None:
        self.attributes = attributes_of(hierarchy)
        count = len(self.attributes)
        self.vectors, descriptions, opposites = np.split(phrases, [count, 2 * count])
        self.categories = np.array([category for category, members in hierarchy.items() for _ in members])
        alone = [category for category, members in hierarchy.items() if len(members) == 1]
        self._opposites = {category: count + i for i, category in enumerate(alone)}
        self._images, self._similarity = images, _AttributeSimilarity(descriptions, images)
        self._cosines = images @ np.vstack([self.vectors, opposites]).T
        self._overall = self._cosines.mean(0)

    def ranges(self, vectors: np.ndarray) -> np.ndarray:
        """For each text [N,D], the range of its cosine over the image set: the unit of equation 12."""
        return np.ptp(vectors @ self._images.T, axis=1)

    def freed_by(self, descriptions: np.ndarray) -> list[str]:
        """The attributes that these commands change or rival, and that nothing may hold still."""
        return [self.attributes[index] for index in np.flatnonzero(self._free(self._similarity(descriptions)))]

    def predict(
        self, vectors: np.ndarray, descriptions: np.ndarray, count: int = PROTECTED, kept: Sequence[str] = ()
    ) -> Prediction:
        """For commands that are made together, embedded bare [N,D] and `portrait_prompt` [N,D].

        Every attribute that holds the words of one of the `kept` is protected, besides the likeliest `count`.
        """
        categories: list[str] = []
        similarities, cosines = self._similarity(descriptions), vectors @ self._images.T
        free, shown = self._free(similarities), np.ones(len(self._images), bool)
        for similarity, own_cosines in zip(similarities, cosines, strict=True):
            if similarity[nearest := int(similarity.argmax())] >= CATEGORY_SIMILARITY:
                categories.append(str(self.categories[nearest]))
                own = self.categories == categories[-1]
                rivals = [i for i in np.flatnonzero(own).tolist() if i != nearest] or [self._opposites[categories[-1]]]
                shown &= own_cosines >= self._cosines[:, rivals].max(1)  # The zero-shot filter.

        relevant = np.argsort(-cosines.sum(0), kind="stable")
        relevant = relevant[shown[relevant]] if shown.any() else relevant
        candidates = np.flatnonzero(~free)
        with_command = _ranks(self._cosines[relevant[:RELEVANT_IMAGES]].mean(0)[candidates])
        overall = _ranks(self._overall[candidates])
        order = candidates[np.argsort(with_command / np.minimum(overall, COMMON_RANK), kind="stable")]

        first_of_category: dict[str, int] = {}
        for index in order.tolist():
            first_of_category.setdefault(self.categories[index], index)
        protected = list(first_of_category.values())[:count]
        names = [self.attributes[i] for i in protected]
        protected += [i for i in candidates.tolist() if i not in protected and self._is_among(i, kept)]
        others = [i for i in candidates.tolist() if i not in protected]
        return Prediction(categories, names, protected, others)

    def _free(self, similarities: np.ndarray) -> np.ndarray:
        """For each attribute, whether it is a synonym of one of the commands, or in its category."""
        nearest = similarities.argmax(1)[similarities.max(1) >= CATEGORY_SIMILARITY]
        return (similarities >= SYNONYM_SIMILARITY).any(0) | np.isin(self.categories, self.categories[nearest])

    def _is_among(self, index: int, kept: Sequence[str]) -> bool:
        return any(f" {name} " in f" {self.attributes[index]} {self.categories[index]} " for name in kept)


def _ranks(cosines: np.ndarray) -> np.ndarray:
    """1 for the smallest distance."""
    return np.argsort(np.argsort(-cosines, kind="stable")) + 1
