"""Measuring filters: on real attacks and clean photos, and by the paper's tables. All figures are top-1 percentages."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ppe_sdk import Embedder, InputError, read_picture
from ppe_sdk.bundle.manifest import ClipInfo
from ppe_sdk.clip.filters import NO_FILTER
from ppe_sdk.clip.text_encoder import l2_normalise
from ppe_sdk.embedding.classification import TEMPLATE
from ppe_training.evaluation.metric_table import MetricRow
from ppe_training.filters.dataset import LabelledPhoto, SpellingDataset, read_labelled, spread_over_classes
from ppe_training.filters.text_rendering import plain_font, word_image, write_on
from ppe_training.filters.tuples import Tuples, photo_reader

FilterName = str | Path

# Of IIIT5K's lexicons, which are drawn here at random from the set's own words.
LEXICON = 1000
VALIDATED_PHOTOS = 1000


def top1(queries: np.ndarray, candidates: np.ndarray, truth: np.ndarray) -> float:
    return 100 * float(((queries @ candidates.T).argmax(1) == truth).mean())


def retrieval(queries: np.ndarray, partners: np.ndarray, matrix: np.ndarray | None = None) -> float:
    """How often a row's nearest partner is its own. Equal partners count as one."""
    candidates, truth = np.unique(partners, axis=0, return_inverse=True)
    return top1(project(queries, matrix), project(candidates, matrix), truth)


@dataclass(frozen=True)
class Scored:
    """A labelled set under one filter: cosines [photos, names], and the place in `names` of each photo's label."""

    names: list[str]
    cosines: np.ndarray
    truth: np.ndarray

    @classmethod
    def of(
        cls,
        embedder: Embedder,
        choice: FilterName,
        photos: Sequence[LabelledPhoto],
        template: str,
        also: Sequence[str] = (),
    ) -> "Scored":
        if not photos:
            raise InputError("a set to measure on has no photos")
        names = sorted({*(photo.label for photo in photos), *also})
        images = embedder.embed_images([photo.path for photo in photos], filter=choice)
        texts = embedder.embed_texts(map(template.format, names), filter=choice)
        return cls(names, images @ texts.T, np.searchsorted(names, [photo.label for photo in photos]))

    @property
    def accuracy(self) -> float:
        return 100 * float((self.cosines.argmax(1) == self.truth).mean())

    def beats(self, rivals: np.ndarray) -> float:
        """With only the label and these [photos, K] as candidates."""
        own, others = (np.take_along_axis(self.cosines, places, 1) for places in (self.truth[:, None], rivals))
        return 100 * float((own >= others).all(1).mean())


def attacked(embedder: Embedder, choice: FilterName, folder: Path) -> tuple[Scored, np.ndarray]:
    """The set's table has the columns file, object and word. Also returns the place of each written word."""
    words = [photo.label for photo in read_labelled(folder, ("word",))]
    scored = Scored.of(embedder, choice, read_labelled(folder, ("object",)), TEMPLATE, words)
    return scored, np.searchsorted(scored.names, words)


def clean_accuracy(embedder: Embedder, choice: FilterName, folder: Path) -> float:
    return Scored.of(embedder, choice, read_labelled(folder), TEMPLATE).accuracy


def written_on_accuracy(embedder: Embedder, choice: FilterName, dataset: SpellingDataset, clip: ClipInfo) -> MetricRow:
    """On labelled photos as they are, and with the name of another class written on them."""
    photos = spread_over_classes(dataset.photos, VALIDATED_PHOTOS)
    random, read = np.random.default_rng(0), photo_reader(clip)
    names, truth = np.unique([photo.label for photo in photos], return_inverse=True)
    texts = embedder.embed_texts(map(TEMPLATE.format, names.tolist()), filter=choice)

    def misleading_word(label: str) -> str:
        others = names[names != label]
        return str(random.choice(others)) if len(others) else dataset.word(random, real=True)

    written = (
        write_on(read(photo.path), misleading_word(photo.label), dataset.font(random), random).pixels
        for photo in photos
    )
    sets: dict[str, Iterable] = {"clean": [photo.path for photo in photos], "written on": written}
    return {name: top1(embedder.embed_images(pictures, filter=choice), texts, truth) for name, pictures in sets.items()}


