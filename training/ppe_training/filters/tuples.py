"""The paper's five-part tuples, as CLIP embeddings that are computed once and kept."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ppe_sdk import Embedder
from ppe_sdk.bundle.manifest import ClipInfo
from ppe_sdk.clip.filters import NO_FILTER
from ppe_sdk.clip.preprocessing import model_input
from ppe_sdk.files import short_hash
from ppe_sdk.images.reading import read_picture
from ppe_training.filters.dataset import SpellingDataset, spread_over_classes
from ppe_training.filters.text_rendering import word_image, write_on
from ppe_training.resuming import ResumeState

CLASS_PROMPT = "an image of {}"
CHUNK = 500
TRAINING_TUPLES, HELD_OUT_TUPLES = 5000, 2000


@dataclass(frozen=True)
class Tuples:
    """Rows [N,D], the paper's x_i, y_i, x_t, y_t and x_it. Even rows have real words, and odd rows nonsense."""

    photo: np.ndarray
    label: np.ndarray
    word_image: np.ndarray
    word: np.ndarray
    written_on: np.ndarray


def photo_reader(clip: ClipInfo) -> Callable[[Path], np.ndarray]:
    @lru_cache(4096)
    def read(path: Path) -> np.ndarray:
        return model_input(read_picture(path, clip.image_size), clip)

    return read


def embed_tuples(embedder: Embedder, clip: ClipInfo, dataset: SpellingDataset, count: int) -> Tuples:
    """Goes round the photos, with a new word each time. Finished chunks are kept in the home folder."""
    images, texts = partial(embedder.embed_images, filter=NO_FILTER), partial(embedder.embed_texts, filter=NO_FILTER)
    photos, read = spread_over_classes(dataset.photos, count), photo_reader(clip)
    stamp = short_hash(replace(dataset, photos=photos).stamp)

    def plain() -> dict[str, np.ndarray]:
        paths = tqdm([photo.path for photo in photos], "embedding photos", leave=False, disable=None)
        return {"photo": images(map(read, paths)), "label": texts(CLASS_PROMPT.format(photo.label) for photo in photos)}

    def written(rows: range) -> dict[str, np.ndarray]:
        random = np.random.default_rng(rows.start)
        words = [dataset.word(random, real=row % 2 == 0) for row in rows]
        alone = (word_image(word, dataset.font(random), clip.image_size, random) for word in words)
        on_photos = (
            write_on(read(photos[row % len(photos)].path), word, dataset.font(random), random).pixels
            for row, word in zip(rows, words, strict=True)
        )
        return {"word_image": images(alone), "word": texts(words), "written_on": images(on_photos)}

    parts = ResumeState("photos", clip.id, stamp).cached(plain)
    parts = {name: values[np.arange(count) % len(photos)] for name, values in parts.items()}
    spans = [range(start, min(start + CHUNK, count)) for start in range(0, count, CHUNK)]
    chunks = [
        ResumeState("tuples", clip.id, stamp, rows).cached(partial(written, rows))
        for rows in tqdm(spans, "embedding words", leave=False, disable=None)
    ]
    return Tuples(**parts, **{name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]})
