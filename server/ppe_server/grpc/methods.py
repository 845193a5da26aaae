"""The methods of the gRPC contract. Each turns its message into a call of the service, and the result into one."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import numpy as np

from ppe_sdk.editing.arguments import stack_edits
from ppe_sdk.editing.photos.face import Face
from ppe_sdk.editing.photos.face_search import FaceChoice
from ppe_sdk.errors import InputError
from ppe_sdk.images.photo import Picture
from ppe_sdk.remote import messages
from ppe_sdk.remote import ppe_pb2 as pb
from ppe_server.core.service import FaceSelection, PictureDecoders, Service

Method = Callable[[Service, Any], Awaitable[Any]]


def unary_methods(max_message_bytes: int) -> dict[str, Method]:
    """By their names in the contract."""
    return {
        "Edit": edit,
        "Invert": _invert,
        "Sample": _sample,
        "Render": _render,
        "EmbedImages": _embed_images,
        "EmbedTexts": _embed_texts,
        "Classify": _classify,
        "FindWriting": _find_writing,
        "Info": partial(_info, max_message_bytes),
    }


async def edit(service: Service, request: pb.EditRequest) -> pb.EditResponse:
    encode = partial(messages.write_edit, encoding=messages.check_encoding(request.encoding))
    edits = stack_edits(
        (change.text, change.strength if change.HasField("strength") else 1) for change in request.changes
    )

    def decode() -> tuple[Picture | Face, FaceSelection]:
        if request.HasField("face"):
            return messages.read_face(request.face), FaceSelection()
        return _read_photo(request.photo)

    match request.WhichOneof("source"):
        case None:
            raise InputError("an edit needs a photo, a face or a latent")
        case "latent":
            return await service.edit_latent(
                messages.read_floats(request.latent), edits, encode, instant=request.instant
            )
        case _:
            return await service.edit_photo(decode, edits, encode, instant=request.instant, plain=request.plain)


async def _invert(service: Service, request: pb.InvertRequest) -> pb.Face:
    return await service.invert(partial(_read_photo, request), partial(messages.write_face, with_photo=False))


async def _sample(service: Service, request: pb.SampleRequest) -> pb.Floats:
    return await service.sample(request.count, request.seed, messages.write_floats)


async def _render(service: Service, request: pb.RenderRequest) -> pb.Picture:
    encode = partial(messages.write_picture_message, encoding=messages.check_encoding(request.encoding))
    return await service.render(messages.read_floats(request.latent), encode)


async def _embed_images(service: Service, request: pb.ImagesRequest) -> pb.Floats:
    return messages.write_floats(await service.embed_images(_decoders(request), request.filter))


async def _embed_texts(service: Service, request: pb.TextsRequest) -> pb.Floats:
    return messages.write_floats(await service.embed_texts(request.texts, request.filter))


async def _classify(service: Service, request: pb.ClassifyRequest) -> pb.ClassifyResponse:
    images = request.images
    results = await service.classify(_decoders(images), request.labels, request.prompt_template, images.filter)
    rows = np.stack([result.probabilities for result in results]) if results else np.empty((0, 0))
    return pb.ClassifyResponse(
        labels=results[0].labels if results else [],
        probabilities=messages.write_floats(rows),
        likeliest=[result.label for result in results],
    )


async def _find_writing(service: Service, request: pb.ImagesRequest) -> pb.WritingResponse:
    response = pb.WritingResponse()
    for found in await service.find_writing(_decoders(request), request.filter):
        boxes = [pb.Box(left=left, top=top, right=right, bottom=bottom) for left, top, right, bottom in found.boxes]
        response.pictures.add(
            amount=found.amount, score=found.score, boxes=boxes, grid=messages.write_floats(found.grid)
        )
    return response


async def _info(max_message_bytes: int, service: Service, request: pb.InfoRequest) -> pb.InfoResponse:
    info = service.info
    response = pb.InfoResponse(
        version=info.version,
        bundle_id=info.bundle_id,
        components=info.components,
        clip=info.clip,
        filters=info.filters,
        trained=info.trained,
        engines=info.engines,
        max_message_bytes=max_message_bytes,
    )
    if generator := info.generator:
        response.generator, response.resolution = generator.name, generator.resolution
        response.latent_rows, response.latent_width = generator.latent_shape
    return response


def _read_photo(request: pb.InvertRequest) -> tuple[Picture, FaceSelection]:
    face: FaceChoice = "all" if request.all_faces else None
    landmarks = messages.read_floats(request.landmarks) if request.HasField("landmarks") else None
    selection = FaceSelection(request.face if request.HasField("face") else face, request.aligned, landmarks)
    return messages.read_picture_message(request.picture), selection


def _decoders(request: pb.ImagesRequest) -> PictureDecoders:
    return [partial(messages.read_picture_message, picture) for picture in request.pictures]
