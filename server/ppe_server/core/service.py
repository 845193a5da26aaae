"""What each call does, in the SDK's own types. Nothing of a request is written down.

A protocol gives large inputs as functions that decode them, and takes large results through an `encode` function. Both
then run on the service's threads, so the event loop stays free, and only those threads hold decoded photos.
"""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np

from ppe_sdk.bundle.manifest import GeneratorInfo
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.clip.filters import NO_FILTER, ROBUST
from ppe_sdk.editing.arguments import Source
from ppe_sdk.editing.editor import Editor
from ppe_sdk.editing.photos.face import Face
from ppe_sdk.editing.photos.face_search import FaceChoice, FoundFace
from ppe_sdk.editing.plan import Step
from ppe_sdk.editing.result import Edit
from ppe_sdk.embedding.classification import TEMPLATE, Classification
from ppe_sdk.embedding.embedder import Embedder
from ppe_sdk.embedding.text_spotting import Writing
from ppe_sdk.errors import BundleError, InputError, PPEError
from ppe_sdk.images.photo import Photo, Picture
from ppe_sdk.item_errors import tag_item_errors
from ppe_sdk.remote.limits import MAX_PICTURES, MAX_SAMPLES, MAX_TEXTS
from ppe_sdk.runtimes.threads import usable_cores
from ppe_server.core import batched_calls
from ppe_server.core.batcher import BatchedCall, Batcher
from ppe_server.metrics import Metrics

PictureDecoders = Sequence[Callable[[], Picture]]

LEAST_THREADS, MOST_THREADS = 2, 16


@dataclass(frozen=True)
class FaceSelection:
    """Which of a photo's faces is meant, as `Editor.invert` takes it."""

    face: FaceChoice = None
    aligned: bool = False
    landmarks: Any = None


@dataclass(frozen=True)
class EditOptions:
    """As `Editor.edit` takes them."""

    instant: bool = False
    plain: bool = False
    like: Picture | None = None
    mask: Picture | None = None
    size: int | None = None


@dataclass(frozen=True)
class ServerInfo:
    version: str
    bundle_id: str
    components: dict[str, str]
    clip: str
    filters: list[str]
    generator: GeneratorInfo | None
    trained: dict[str, str]
    # What runs each graph.
    engines: list[str]


