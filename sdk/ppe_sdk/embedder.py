"""CLIP embeddings of pictures and texts."""

import os
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from PIL import Image

from ppe_sdk.batching import batched
from ppe_sdk.bundle import Bundle
from ppe_sdk.engine_owner import EngineOwner
from ppe_sdk.errors import InputError
from ppe_sdk.files import PathLike
from ppe_sdk.pictures import Picture, centre_square, read_picture
from ppe_sdk.text_encoder import TextEncoder, unit_rows

FILTERS = ("none",)
# Each holds one decoded picture, so this also bounds memory.
MAX_DECODERS = 8


class Embedder(EngineOwner):
    """Safe to call from several threads."""

    def __init__(
        self, bundle: PathLike | None = None, filter: str = "none", backend: str = "auto", precision: str = "auto"
    ) -> None:
        if filter not in FILTERS:
            raise InputError(f"unknown filter {filter!r}: choose from {', '.join(FILTERS)}")
        opened = Bundle(bundle)
        super().__init__(opened, ["image", "text"], backend, precision)
        self._clip = opened.manifest.clip
        self._texts = TextEncoder(opened, self._engines["text"])

    def embed_images(self, images: Picture | Iterable[Picture]) -> np.ndarray:
        """Float32 unit rows [N,D]. A picture is a path, encoded bytes, a PIL image or a uint8 RGB array."""
        one_array = isinstance(images, np.ndarray) and images.ndim in (2, 3)
        if one_array or isinstance(images, str | bytes) or not isinstance(images, Iterable):
            images = [images]  # type: ignore[list-item]
        engine = self._engines["image"]
        rows = [np.empty((0, self._clip.dimensions), np.float32)]
        with ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_DECODERS)) as decoders:
            # Pictures in memory are prepared as they come, since an iterator may reuse or close them afterwards.
            jobs = (
                self._prepare(image)
                if isinstance(image, Image.Image | np.ndarray)
                else decoders.submit(self._prepare, image)
                for image in images
            )
            for batch in batched(jobs, engine.max_batch):
                pixels = np.stack([job.result() if isinstance(job, Future) else job for job in batch])
                rows.append(unit_rows(engine.run(pixels=pixels)["embeddings"]))
        return np.concatenate(rows)

    def embed_texts(self, texts: str | Iterable[str]) -> np.ndarray:
        """Float32 unit rows [N,D]. A text past 77 tokens is refused, not cut."""
        return self._texts.embed([texts] if isinstance(texts, str) else texts)

    def _prepare(self, image: Picture) -> np.ndarray:
        return centre_square(read_picture(image), self._clip.image_size)
