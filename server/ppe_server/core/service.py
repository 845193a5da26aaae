"""What each call does, in the SDK's own types. Nothing of a request is written down.

A protocol takes large results through an `encode` function, which runs on the work's thread. So the event loop stays
free, and decoded photos are held only while they count against the budget.
"""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from importlib.metadata import version

import numpy as np

from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.editing.editor import Editor
from ppe_sdk.editing.photos.face import Face
from ppe_sdk.editing.photos.face_search import FoundFace
from ppe_sdk.editing.plan import RETOUCH_KINDS, Step
from ppe_sdk.editing.result import Edit
from ppe_sdk.embedding.classification import Classification, Templates
from ppe_sdk.embedding.embedder import OVERSAMPLING, Embedder
from ppe_sdk.embedding.text_spotting import Writing
from ppe_sdk.errors import BundleError, InputError, PPEError
from ppe_sdk.images.photo import Photo
from ppe_sdk.images.reading import decoded_pixels
from ppe_sdk.item_errors import tag_item_errors
from ppe_sdk.remote.limits import MAX_SAMPLES
from ppe_sdk.runtimes.engine_set import EngineSet
from ppe_sdk.runtimes.threads import usable_cores
from ppe_server.core import batched_calls
from ppe_server.core.batcher import BatchedCall, Batcher
from ppe_server.core.pixel_budget import PixelBudget
from ppe_server.core.requests import ChosenFaces, EditOptions, ServerInfo, Upload
from ppe_server.core.scheduler import Call, Scheduler
from ppe_server.metrics import Metrics
from ppe_server.settings import ServerSettings

LEAST_THREADS, MOST_THREADS = 2, 16
# A request of no more items may share a batch. A longer one takes turns instead.
FEW_ITEMS = {"edit": 1, "image": 4, "text": 16}


