"""What every route reads in the same way: pictures as data URIs, filters as models, and the admitted call."""

import binascii
from typing import Annotated
from urllib.parse import unquote

import pybase64
from fastapi import Depends, Request
from pydantic import Field

from ppe_sdk.errors import InputError
from ppe_sdk.remote.limits import MAX_PICTURES
from ppe_server.core.errors import UnknownFilterError
from ppe_server.core.requests import Upload
from ppe_server.core.scheduler import Call
from ppe_server.core.service import Service, check_count
from ppe_server.http.errors import blaming

DataUri = Annotated[str, Field(description="A picture file, as data:image/jpeg;base64,... No URL is fetched.")]
FilterName = Annotated[str | None, Field(description="A filter, from /v1/models. By default, the server's own.")]
LONGEST_MEDIA_TYPE = 200


async def _service(request: Request) -> Service:
    return request.state.service


async def _call(request: Request) -> Call:
    return request.state.call


TheService = Annotated[Service, Depends(_service)]
TheCall = Annotated[Call, Depends(_call)]


def is_data_uri(text: str) -> bool:
    start = text[:LONGEST_MEDIA_TYPE].lstrip().lower()
    return start.startswith("data:image/") or (start.startswith("data:") and ";base64," in start)


def read_data_uri(text: str, field: str) -> bytes:
    """The bytes say what format it is, whatever the URI does."""
    start, _, content = text.partition(",")
    with blaming(field):
        if not (is_data_uri(text) and start.lower().endswith(";base64")):
            raise InputError("a picture is given as data:image/jpeg;base64,... and no URL or path is opened")
        try:
            return pybase64.b64decode(unquote(content), b"-_" if "-" in content or "_" in content else None)
        except (binascii.Error, ValueError) as error:
            raise InputError(f"the picture's base64 is damaged ({error})") from error


def read_pictures(texts: dict[int, str], field: str) -> list[Upload]:
    """By their places in the field."""
    with blaming(field):
        check_count(len(texts), MAX_PICTURES, "pictures")
    return [read_data_uri(text, f"{field}[{place}]") for place, text in texts.items()]


def filter_named(model: str | None, service: Service) -> str:
    with blaming("model"):
        if model and model not in service.info.filters:
            raise UnknownFilterError(f"a model here is a filter: choose from {', '.join(service.info.filters)}")
    return model or service.default_filter
