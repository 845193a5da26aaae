"""`Editor`'s and `Embedder`'s calls, on a server."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from typing import Any, Self

import numpy as np

from ppe_sdk.batching import batched
from ppe_sdk.clip.filters import ROBUST, FilterChoice, check_filter_count
from ppe_sdk.clip.tokenizer import MAX_CHARACTERS, clean_text
from ppe_sdk.concurrency import Lazy
from ppe_sdk.editing.arguments import (
    Edits,
    Source,
    batch_rows,
    check_no_face_choice,
    check_size,
    is_picture,
    weighted_edits,
)
from ppe_sdk.editing.latents import as_latents, check_sample_request
from ppe_sdk.editing.masks import read_mask
from ppe_sdk.editing.photos.face import Face
from ppe_sdk.editing.photos.face_search import FaceChoice, FoundFace
from ppe_sdk.editing.plan import Step
from ppe_sdk.editing.result import Edit
from ppe_sdk.embedding.classification import TEMPLATE, Classification, Templates, check_templates, prompts_for
from ppe_sdk.embedding.text_spotting import Writing
from ppe_sdk.errors import BundleError, InputError, PPEError
from ppe_sdk.files import PathLike
from ppe_sdk.images.photo import Encoded, Picture, Pictures, each_picture, is_file_object
from ppe_sdk.images.reading import UNNAMED, read_encoded, read_photo
from ppe_sdk.item_errors import tag_item_errors
from ppe_sdk.remote import messages
from ppe_sdk.remote import ppe_pb2 as pb
from ppe_sdk.remote.channel import Channel

ENCODINGS = {"raw": pb.ENCODING_RAW, "png": pb.ENCODING_PNG, "jpeg": pb.ENCODING_JPEG}
# A request of several pictures ends at this many, or past this size.
PICTURES_A_REQUEST, BYTES_A_REQUEST = 64, 8_000_000
TEXTS_A_REQUEST, IN_FLIGHT = 1024, 4
# The bytes of a request that are not its picture.
ROOM_FOR_OPTIONS = 100_000


class Client:
    """Safe to call from several threads. Its calls, results and errors are those of `Editor` and `Embedder`.

    An address that is not loopback gets TLS, unless it starts with http://. `ca` is the certificate to trust, and
    `token` defaults to PPE_TOKEN. `timeout` is each request's deadline, its retries included. Pictures come back as
    "raw" pixels or "png", which are lossless, or as "jpeg". Calls go in turn to each replica that the address's name
    stands for, or to each of several IPv4 addresses with commas between.
    """

    def __init__(
        self,
        address: str = "127.0.0.1:50051",
        filter: str = ROBUST,
        *,
        token: str | None = None,
        ca: PathLike | None = None,
        timeout: float = 60.0,
        encoding: str = "raw",
    ) -> None:
        if encoding not in ENCODINGS:
            raise InputError(f"unknown encoding {encoding!r}: choose from {', '.join(ENCODINGS)}")
        self._encoding, self._default = ENCODINGS[encoding], _name(filter)
        self._channel = Channel(address, token or os.environ.get("PPE_TOKEN"), ca, timeout)
        self._fixed_info = Lazy(partial(_ask_info, self._channel))

    def info(self) -> pb.InfoResponse:
        return _ask_info(self._channel)

    @property
    def bundle_id(self) -> str:
        return self.info().bundle_id

    @property
    def trained(self) -> dict[str, str]:
        return dict(self.info().trained)

    @property
    def filters(self) -> list[str]:
        return list(self.info().filters)

    @property
    def components(self) -> dict[str, str]:
        return dict(self.info().components)

    def sample(self, count: int, seed: int = 0) -> np.ndarray:
        check_sample_request(count, seed)
        if seed >= 2**64:
            raise InputError("a seed for a server must be below 2 to the power of 64")
        return messages.read_floats(self._channel.call("Sample", pb.SampleRequest(count=count, seed=seed)))

    def render(self, latents: np.ndarray) -> np.ndarray:
        latents = as_latents(latents, self._latent_shape, batch=True)
        images = np.empty((len(latents), self._fixed.resolution, self._fixed.resolution, 3), np.uint8)

        def fill(row: int) -> None:
            request = pb.RenderRequest(latent=messages.write_floats(latents[row]), encoding=self._encoding)
            images[row] = read_photo(messages.read_picture_message(self._channel.call("Render", request))).pixels

        _together(fill, range(len(latents)))
        return images

    def faces(self, picture: Picture) -> list[FoundFace]:
        with _naming([picture]):
            answer = self._channel.call("FindFaces", self._picture(picture))
        return [FoundFace((face.left, face.top, face.right, face.bottom), face.score) for face in answer.faces]

    def parse(
        self, source: Picture | Face, *, face: FaceChoice = None, aligned: bool = False, landmarks: Any = None
    ) -> np.ndarray:
        self._put_photo(request := pb.ParseRequest(), source, face, aligned, landmarks)
        with _naming([source]):
            return messages.read_mask(self._channel.call("Parse", request).parts)

    def plan(
        self,
        edits: Edits,
        strength: float = 1.0,
        *,
        instant: bool = False,
        plain: bool = False,
        like: Picture | None = None,
    ) -> tuple[Step, ...]:
        request = pb.PlanRequest(changes=_changes(edits, strength), instant=instant, plain=plain, like=self._like(like))
        return messages.read_steps(self._channel.call("Plan", request).steps)

    def invert(
        self, picture: Picture, *, face: FaceChoice = None, aligned: bool = False, landmarks: Any = None
    ) -> Face:
        message = self._picture(picture)
        with _naming([picture]):
            found = self._channel.call("Invert", messages.write_photo(message, face, aligned, landmarks))
        return messages.read_face(found, read_photo(messages.read_picture_message(message)))

    def edit(
        self,
        source: Source,
        edits: Edits,
        strength: float = 1.0,
        *,
        instant: bool = False,
        face: FaceChoice = None,
        aligned: bool = False,
        landmarks: Any = None,
        plain: bool = False,
        like: Picture | None = None,
        mask: Picture | None = None,
        size: int | None = None,
    ) -> Edit:
        check_size(size)
        request = pb.EditRequest(
            changes=_changes(edits, strength),
            instant=instant,
            plain=plain,
            encoding=self._encoding,
            like=self._like(like),
            mask=None if mask is None else messages.write_mask(read_mask(mask)),
            size=size,
        )
        if is_picture(source) or isinstance(source, Face):
            self._put_photo(request, source, face, aligned, landmarks)
        else:
            check_no_face_choice(face, aligned, landmarks)
            request.latent.CopyFrom(messages.write_floats(as_latents(source, self._latent_shape, batch=False)[0]))
        with _naming([source]):
            return messages.read_edit(self._channel.call("Edit", request))

    def edit_batch(
        self,
        sources: np.ndarray | Sequence[Source],
        edits: Edits | Sequence[Edits],
        strength: float | Sequence[float] = 1.0,
        *,
        instant: bool = False,
        face: FaceChoice = None,
        aligned: bool = False,
        plain: bool = False,
        like: Picture | None = None,
        size: int | None = None,
    ) -> list[Edit]:
        rows, message = batch_rows(sources, edits, strength), self._like(like)
        like = None if message is None else messages.read_picture_message(message)  # An open file is read once.

        def one(number: int) -> Edit:
            with tag_item_errors(number):
                return self.edit(
                    *rows[number], instant=instant, face=face, aligned=aligned, plain=plain, like=like, size=size
                )

        return _together(one, range(len(rows)))

    def embed_images(self, images: Pictures, *, filter: FilterChoice = None) -> np.ndarray:
        return np.concatenate(list(map(messages.read_floats, self._for_pictures("EmbedImages", images, filter))))

    def embed_images_per_filter(self, images: Pictures, filters: Sequence[FilterChoice]) -> list[np.ndarray]:
        check_filter_count(filters)
        first, *more = map(self._filter, filters)
        if not more:
            return [self.embed_images(images, filter=first)]

        def request(pictures: pb.ImagesRequest) -> pb.PerFilterRequest:
            return pb.PerFilterRequest(images=pictures, more_filters=more)

        answers = self._for_pictures("EmbedImagesPerFilter", images, first, request)
        parts = zip(*(map(messages.read_floats, answer.embeddings) for answer in answers), strict=True)
        return list(map(np.concatenate, parts))

    def embed_texts(
        self, texts: str | Iterable[str], *, filter: FilterChoice = None, truncate: bool = False
    ) -> np.ndarray:
        rows: list[np.ndarray] = []
        for batch in list(batched([texts] if isinstance(texts, str) else texts, TEXTS_A_REQUEST)) or [[]]:
            request = pb.TextsRequest(filter=self._filter(filter), truncate=truncate)
            with _counting_from(TEXTS_A_REQUEST * len(rows)):
                for number, text in enumerate(batch):
                    with tag_item_errors(number):
                        is_plain = isinstance(text, str) and text.isascii() and len(text) <= MAX_CHARACTERS
                        request.texts.append(text if is_plain else clean_text(text, truncate))
                rows.append(messages.read_floats(self._channel.call("EmbedTexts", request)))
        return np.concatenate(rows)

    def classify(
        self, images: Pictures, labels: Sequence[str], *, template: Templates = TEMPLATE, filter: FilterChoice = None
    ) -> list[Classification]:
        first, *more = templates = check_templates(template)
        names = tuple(prompts_for(labels, templates))
        if more and "model" not in self._fixed.components:
            raise BundleError("the server's release takes only one template: upgrade it")

        def request(pictures: pb.ImagesRequest) -> pb.ClassifyRequest:
            return pb.ClassifyRequest(
                images=pictures, labels=map(clean_text, names), prompt_template=first, more_templates=more
            )

        answers = self._for_pictures("Classify", images, filter, request)
        return [Classification(names, row) for answer in answers for row in messages.read_floats(answer.probabilities)]

    def find_writing(self, images: Pictures, *, filter: FilterChoice = None) -> list[Writing]:
        answers = self._for_pictures("FindWriting", images, filter)
        return [Writing(messages.read_floats(found.grid)) for answer in answers for found in answer.pictures]

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def _fixed(self) -> pb.InfoResponse:
        """For what a server never changes while it runs."""
        return self._fixed_info.get()

    @property
    def _latent_shape(self) -> tuple[int, int]:
        if not self._fixed.generator:
            raise BundleError("the server's bundle has no generator, only embeddings")
        return self._fixed.latent_rows, self._fixed.latent_width

    def _filter(self, choice: FilterChoice) -> str:
        return self._default if choice is None else _name(choice)

    def _picture(self, picture: Picture, for_editing: bool = True) -> pb.Picture:
        limit = self._fixed.max_message_bytes - ROOM_FOR_OPTIONS
        if isinstance(picture, str | os.PathLike) or is_file_object(picture):
            message = pb.Picture(encoded=read_encoded(picture, limit))
        elif isinstance(picture, Encoded):
            message = pb.Picture(encoded=bytes(picture))
        else:
            message = messages.write_picture_message(read_photo(picture, for_editing=for_editing))
        if message.ByteSize() > limit:
            raise InputError(f"the picture is larger than the {limit // 10**6} MB that the server takes")
        return message

    def _like(self, picture: Picture | None) -> pb.Picture | None:
        return None if picture is None else self._picture(picture, for_editing=False)

    def _put_photo(
        self,
        request: pb.EditRequest | pb.ParseRequest,
        source: Picture | Face,
        face: FaceChoice,
        aligned: bool,
        landmarks: Any,
    ) -> None:
        if isinstance(source, Face):
            check_no_face_choice(face, aligned, landmarks)
            request.face.CopyFrom(messages.write_face(source, with_photo=True))
        else:
            request.photo.CopyFrom(messages.write_photo(self._picture(source), face, aligned, landmarks))

    def _for_pictures(
        self, method: str, images: Pictures, choice: FilterChoice, wrap: Callable[[Any], Any] = lambda request: request
    ) -> Iterator[Any]:
        """At least one answer, so that an empty list is checked and shaped like any other."""
        request, sent, names, size = pb.ImagesRequest(filter=self._filter(choice)), 0, [], 0  # type: ignore[var-annotated]

        def answer() -> Any:
            with _counting_from(sent), _naming(names):
                return self._channel.call(method, wrap(request))

        for number, image in enumerate(each_picture(images)):
            with tag_item_errors(number):
                message = self._picture(image, for_editing=False)
            if names and (len(names) == PICTURES_A_REQUEST or size + message.ByteSize() > BYTES_A_REQUEST):
                yield answer()
                request, sent, names, size = pb.ImagesRequest(filter=request.filter), number, [], 0
            request.pictures.append(message)
            names.append(image if isinstance(image, str | os.PathLike) else None)
            size += message.ByteSize()
        yield answer()


def _ask_info(channel: Channel) -> pb.InfoResponse:
    return channel.call("Info", pb.InfoRequest())


def _changes(edits: Edits, strength: float) -> list[pb.Change]:
    return [
        pb.Change(text=clean_text(_name(text)), strength=amount) for text, amount in weighted_edits(edits, strength)
    ]


def _name(value: Any) -> str:
    if not isinstance(value, str):
        raise InputError(f"a server knows only the names in its own bundle, and no file such as {value}")
    return value


@contextmanager
def _naming(pictures: Sequence[Any]) -> Iterator[None]:
    """The server sees only bytes, so a file's name is put back into its error here."""
    try:
        yield
    except InputError as error:
        picture = pictures[error.item or 0] if pictures else None
        if isinstance(picture, str | os.PathLike) and str(error).startswith((f"{UNNAMED} is", f"{UNNAMED} has")):
            error.args = (os.fspath(picture) + str(error).removeprefix(UNNAMED),)
        raise


@contextmanager
def _counting_from(start: int) -> Iterator[None]:
    try:
        yield
    except PPEError as error:
        error.item = None if error.item is None else start + error.item
        raise


def _together[T, U](call: Callable[[T], U], items: Iterable[T]) -> list[U]:
    pool = ThreadPoolExecutor(IN_FLIGHT)
    try:
        context = copy_context()
        return list(pool.map(lambda item: context.copy().run(call, item), items))
    finally:
        pool.shutdown(cancel_futures=True)
