"""What each call of the contract does. Nothing of a request is written down."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from importlib.metadata import version
from typing import Any, TypeVar

import numpy as np

from ppe_sdk import BundleError, Editor, Embedder, InputError, PPEError
from ppe_sdk.batching import blaming
from ppe_sdk.bundle import Bundle
from ppe_sdk.classification import TEMPLATE
from ppe_sdk.filters import NONE, ROBUST
from ppe_sdk.images.photo import Photo
from ppe_sdk.latents import as_latents
from ppe_sdk.runtimes.threads import usable_cores
from ppe_sdk.wire import MAX_PICTURES, MAX_SAMPLES, MAX_TEXTS, convert
from ppe_sdk.wire import ppe_pb2 as pb
from ppe_server.batcher import Batcher
from ppe_server.metrics import Metrics

T = TypeVar("T")


class Service:
    """Its coroutines bear the contract's names."""

    def __init__(self, bundle: Bundle, backend: str, precision: str, metrics: Metrics, max_message: int) -> None:
        self._bundle, self._max_message = bundle, max_message
        with ExitStack() as opened:
            self._embedder = opened.enter_context(Embedder(bundle.folder, NONE, backend, precision))
            self._maybe_editor = None
            if bundle.manifest.generator is not None:
                self._maybe_editor = opened.enter_context(Editor(bundle.folder, backend, precision))
                self._maybe_editor.warm_up()
            self._engines = self._embedder.engines + (self._maybe_editor.engines if self._maybe_editor else [])
            self._components = self._embedder.components | (self._maybe_editor.components if self._maybe_editor else {})
            sizes = {report.graph: report.max_batch for report in self._engines}

            def batcher(graph: str, run: Callable[[Any, list], Any]) -> Batcher:
                return opened.enter_context(closing(Batcher(run, sizes.get(graph, 1), metrics.batches(graph))))

            self._edits = batcher("edit", self._edit_latents)
            self._images = batcher("image", lambda key, items: getattr(self._embedder, key[0])(items, **dict(key[1:])))
            self._texts = batcher("text", lambda name, items: self._embedder.embed_texts(items, filter=name))
            # Only these threads hold decoded photos, which bounds memory. Slow photos hold up nothing else.
            threads = max(2, min(usable_cores(), 16))
            self._photos, self._codecs = (opened.enter_context(ThreadPoolExecutor(threads)) for _ in range(2))
            self._opened = opened.pop_all()

    def check(self) -> None:
        """Raises if an engine no longer works."""
        for owner in filter(None, [self._embedder, self._maybe_editor]):
            owner.check()

    def close(self) -> None:
        self._opened.close()

    async def Edit(self, request: pb.EditRequest) -> pb.EditResponse:
        encoding, source = convert.check_encoding(request.encoding), request.WhichOneof("source")
        edits: dict[str, float] = {}
        for change in request.changes:
            edits[change.text] = edits.get(change.text, 0) + (change.strength if change.HasField("strength") else 1)
        if source is None:
            raise InputError("an edit needs a photo, a face or a latent")
        if source != "latent":
            return await _on(self._photos, self._edit_photo, request, edits)
        try:
            (edit,) = await self._edits.submit(request.instant, [(convert.read_floats(request.latent), edits)])
        except PPEError as error:
            error.item = None
            raise
        return await _on(self._codecs, convert.write_edit, edit, encoding)

    async def Invert(self, request: pb.InvertRequest) -> pb.Face:
        def invert() -> pb.Face:
            face = self._editor.invert(convert.read_picture(request.picture), **convert.read_choice(request))
            return convert.write_face(face, with_photo=False)

        return await _on(self._photos, invert)

    async def Sample(self, request: pb.SampleRequest) -> pb.Floats:
        _at_most(MAX_SAMPLES, request.count, "faces")
        return await _on(self._codecs, lambda: convert.write_floats(self._editor.sample(request.count, request.seed)))

    async def Render(self, request: pb.RenderRequest) -> pb.Picture:
        encoding = convert.check_encoding(request.encoding)
        (image,) = await self._edits.submit(None, [(convert.read_floats(request.latent), None)])
        return await _on(self._codecs, convert.write_picture, Photo(image, generated=True), encoding)

    async def EmbedImages(self, request: pb.ImagesRequest) -> pb.Floats:
        return convert.write_floats(np.asarray(await self._for_pictures("embed_images", request)))

    async def EmbedTexts(self, request: pb.TextsRequest) -> pb.Floats:
        _at_most(MAX_TEXTS, len(request.texts), "texts")
        return convert.write_floats(np.asarray(await self._texts.submit(request.filter or ROBUST, list(request.texts))))

    async def Classify(self, request: pb.ClassifyRequest) -> pb.ClassifyResponse:
        options = {"labels": tuple(request.labels), "template": request.prompt_template or TEMPLATE}
        results = await self._for_pictures("classify", request.images, **options)
        rows = np.stack([result.probabilities for result in results]) if results else np.empty((0, 0))
        return pb.ClassifyResponse(
            labels=results[0].labels if results else [],
            probabilities=convert.write_floats(rows),
            likeliest=[result.label for result in results],
        )

    async def FindWriting(self, request: pb.ImagesRequest) -> pb.WritingResponse:
        response = pb.WritingResponse()
        for found in await self._for_pictures("find_writing", request):
            boxes = [pb.Box(left=left, top=top, right=right, bottom=bottom) for left, top, right, bottom in found.boxes]
            response.pictures.add(
                amount=found.amount, score=found.score, boxes=boxes, grid=convert.write_floats(found.grid)
            )
        return response

    async def Info(self, request: pb.InfoRequest) -> pb.InfoResponse:
        manifest = self._bundle.manifest
        response = pb.InfoResponse(
            version=version("ppe-sdk"),
            bundle_id=self._embedder.bundle_id,
            clip=manifest.clip.public_name,
            filters=self._embedder.filters,
            engines=dict.fromkeys(map(str, self._engines)),
            max_message_bytes=self._max_message,
            components=self._components,
        )
        if generator := manifest.generator:
            response.generator, response.resolution = generator.name, generator.resolution
            response.latent_rows, response.latent_width = generator.latent_rows, generator.latent_width
            response.trained.update(self._editor.trained)
        return response

    @property
    def _editor(self) -> Editor:
        if self._maybe_editor is None:
            raise BundleError("the server's bundle has no generator, only embeddings")
        return self._maybe_editor

    def _edit_latents(self, instant: bool | None, items: list[tuple[np.ndarray, Any]]) -> Sequence:
        """None for `instant` means to render them as they are."""
        latents, edits = zip(*items, strict=True)
        if instant is not None:
            return self._editor.edit_batch(latents, edits, instant=instant)
        checked = []
        for number, latent in enumerate(latents):
            with blaming(number):
                checked.append(as_latents(latent, self._bundle.generator.latent_shape, batch=False))
        return list(self._editor.render(np.concatenate(checked)))

    def _edit_photo(self, request: pb.EditRequest, edits: dict[str, float]) -> pb.EditResponse:
        edit = partial(self._editor.edit, edits=edits, instant=request.instant, plain=request.plain)
        if request.HasField("face"):
            return convert.write_edit(edit(convert.read_face(request.face)), request.encoding)
        picture = convert.read_picture(request.photo.picture)
        return convert.write_edit(edit(picture, **convert.read_choice(request.photo)), request.encoding)

    async def _for_pictures(self, call: str, request: pb.ImagesRequest, **options: Any) -> Sequence:
        _at_most(MAX_PICTURES, len(request.pictures), "pictures")

        def prepare(number: int) -> np.ndarray:
            with blaming(number):
                return self._embedder.prepare(convert.read_picture(request.pictures[number]), call == "find_writing")

        jobs = [_on(self._codecs, prepare, number) for number in range(len(request.pictures))]
        try:
            prepared = [await job for job in jobs]
        finally:
            for job in jobs:
                if not job.cancel() and not job.cancelled():
                    job.exception()  # Seen, so that asyncio does not log it.
        return await self._images.submit((call, ("filter", request.filter or ROBUST), *options.items()), prepared)


def _on(pool: ThreadPoolExecutor, function: Callable[..., T], *arguments: Any) -> asyncio.Future[T]:
    """Cancelling it drops the work, unless that has begun."""
    return asyncio.get_running_loop().run_in_executor(pool, function, *arguments)


def _at_most(limit: int, count: int, what: str) -> None:
    if count > limit:
        raise InputError(f"one request to a server takes at most {limit:,} {what}, not {count:,}")