class Service:
    """Making one opens and warms the engines, which takes seconds. An empty filter or template is the default."""

    def __init__(self, bundle: Bundle, backend: str, precision: str, metrics: Metrics) -> None:
        with ExitStack() as opened:
            self._embedder = opened.enter_context(Embedder(bundle.folder, NO_FILTER, backend, precision))
            self._optional_editor = editor = None
            if bundle.manifest.generator is not None:
                self._optional_editor = editor = opened.enter_context(Editor(bundle.folder, backend, precision))
                editor.warm_up()
            engines = self._embedder.engines + (editor.engines if editor else [])
            self.info = ServerInfo(
                version=version("ppe-sdk"),
                bundle_id=self._embedder.bundle_id,
                components=self._embedder.components | (editor.components if editor else {}),
                clip=bundle.manifest.clip.public_name,
                filters=self._embedder.filters,
                generator=bundle.manifest.generator,
                trained=editor.trained if editor else {},
                engines=list(dict.fromkeys(map(str, engines))),
            )
            batch_sizes = {report.graph: report.max_batch for report in engines}
            self._latent_batcher, self._image_batcher, self._text_batcher = (
                opened.enter_context(closing(Batcher(batch_sizes.get(graph, 1), metrics.batches(graph))))
                for graph in ("edit", "image", "text")
            )
            # Two pools, so that slow photos hold up nothing else.
            threads = max(LEAST_THREADS, min(usable_cores(), MOST_THREADS))
            self._photo_threads = opened.enter_context(ThreadPoolExecutor(threads))
            self._codec_threads = opened.enter_context(ThreadPoolExecutor(threads))
            self._opened = opened.pop_all()

    def check(self) -> None:
        """Raises if an engine no longer works."""
        self._embedder.check()
        if self._optional_editor is not None:
            self._optional_editor.check()

    def close(self) -> None:
        self._opened.close()

    async def edit[T](
        self,
        decode: Callable[[], tuple[Source, FaceSelection, EditOptions]],
        edits: dict[str, float],
        encode: Callable[[Edit], T],
    ) -> T:
        def work() -> T:
            editor = self._editor
            source, selection, options = decode()
            return encode(editor.edit(source, edits, **vars(selection), **vars(options)))

        return await _run_on(self._photo_threads, work)

    async def plan(self, edits: dict[str, float], decode: Callable[[], EditOptions], has_like: bool) -> Sequence[Step]:
        def work() -> Sequence[Step]:
            editor, options = self._editor, decode()
            return editor.plan(edits, instant=options.instant, plain=options.plain, like=options.like)

        return await _run_on(self._photo_threads if has_like else self._codec_threads, work)

    async def faces(self, decode: Callable[[], Picture]) -> Sequence[FoundFace]:
        return await _run_on(self._photo_threads, lambda: self._editor.faces(decode()))

    async def parse[T](
        self, decode: Callable[[], tuple[Picture | Face, FaceSelection]], encode: Callable[[np.ndarray], T]
    ) -> T:
        def work() -> T:
            editor = self._editor
            source, selection = decode()
            return encode(editor.parse(source, **vars(selection)))

        return await _run_on(self._photo_threads, work)

    async def edit_latent[T](
        self, latent: np.ndarray, edits: dict[str, float], encode: Callable[[Edit], T], *, instant: bool = False
    ) -> T:
        """With no other options, so that it can share a batch."""
        try:
            (edit,) = await self._latent_batcher.submit(
                batched_calls.EditLatents(self._editor, instant), [(latent, edits)]
            )
        except PPEError as error:
            error.item = None  # The caller gave no list.
            raise
        return await _run_on(self._codec_threads, encode, edit)

    async def invert[T](self, decode: Callable[[], tuple[Picture, FaceSelection]], encode: Callable[[Face], T]) -> T:
        def work() -> T:
            editor = self._editor
            picture, selection = decode()
            return encode(editor.invert(picture, **vars(selection)))

        return await _run_on(self._photo_threads, work)

    async def sample[T](self, count: int, seed: int, encode: Callable[[np.ndarray], T]) -> T:
        _check_count(count, MAX_SAMPLES, "faces")
        return await _run_on(self._codec_threads, lambda: encode(self._editor.sample(count, seed)))

    async def render[T](self, latent: np.ndarray, encode: Callable[[Photo], T]) -> T:
        editor = self._editor
        assert self.info.generator is not None
        call = batched_calls.RenderLatents(editor, self.info.generator.latent_shape)
        (image,) = await self._latent_batcher.submit(call, [latent])
        return await _run_on(self._codec_threads, encode, Photo(image, generated=True))

    async def embed_texts(self, texts: Sequence[str], filter: str = "") -> np.ndarray:
        _check_count(len(texts), MAX_TEXTS, "texts")
        call = batched_calls.EmbedTexts(self._embedder, filter or ROBUST)
        return np.asarray(await self._text_batcher.submit(call, list(texts)))

    async def embed_images(self, pictures: PictureDecoders, filter: str = "") -> np.ndarray:
        return np.asarray(
            await self._for_pictures(batched_calls.EmbedImages(self._embedder, filter or ROBUST), pictures)
        )

    async def classify(
        self, pictures: PictureDecoders, labels: Sequence[str], template: str = "", filter: str = ""
    ) -> Sequence[Classification]:
        call = batched_calls.Classify(self._embedder, filter or ROBUST, tuple(labels), template or TEMPLATE)
        return await self._for_pictures(call, pictures)

    async def find_writing(self, pictures: PictureDecoders, filter: str = "") -> Sequence[Writing]:
        return await self._for_pictures(
            batched_calls.FindWriting(self._embedder, filter or ROBUST), pictures, whole=True
        )

    @property
    def _editor(self) -> Editor:
        if self._optional_editor is None:
            raise BundleError("the server's bundle has no generator, only embeddings")
        return self._optional_editor

    async def _for_pictures(self, call: BatchedCall, pictures: PictureDecoders, whole: bool = False) -> Sequence:
        _check_count(len(pictures), MAX_PICTURES, "pictures")

        def prepare(number: int) -> np.ndarray:
            with tag_item_errors(number):
                return self._embedder.prepare(pictures[number](), whole)

        futures = [_run_on(self._codec_threads, prepare, number) for number in range(len(pictures))]
        try:
            prepared = [await future for future in futures]
        finally:
            for future in futures:
                if not future.cancel() and not future.cancelled():
                    future.exception()  # Seen, so that asyncio does not log it.
        return await self._image_batcher.submit(call, prepared)


def _run_on[T](pool: ThreadPoolExecutor, function: Callable[..., T], *arguments: Any) -> asyncio.Future[T]:
    """Cancelling it drops the work, unless that has begun."""
    return asyncio.get_running_loop().run_in_executor(pool, function, *arguments)


def _check_count(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"one request to a server takes at most {limit:,} {what}, not {count:,}")
