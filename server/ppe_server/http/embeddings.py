"""OpenAI's /v1/embeddings and /v1/models."""

import base64
import re
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter
from pydantic import BaseModel, Field, field_validator

from ppe_sdk.errors import InputError
from ppe_sdk.remote.limits import MAX_TEXTS
from ppe_server.http.errors import blaming
from ppe_server.http.inputs import FilterName, TheCall, TheService, filter_named, is_data_uri, read_pictures

PICTURE_URL = re.compile(r"\s*(https?|file)://\S{1,2000}\.(jpe?g|png|webp|gif|avif|heic|tiff?|bmp)([?#]\S*)?\s*", re.I)

router = APIRouter(prefix="/v1", tags=["OpenAI"])


class EmbeddingsRequest(BaseModel):
    input: Annotated[
        list[str],
        Field(min_length=1, max_length=MAX_TEXTS, description="Texts, and pictures as data URIs. One needs no list."),
    ]
    model: FilterName = None
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: int | None = Field(None, description="Only the model's own number.")
    truncate: bool = Field(False, description="Cut a text that is longer than the model reads.")

    @field_validator("input", mode="before", json_schema_input_type=str | list[str])
    @classmethod
    def _as_list(cls, given: Any) -> Any:
        if isinstance(given, list) and given and isinstance(given[0], int | list):
            raise ValueError(
                "token numbers belong to another model's tokenizer: send the texts themselves. "
                "In LangChain, give OpenAIEmbeddings check_embedding_ctx_length=False"
            )
        return [given] if isinstance(given, str) else given


class Embedding(BaseModel):
    object: Literal["embedding"] = "embedding"
    index: int
    embedding: list[float] | str = Field(description="A unit vector. In base64 it is little-endian float32.")


class Usage(BaseModel):
    prompt_tokens: int = Field(description="Of the texts. Pictures count for none.")
    total_tokens: int


class EmbeddingsResponse(BaseModel):
    object: Literal["list"] = "list"
    data: list[Embedding]
    model: str
    usage: Usage


class Model(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = "ppe-sdk"


class Models(BaseModel):
    object: Literal["list"] = "list"
    data: list[Model]


@router.post("/embeddings")
async def create_embeddings(request: EmbeddingsRequest, service: TheService, call: TheCall) -> EmbeddingsResponse:
    """Texts and pictures lie in one space, if they are embedded by the same model."""
    model = filter_named(request.model, service)
    uris = {place: one for place, one in enumerate(request.input) if is_data_uri(one)}
    texts = {place: one for place, one in enumerate(request.input) if place not in uris}
    for place, text in texts.items():
        if PICTURE_URL.fullmatch(text):
            with blaming(f"input[{place}]"):
                raise InputError("no URL is fetched: send the picture itself, as data:image/jpeg;base64,...")
    rows: dict[int, np.ndarray] = {}
    if texts:
        with blaming("input", list(texts)):
            rows |= zip(
                texts, await service.embed_texts(call, list(texts.values()), model, request.truncate), strict=True
            )
    if uris:
        with blaming("input", list(uris)):
            rows |= zip(uris, await service.embed_images(call, read_pictures(uris, "input"), model), strict=True)
    if request.dimensions not in (None, len(rows[0])):
        with blaming("dimensions"):
            raise InputError(f"{model} has {len(rows[0])} dimensions, and its vectors cannot be shortened")

    def encoded(row: np.ndarray) -> list[float] | str:
        return base64.b64encode(row.astype("<f4")).decode() if request.encoding_format == "base64" else row.tolist()

    tokens = await service.count_tokens(call, list(texts.values()))
    data = [Embedding(index=place, embedding=encoded(rows[place])) for place in sorted(rows)]
    return EmbeddingsResponse(data=data, model=model, usage=Usage(prompt_tokens=tokens, total_tokens=tokens))


@router.get("/models")
async def list_models(service: TheService) -> Models:
    """The bundle's filters."""
    return Models(data=[Model(id=name) for name in service.info.filters])


@router.get("/models/{model}")
async def retrieve_model(model: str, service: TheService) -> Model:
    return Model(id=filter_named(model, service))
