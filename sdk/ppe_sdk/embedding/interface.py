"""What `Embedder` and `Client` have in common."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np

from ppe_sdk.bundle.interface import BundleHandle
from ppe_sdk.clip.filters import FilterChoice
from ppe_sdk.embedding.classification import TEMPLATE, Classification, Templates
from ppe_sdk.embedding.text_spotting import Writing
from ppe_sdk.images.photo import Pictures


class EmbedderLike(BundleHandle, Protocol):
    """Embeds pictures and texts, here or on a server. `Embedder` documents the calls."""

    @property
    def filters(self) -> list[str]: ...

    def embed_images(self, images: Pictures, *, filter: FilterChoice = None) -> np.ndarray: ...

    def embed_images_per_filter(self, images: Pictures, filters: Sequence[FilterChoice]) -> list[np.ndarray]: ...

    def embed_texts(
        self, texts: str | Iterable[str], *, filter: FilterChoice = None, truncate: bool = False
    ) -> np.ndarray: ...

    def classify(
        self, images: Pictures, labels: Sequence[str], *, template: Templates = TEMPLATE, filter: FilterChoice = None
    ) -> list[Classification]: ...

    def find_writing(self, images: Pictures, *, filter: FilterChoice = None) -> list[Writing]: ...
