"""OpenAI's /v1/images/edits, from a form of files or from JSON."""

import base64
import re
import time
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, BeforeValidator, Field, TypeAdapter, field_validator

from ppe_sdk.editing.photos.face_search import FaceChoice, read_face_choice
from ppe_sdk.editing.result import Edit
from ppe_sdk.errors import InputError
from ppe_sdk.images.writing import encode_picture
from ppe_server.core.requests import ChosenFaces, EditOptions
from ppe_server.http.errors import blaming
from ppe_server.http.forms import is_form, read_form
from ppe_server.http.inputs import TheCall, TheService, read_data_uri

router = APIRouter(prefix="/v1", tags=["OpenAI"])


def _file(given: Any, field: Any) -> Any:
    """A form gives its bytes. JSON gives a data URI, alone or as `image_url`."""
    given = given.get("image_url", "") if isinstance(given, dict) else given
    return read_data_uri(given, field.field_name) if isinstance(given, str) else given


File = Annotated[bytes, BeforeValidator(_file), Field(json_schema_extra={"format": "binary"})]


class EditRequest(BaseModel):
    """OpenAI's other fields, such as `model` and `quality`, are passed over."""

    image: File = Field(description="In JSON, a data URI. OpenAI's `images` may hold it instead.")
    prompt: str = Field(examples=["grey hair"])
    mask: File | None = Field(None, description="The photo may change where this is transparent.")
    n: int | None = Field(None, ge=1, le=1)
    size: str | None = Field(
        None,
        pattern=r"^(auto|[1-9]\d{0,5}x[1-9]\d{0,5})$",
        description="The photo keeps its shape. If need be, it is made smaller, to the larger of the two numbers.",
    )
    output_format: Literal["png", "jpeg", "webp"] | None = None
    output_compression: int | None = Field(None, ge=0, le=100, description="The quality of a JPEG or WebP.")
    response_format: Literal["b64_json", "url"] | None = Field(None, description="A URL is a data URI.")
    stream: bool | None = Field(None, description="Only false.")
    strength: float = 1
    face: int | list[int] | str | None = Field(None, description="0 is the leftmost. Also 0,2 or all.")
    like: File | None = Field(None, description='Where a text such as "hair colour" takes its colour from.')
    instant: bool = False

    @field_validator("stream")
    @classmethod
    def _whole(cls, stream: bool | None) -> bool | None:
        if stream:
            raise ValueError("an edit comes whole, and cannot be streamed")
        return stream

    @field_validator("face")
    @classmethod
    def _numbers(cls, face: Any) -> FaceChoice:
        return read_face_choice(face) if isinstance(face, str) else face


class Step(BaseModel):
    text: str
    kind: str
    strength: float


class Image(BaseModel):
    b64_json: str | None = None
    url: str | None = None


class EditResponse(BaseModel):
    created: int
    data: list[Image]
    output_format: str
    size: str
    steps: list[Step] = Field(description="How the prompt was read.")


_OBJECT = TypeAdapter(dict[str, Any])
_BODY = {"schema": EditRequest.model_json_schema()}


@router.post(
    "/images/edits",
    response_model=EditResponse,
    openapi_extra={
        "requestBody": {"required": True, "content": {"multipart/form-data": _BODY, "application/json": _BODY}}
    },
)
async def edit_image(given: Request, service: TheService, call: TheCall) -> Response:
    """Edits a face in one photo."""
    request = EditRequest.model_validate(await _fields(given))
    format, quality = request.output_format or "png", request.output_compression
    quality = None if quality is None or format == "png" else max(quality, 1)
    size = max(map(int, re.findall(r"\d+", request.size or "")), default=None)
    options = EditOptions(request.instant, False, request.like, request.mask, size, is_mask_by_alpha=True)

    def encode(edit: Edit) -> str:
        content = base64.b64encode(encode_picture(edit.photo, format.upper(), quality)).decode()
        is_url, (height, width) = request.response_format == "url", edit.image.shape[:2]
        return EditResponse(
            created=int(time.time()),
            data=[Image(url=f"data:image/{format};base64,{content}") if is_url else Image(b64_json=content)],
            output_format=format,
            size=f"{width}x{height}",
            steps=[Step(**vars(step)) for step in edit.steps],
        ).model_dump_json(exclude_none=True)

    chosen = ChosenFaces(request.image, request.face)  # type: ignore[arg-type]
    content = await service.edit(call, chosen, {request.prompt: request.strength}, options, encode)
    return Response(content, media_type="application/json")


async def _fields(request: Request) -> Any:
    """With the one picture as `image`, however it was listed."""
    if is_form(request.headers):
        pairs = await read_form(request)
        fields: dict[str, Any] = dict(pairs)
        images = [value for name, value in pairs if name in ("image", "image[]")]
        faces = [str(value) for name, value in pairs if name in ("face", "face[]")]
        fields |= {"face": ",".join(faces)} if faces else {}
    else:
        fields = _OBJECT.validate_json(await request.body())
        images = given if isinstance(given := fields.get("images") or fields.get("image") or [], list) else [given]
    if len(images) > 1:
        with blaming("image"):
            raise InputError(f"an edit takes one picture, not {len(images)}")
    fields.pop("image", None)
    return fields | {"image": images[0]} if images else fields
