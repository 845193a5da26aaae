"""CLIP embeddings of pictures and texts, through a filter."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial, reduce
from pathlib import Path

import numpy as np

from ppe_sdk.batching import batched, prefetch
from ppe_sdk.bundle.layout import graph_file
from ppe_sdk.bundle.manifest import ClipInfo
from ppe_sdk.clip.filters import ROBUST, FilterCache, FilterChoice, LoadedFilter, check_filter_count, filter_names
from ppe_sdk.clip.image_encoder import ImageEncoder
from ppe_sdk.clip.preprocessing import model_input
from ppe_sdk.clip.text_encoder import TextEncoder, l2_normalise
from ppe_sdk.concurrency import Lazy
from ppe_sdk.embedding.classification import TEMPLATE, Classification, Templates, classify_embeddings, prompts_for
from ppe_sdk.embedding.text_spotting import Writing, resize_to_tiles, split_into_tiles
from ppe_sdk.errors import InputError
from ppe_sdk.files import PathLike, short_hash
from ppe_sdk.images.photo import Picture, Pictures, each_picture
from ppe_sdk.images.reading import read_picture
from ppe_sdk.pacing import pause
from ppe_sdk.runtimes.engine_set import EngineOwner, EngineSet
from ppe_sdk.runtimes.threads import usable_cores

LABEL_CACHE_SIZE = 16
# A large JPEG is decoded at no less than this many times CLIP's size, which leaves its embedding as it is.
OVERSAMPLING = 3
# Each holds one decoded picture, so this also bounds memory.
MAX_DECODERS = 8

# By label, and then by template.
Prompts = tuple[tuple[str, ...], ...]


class Embedder(EngineOwner):
    """Safe to call from several threads. A call's own `filter` overrides this one.

    A filter is a name (robust, none, forget-to-spell, learn-to-spell or one of your own), or a file as a `Path`.
    """

    def __init__(
        self,
        bundle: PathLike | EngineSet | None = None,
        filter: str | Path = ROBUST,
        backend: str = "auto",
        precision: str = "auto",
    ) -> None:
        self._engines = EngineSet.of(bundle, backend, precision)
        self._default = filter.absolute() if isinstance(filter, Path) else filter
        self._filters = Lazy(partial(_open_filters, self._engines, self._default))
        self._texts = Lazy(partial(_open_texts, self._engines))
        self._label_cache = Lazy(partial(_open_label_cache, self._texts))
        self._filters.get()
        self._engines.open("image", "text")
        self._texts.get()

    @property
    def filters(self) -> list[str]:
        return filter_names(self._engines.bundle)

    @property
    def components(self) -> dict[str, str]:
        self._engines.open("image", "text")
        found = {
            f"graph {graph}": self._engines.bundle.digest(graph_file(graph, "fp32")) for graph in ("image", "text")
        }
        found |= {"model": self._clip.public_name}
        for choice in [*self.filters, self._default]:
            loaded = self._filters.get()[choice]
            found[f"space {choice}"] = loaded.space
            found[f"projection {choice}"] = short_hash(loaded.projection.tobytes())
            found[f"gate {choice}"] = short_hash(*(weights.tobytes() for weights in loaded.gate.values()))
            if loaded.spotter:
                found[f"spotter {choice}"] = short_hash(*(weights.tobytes() for weights in loaded.spotter.values()))
        return found | self._engines.precisions()

    def embed_images(self, images: Pictures, *, filter: FilterChoice = None) -> np.ndarray:
        """Float32 unit rows [N,D]. A picture is a path, encoded bytes, a PIL image or a uint8 RGB array."""
        return self.embed_images_per_filter(images, [filter])[0]

    def embed_images_per_filter(self, images: Pictures, filters: Sequence[FilterChoice]) -> list[np.ndarray]:
        """What `embed_images` gives with each of the filters, from one pass over the pictures."""
        check_filter_count(filters)
        chosen = list(map(self._filter, filters))
        empty = [np.empty((0, one.dimensions), np.float32) for one in chosen]
        return list(map(np.concatenate, zip(empty, *self._embedded(images, chosen), strict=True)))

    def embed_texts(
        self, texts: str | Iterable[str], *, filter: FilterChoice = None, truncate: bool = False
    ) -> np.ndarray:
        """Float32 unit rows [N,D]. A text that is longer than the model reads is refused, unless you `truncate` it."""
        return self._texts.get().embed([texts] if isinstance(texts, str) else texts, self._filter(filter), truncate)

    def count_tokens(self, text: str) -> int:
        """Those that the model reads of it, with its start and end marks."""
        return len(self._texts.get().tokenizer.encode(text, truncate=True))

    def classify(
        self, images: Pictures, labels: Sequence[str], *, template: Templates = TEMPLATE, filter: FilterChoice = None
    ) -> list[Classification]:
        """The likeliest of the labels for each picture. Each label is put into the {} of one template or several."""
        chosen = self._filter(filter)
        classify_rows = self._classifier(labels, template, chosen)
        return [result for (rows,) in self._embedded(images, [chosen]) for result in classify_rows(rows)]

    def classifier(
        self, labels: Sequence[str], *, template: Templates = TEMPLATE, filter: FilterChoice = None
    ) -> Callable[[np.ndarray], list[Classification]]:
        """What classifies rows that `embed_images` gave with the same filter."""
        return self._classifier(labels, template, self._filter(filter))

    def find_writing(self, images: Pictures, *, filter: FilterChoice = None) -> list[Writing]:
        """How much writing each whole picture holds, and where: by the filter if that is a gate, else by `robust`."""
        chosen = self._filter(filter)
        chosen = replace(chosen, gate=(chosen if chosen.spotter else self._filter(ROBUST)).usable_spotter())
        results = []
        for batch in self._batches(images, lambda image: split_into_tiles(self.prepare(image, whole=True), self._size)):
            squares = np.concatenate([tiles.reshape(-1, *tiles.shape[2:]) for tiles in batch])
            grids = iter(self._images.run(squares, chosen)["writing"])
            results += [Writing(np.block([[next(grids) for _ in row] for row in tiles])) for tiles in batch]
        return results

    def prepare(self, image: Picture, whole: bool = False) -> np.ndarray:
        """Decoded and scaled. The result stands in for the picture; in `find_writing`, only if `whole`."""
        if isinstance(image, np.ndarray) and image.shape == (self._size, self._size, 3) and image.dtype == np.uint8:
            return image.copy()
        decoded = read_picture(image, OVERSAMPLING * self._size)
        pause()
        return resize_to_tiles(decoded, self._size) if whole else model_input(decoded, self._clip)

    @property
    def _size(self) -> int:
        return self._clip.image_size

    @property
    def _clip(self) -> ClipInfo:
        return self._engines.bundle.manifest.clip

    @property
    def _images(self) -> ImageEncoder:
        return ImageEncoder(self._engines.bundle, self._engines["image"])

    def _filter(self, choice: FilterChoice) -> LoadedFilter:
        return self._filters.get()[self._default if choice is None else choice]

    def _classifier(
        self, labels: Sequence[str], template: Templates, chosen: LoadedFilter
    ) -> Callable[[np.ndarray], list[Classification]]:
        prompts = prompts_for(labels, template)
        try:
            vectors = self._label_cache.get()(tuple(prompts.values()), chosen)
        except InputError as error:
            raise InputError(f"a label cannot be used: {error}") from error
        return partial(classify_embeddings, prompts=vectors, labels=tuple(prompts), logit_scale=self._clip.logit_scale)

    def _embedded(self, images: Pictures, chosen: Sequence[LoadedFilter]) -> Iterator[list[np.ndarray]]:
        return (self._images.embed(np.stack(batch), chosen) for batch in self._batches(images, self.prepare))

    def _batches(self, images: Pictures, prepare: Callable[[Picture], np.ndarray]) -> Iterator[list[np.ndarray]]:
        size = self._engines["image"].max_batch
        return batched(prefetch(each_picture(images), prepare, size, min(usable_cores(), MAX_DECODERS)), size)


def _open_filters(engines: EngineSet, default: str | Path) -> FilterCache:
    return FilterCache(engines.bundle, default)


def _open_texts(engines: EngineSet) -> TextEncoder:
    return TextEncoder(engines.bundle, engines["text"])


def _open_label_cache(texts: Lazy[TextEncoder]) -> Callable[[Prompts, LoadedFilter], np.ndarray]:
    encoder = texts.get()

    def vectors(prompts: Prompts, chosen: LoadedFilter) -> np.ndarray:
        by_template = (encoder.embed(column, chosen) for column in zip(*prompts, strict=True))
        return l2_normalise(reduce(np.add, by_template))

    return lru_cache(LABEL_CACHE_SIZE)(vectors)
