"""The calls that a `Batcher` can join. Two requests share a batch if their calls are equal."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ppe_sdk.editing.editor import Editor
from ppe_sdk.editing.latents import as_latents
from ppe_sdk.editing.result import Edit
from ppe_sdk.embedding.embedder import Embedder
from ppe_sdk.embedding.text_spotting import Writing
from ppe_sdk.item_errors import tag_item_errors


@dataclass(frozen=True)
class EditLatents:
    editor: Editor
    instant: bool

    def __call__(self, items: list[tuple[np.ndarray, dict[str, float]]]) -> Sequence[Edit]:
        latents, edits = zip(*items, strict=True)
        return self.editor.edit_batch(latents, edits, instant=self.instant)


@dataclass(frozen=True)
class RenderLatents:
    editor: Editor
    latent_shape: tuple[int, int]

    def __call__(self, latents: list[np.ndarray]) -> Sequence[np.ndarray]:
        checked = []
        for number, latent in enumerate(latents):
            with tag_item_errors(number):
                checked.append(as_latents(latent, self.latent_shape, batch=False))
        return list(self.editor.render(np.concatenate(checked)))


@dataclass(frozen=True)
class _FilteredCall:
    embedder: Embedder
    filter: str


@dataclass(frozen=True)
class EmbedTexts(_FilteredCall):
    truncate: bool

    def __call__(self, texts: list[str]) -> np.ndarray:
        return self.embedder.embed_texts(texts, filter=self.filter, truncate=self.truncate)


@dataclass(frozen=True)
class EmbedImages(_FilteredCall):
    def __call__(self, images: list[np.ndarray]) -> np.ndarray:
        return self.embedder.embed_images(images, filter=self.filter)


@dataclass(frozen=True)
class FindWriting(_FilteredCall):
    def __call__(self, images: list[np.ndarray]) -> Sequence[Writing]:
        return self.embedder.find_writing(images, filter=self.filter)