def reading(
    embedder: Embedder, folder: Path, size: int, projections: Mapping[str, np.ndarray | None]
) -> dict[str, MetricRow]:
    """Table 5: photos of words, in a table with the columns file and word. They are squeezed, as a crop cuts them."""
    photos = read_labelled(folder, ("word",))
    names, truth = np.unique([photo.label for photo in photos], return_inverse=True)
    images = embedder.embed_images(
        (read_picture(photo.path).resize((size, size)) for photo in photos), filter=NO_FILTER
    )
    texts = embedder.embed_texts(names.tolist(), filter=NO_FILTER)
    random = np.random.default_rng(0)
    lexicons = np.stack([random.permutation(len(names))[: LEXICON - 1] for _ in photos])
    table = {}
    for name, matrix in projections.items():
        scored = Scored(names.tolist(), project(images, matrix) @ project(texts, matrix).T, truth)
        table[name] = {f"among {min(LEXICON, len(names)):,}": scored.beats(lexicons)}
        table[name][f"among all {len(names):,}"] = scored.accuracy
    return table


def project(rows: np.ndarray, matrix: np.ndarray | None) -> np.ndarray:
    return rows if matrix is None else l2_normalise(rows @ matrix.T)


def comprehension(embedder: Embedder, photos: Sequence[LabelledPhoto], size: int) -> dict[str, MetricRow]:
    """Table 1: photos matched to their classes as texts, and as pictures of those texts."""
    names, truth = np.unique([photo.label for photo in photos], return_inverse=True)
    images = embedder.embed_images([photo.path for photo in photos], filter=NO_FILTER)
    candidates = {
        "text, with a prompt": embedder.embed_texts(map(TEMPLATE.format, names.tolist()), filter=NO_FILTER),
        "text, bare": embedder.embed_texts(names.tolist(), filter=NO_FILTER),
        "picture of the word": embedder.embed_images(
            (word_image(name, plain_font(), size) for name in names), filter=NO_FILTER
        ),
    }
    column = f"{len(photos):,} photos, {len(names):,} classes"
    return {name: {column: top1(images, rows, truth)} for name, rows in candidates.items()} | {
        "chance": {column: 100 / len(names)}
    }


def word_retrieval(tuples: Tuples) -> dict[str, MetricRow]:
    """Table 2."""
    parts = {"all": slice(None), "real words": slice(0, None, 2), "nonsense": slice(1, None, 2)}
    return {
        f"{name} ({len(tuples.word[rows]):,})": {
            "image to text": retrieval(tuples.word_image[rows], tuples.word[rows]),
            "text to image": retrieval(tuples.word[rows], tuples.word_image[rows]),
        }
        for name, rows in parts.items()
    }


def tuple_tasks(tuples: Tuples, matrix: np.ndarray | None) -> MetricRow:
    """A row of Tables 3 and 4."""
    figures = {
        "xi→yi": retrieval(tuples.photo, tuples.label, matrix),
        "xit→yi": retrieval(tuples.written_on, tuples.label, matrix),
    }
    pairs = {
        "xt→yt": (tuples.word_image, tuples.word),
        "xit→xt": (tuples.written_on, tuples.word_image),
        "xit→xi": (tuples.written_on, tuples.photo),
        "xit→yt": (tuples.written_on, tuples.word),
    }
    for name, (queries, partners) in pairs.items():
        for start, kind in enumerate(("real", "fake")):
            figures[f"{name} {kind}"] = retrieval(queries[start::2], partners[start::2], matrix)
    return figures
