"""The methods of the gRPC contract. Each turns its message into a call of the service, and the result into one."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ppe_sdk.editing.arguments import stack_edits
from ppe_sdk.editing.photos.face_search import MAX_FACES, FaceChoice
from ppe_sdk.embedding.classification import TEMPLATE
from ppe_sdk.errors import InputError
from ppe_sdk.item_errors import tag_item_errors
from ppe_sdk.remote import messages
from ppe_sdk.remote import ppe_pb2 as pb
from ppe_sdk.remote.limits import MAX_PICTURES, MAX_TEXTS
from ppe_server.core.requests import ChosenFaces, EditOptions, Upload
from ppe_server.core.scheduler import Call
from ppe_server.core.service import Service, check_count

Method = Callable[[Service, Call, Any], Awaitable[Any]]


def unary_methods(max_message_bytes: int) -> dict[str, Method]:
    """By their names in the contract."""
    return {
        "Edit": edit,
        "Plan": _plan,
        "FindFaces": _find_faces,
        "Parse": _parse,
        "Invert": _invert,
        "Sample": _sample,
        "Render": _render,
        "EmbedImages": _embed_images,
        "EmbedImagesPerFilter": _embed_images_per_filter,
        "EmbedTexts": _embed_texts,
        "Classify": _classify,
        "FindWriting": _find_writing,
        "Info": partial(_info, max_message_bytes),
    }


async def edit(service: Service, call: Call, request: pb.EditRequest) -> pb.EditResponse:
    encode = partial(messages.write_edit, encoding=messages.check_encoding(request.encoding))
    if (kind := request.WhichOneof("source")) is None:
        raise InputError("an edit needs a photo, a face or a latent")
    source = messages.read_floats(request.latent) if kind == "latent" else _read_photo_or_face(request)
    options = replace(_read_options(request), mask=request.mask or None, size=request.size or None)
    return await service.edit(call, source, _edits(request), options, encode)


async def _plan(service: Service, call: Call, request: pb.PlanRequest) -> pb.PlanResponse:
    steps = await service.plan(call, _edits(request), _read_options(request))
    return pb.PlanResponse(steps=messages.write_steps(steps))


async def _find_faces(service: Service, call: Call, request: pb.Picture) -> pb.FacesResponse:
    response = pb.FacesResponse()
    for face in await service.faces(call, messages.read_picture_message(request)):
        left, top, right, bottom = face.box
        response.faces.add(left=left, top=top, right=right, bottom=bottom, score=face.score)
    return response


async def _parse(service: Service, call: Call, request: pb.ParseRequest) -> pb.ParseResponse:
    return pb.ParseResponse(parts=await service.parse(call, _read_photo_or_face(request), messages.write_mask))


async def _invert(service: Service, call: Call, request: pb.InvertRequest) -> pb.Face:
    return await service.invert(call, _read_photo(request), partial(messages.write_face, with_photo=False))


async def _sample(service: Service, call: Call, request: pb.SampleRequest) -> pb.Floats:
    return await service.sample(call, request.count, request.seed, messages.write_floats)


async def _render(service: Service, call: Call, request: pb.RenderRequest) -> pb.Picture:
    encode = partial(messages.write_picture_message, encoding=messages.check_encoding(request.encoding))
    return await service.render(call, messages.read_floats(request.latent), encode)


async def _embed_images(service: Service, call: Call, request: pb.ImagesRequest) -> pb.Floats:
    return messages.write_floats(await service.embed_images(call, _read_pictures(request), request.filter))


async def _embed_images_per_filter(service: Service, call: Call, request: pb.PerFilterRequest) -> pb.PerFilterResponse:
    filters = [request.images.filter, *request.more_filters]
    parts = await service.embed_images_per_filter(call, _read_pictures(request.images), filters)
    return pb.PerFilterResponse(embeddings=map(messages.write_floats, parts))


async def _embed_texts(service: Service, call: Call, request: pb.TextsRequest) -> pb.Floats:
    check_count(len(request.texts), MAX_TEXTS, "texts")
    return messages.write_floats(await service.embed_texts(call, request.texts, request.filter, request.truncate))


async def _classify(service: Service, call: Call, request: pb.ClassifyRequest) -> pb.ClassifyResponse:
    images, templates = request.images, [request.prompt_template or TEMPLATE, *request.more_templates]
    results = await service.classify(call, _read_pictures(images), request.labels, templates, images.filter)
    rows = np.stack([result.probabilities for result in results]) if results else np.empty((0, 0))
    return pb.ClassifyResponse(
        labels=results[0].labels if results else [],
        probabilities=messages.write_floats(rows),
        likeliest=[result.label for result in results],
    )


async def _find_writing(service: Service, call: Call, request: pb.ImagesRequest) -> pb.WritingResponse:
    response = pb.WritingResponse()
    for found in await service.find_writing(call, _read_pictures(request), request.filter):
        boxes = [pb.Box(left=left, top=top, right=right, bottom=bottom) for left, top, right, bottom in found.boxes]
        response.pictures.add(
            amount=found.amount, score=found.score, boxes=boxes, grid=messages.write_floats(found.grid)
        )
    return response


async def _info(max_message_bytes: int, service: Service, call: Call, request: pb.InfoRequest) -> pb.InfoResponse:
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


def _edits(request: pb.EditRequest | pb.PlanRequest) -> dict[str, float]:
    return stack_edits(
        (change.text, change.strength if change.HasField("strength") else 1) for change in request.changes
    )


def _read_options(request: pb.EditRequest | pb.PlanRequest) -> EditOptions:
    like = messages.read_picture_message(request.like) if request.HasField("like") else None
    return EditOptions(request.instant, request.plain, like)


def _read_photo_or_face(request: pb.EditRequest | pb.ParseRequest) -> ChosenFaces:
    if request.HasField("face"):
        picture = messages.read_picture_message(request.face.picture)
        return ChosenFaces(picture, inverted=partial(messages.read_face, request.face))
    return _read_photo(request.photo)


def _read_photo(request: pb.InvertRequest) -> ChosenFaces:
    face: FaceChoice = "all" if request.all_faces else None
    if request.HasField("faces"):
        face = request.faces.numbers[: MAX_FACES + 1]
    landmarks = messages.read_floats(request.landmarks) if request.HasField("landmarks") else None
    face = request.face if request.HasField("face") else face
    return ChosenFaces(messages.read_picture_message(request.picture), face, request.aligned, landmarks)


def _read_pictures(request: pb.ImagesRequest) -> list[Upload]:
    check_count(len(request.pictures), MAX_PICTURES, "pictures")
    pictures = []
    for number, picture in enumerate(request.pictures):
        with tag_item_errors(number):
            pictures.append(messages.read_picture_message(picture))
    return pictures