class Service:
    """Making one opens and warms the engines, which takes seconds. An empty filter is the default."""

    def __init__(self, bundle: Bundle, settings: ServerSettings, metrics: Metrics) -> None:
        with ExitStack() as opened:
            engines = opened.enter_context(closing(EngineSet(bundle.folder, settings.backend, settings.precision)))
            self.default_filter, self._embedder = settings.filter, Embedder(engines, settings.filter)
            self._optional_editor = editor = Editor(engines) if bundle.manifest.generator else None
            engines.open(*bundle.manifest.graphs)
            self.info = ServerInfo(
                version=version("ppe-sdk"),
                bundle_id=self._embedder.bundle_id,
                components=self._embedder.components | (editor.components if editor else {}),
                clip=bundle.manifest.clip.public_name,
                filters=self._embedder.filters,
                generator=bundle.manifest.generator,
                trained=editor.trained if editor else {},
                engines=list(map(str, self._embedder.engines)),
            )
            self._least_side = OVERSAMPLING * bundle.manifest.clip.image_size
            sizes = {report.graph: report.max_batch for report in self._embedder.engines}
            self._batchers = {
                graph: opened.enter_context(closing(Batcher(sizes.get(graph, 1), metrics.batches(graph))))
                for graph in FEW_ITEMS
            }
            self._places, budget = max(LEAST_THREADS, min(usable_cores(), MOST_THREADS)), PixelBudget(settings.pixels)
            metrics.pixels.set_function(lambda: budget.held)
            scheduler = opened.enter_context(closing(Scheduler(self._places, budget)))
            self._run, self._short_work = scheduler.run, scheduler.short_work
            self._opened = opened.pop_all()

    def check(self) -> None:
        """Raises if an engine no longer works."""
        self._embedder.check()

    def close(self) -> None:
        self._opened.close()

    async def edit[T](
        self,
        call: Call,
        source: ChosenFaces | np.ndarray,
        edits: dict[str, float],
        options: EditOptions,
        encode: Callable[[Edit], T],
    ) -> T:
        """Of a photo, or of a latent."""
        if isinstance(source, np.ndarray) and not (options.like or options.mask or options.size):
            steps = await self.plan(call, edits, EditOptions(options.instant, plain=True))
            if not any(step.kind in RETOUCH_KINDS for step in steps):
                batched = batched_calls.EditLatents(self._editor, options.instant)
                return await self._run(call, partial(encode, await self._one_latent(call, batched, (source, edits))))

        def work() -> T:
            edit: Callable[..., Edit] = partial(self._editor.edit, edits=edits, **options.keywords())
            return encode(source.given_to(edit) if isinstance(source, ChosenFaces) else edit(source))

        photo = source.picture if isinstance(source, ChosenFaces) else None
        *same_size, like = await self._pixels_of(call, [photo, options.mask, options.like])
        return await self._run(call, work, max(same_size) + like, keeps_result=True)

    async def plan(self, call: Call, edits: dict[str, float], options: EditOptions) -> Sequence[Step]:
        plan = partial(self._editor.plan, edits, instant=options.instant, plain=options.plain, like=options.like)
        return await self._on_photo(call, options.like, plan)

    async def faces(self, call: Call, picture: Upload) -> Sequence[FoundFace]:
        return await self._on_photo(call, picture, partial(self._editor.faces, picture))

    async def parse[T](self, call: Call, chosen: ChosenFaces, encode: Callable[[np.ndarray], T]) -> T:
        return await self._on_photo(call, chosen.picture, lambda: encode(chosen.given_to(self._editor.parse)))

    async def invert[T](self, call: Call, chosen: ChosenFaces, encode: Callable[[Face], T]) -> T:
        return await self._on_photo(call, chosen.picture, lambda: encode(chosen.given_to(self._editor.invert)))

    async def sample[T](self, call: Call, count: int, seed: int, encode: Callable[[np.ndarray], T]) -> T:
        check_count(count, MAX_SAMPLES, "faces")
        return await self._run(call, lambda: encode(self._editor.sample(count, seed)))

    async def render[T](self, call: Call, latent: np.ndarray, encode: Callable[[Photo], T]) -> T:
        editor = self._editor
        assert self.info.generator is not None
        image = await self._one_latent(
            call, batched_calls.RenderLatents(editor, self.info.generator.latent_shape), latent
        )
        return await self._run(call, partial(encode, Photo(image, generated=True)))

    async def embed_texts(
        self, call: Call, texts: Sequence[str], filter: str = "", truncate: bool = False
    ) -> np.ndarray:
        batched = batched_calls.EmbedTexts(self._embedder, filter or self.default_filter, truncate)
        return np.asarray(await self._for_items(call, "text", batched, list(texts)))

    async def count_tokens(self, call: Call, texts: Sequence[str]) -> int:
        """Of texts that have been embedded."""
        return await self._run(call, lambda: sum(map(self._embedder.count_tokens, texts))) if texts else 0

    async def embed_images(self, call: Call, pictures: Sequence[Upload], filter: str = "") -> np.ndarray:
        batched = batched_calls.EmbedImages(self._embedder, filter or self.default_filter)
        return np.asarray(await self._for_items(call, "image", batched, await self._prepared(call, pictures)))

    async def embed_images_per_filter(
        self, call: Call, pictures: Sequence[Upload], filters: Sequence[str]
    ) -> list[np.ndarray]:
        prepared, chosen = await self._prepared(call, pictures), [name or None for name in filters]
        return await self._run(call, partial(self._embedder.embed_images_per_filter, prepared, chosen))

    async def classify(
        self, call: Call, pictures: Sequence[Upload], labels: Sequence[str], template: Templates, filter: str = ""
    ) -> Sequence[Classification]:
        classifier = partial(self._embedder.classifier, labels, template=template, filter=filter or None)
        classify_rows = await self._run(call, classifier)
        return await self._run(call, partial(classify_rows, await self.embed_images(call, pictures, filter)))

    async def find_writing(self, call: Call, pictures: Sequence[Upload], filter: str = "") -> Sequence[Writing]:
        batched = batched_calls.FindWriting(self._embedder, filter or self.default_filter)
        return await self._for_items(call, "image", batched, await self._prepared(call, pictures, whole=True))

    @property
    def _editor(self) -> Editor:
        if self._optional_editor is None:
            raise BundleError("the server's bundle has no generator, only embeddings")
        return self._optional_editor

    async def _pixels_of(self, call: Call, pictures: Sequence[Upload | None], least: int | None = None) -> list[int]:
        def measure() -> list[int]:
            return [decoded_pixels(picture, least) if picture else 0 for picture in pictures]

        return await self._run(call, measure) if any(pictures) else measure()

    async def _on_photo[T](self, call: Call, picture: Upload | None, work: Callable[[], T]) -> T:
        (pixels,) = await self._pixels_of(call, [picture])
        return await self._run(call, work, pixels)

    async def _for_items(self, call: Call, graph: str, batched: BatchedCall, items: list) -> Sequence:
        if len(items) > FEW_ITEMS[graph]:
            return await self._run(call, partial(batched, items))
        with self._short_work:
            return await self._batchers[graph].submit(call.client, batched, items)

    async def _one_latent[T](self, call: Call, batched: Callable[[list], Sequence[T]], item: object) -> T:
        try:
            return (await self._for_items(call, "edit", batched, [item]))[0]
        except PPEError as error:
            error.item = None  # The caller gave no list.
            raise

    async def _prepared(self, call: Call, pictures: Sequence[Upload], whole: bool = False) -> list[np.ndarray]:
        """A few at a time. Of several bad ones, the error is the first's."""
        sizes, window = await self._pixels_of(call, pictures, self._least_side), asyncio.Semaphore(self._places)

        async def prepare(number: int) -> np.ndarray:
            async with window:
                with tag_item_errors(number):
                    return await self._run(
                        call, partial(self._embedder.prepare, pictures[number], whole), sizes[number]
                    )

        tasks = [asyncio.create_task(prepare(number)) for number in range(len(pictures))]
        try:
            return [await task for task in tasks]
        finally:
            for task in tasks:
                if not task.cancel() and not task.cancelled():
                    task.exception()  # Seen, so that asyncio does not log it.


def check_count(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"one request to a server takes at most {limit:,} {what}, not {count:,}")
