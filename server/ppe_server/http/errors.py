"""Errors in OpenAI's shape."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError
from starlette.responses import JSONResponse

from ppe_sdk.errors import BundleError, BusyError, InputError, ModelError, PPEError
from ppe_server.core import errors
from ppe_server.core.errors import LONGEST_MESSAGE, Failure

# Each one's status, and its code if that is not its class's name. The first that fits counts.
STATUSES: dict[type[Exception], tuple[HTTPStatus, str | None]] = {
    errors.UnknownFilterError: (HTTPStatus.NOT_FOUND, "model_not_found"),
    errors.TooLargeError: (HTTPStatus(413), "request_too_large"),
    errors.TokenError: (HTTPStatus.UNAUTHORIZED, "invalid_api_key"),
    errors.ForbiddenError: (HTTPStatus.FORBIDDEN, "forbidden"),
    errors.StalledError: (HTTPStatus.REQUEST_TIMEOUT, "timeout"),
    errors.StartingError: (HTTPStatus.SERVICE_UNAVAILABLE, "starting"),
    BusyError: (HTTPStatus.TOO_MANY_REQUESTS, None),
    **dict.fromkeys((InputError, ModelError, BundleError), (HTTPStatus.BAD_REQUEST, None)),
}
TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}


class Error(BaseModel):
    message: str
    type: str
    param: str | None = Field(description="The field at fault, with its place in a list: input[3].")
    code: str | None = Field(description="Mostly the name of the Python SDK's error: no_face for NoFaceError.")


class ErrorResponse(BaseModel):
    error: Error


@contextmanager
def blaming(field: str, places: list[int] | None = None) -> Iterator[None]:
    """Bad input in the block is this field's fault. With `places`, only if it is an item's, and that lies there."""
    try:
        yield
    except InputError as error:
        if places is None:
            vars(error).setdefault("param", field)
        elif error.item is not None:
            vars(error).setdefault("param", f"{field}[{places[error.item]}]")
        raise


def as_input_error(error: ValidationError | RequestValidationError) -> PPEError:
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return InputError(f"the body is not JSON ({first['ctx']['error']})")
    path = [step for step in first["loc"] if step != "body"]
    found = InputError(
        first["msg"].removeprefix("Value error, ")
        if path
        else "the body must be a JSON object, with Content-Type: application/json"
    )
    vars(found)["param"] = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)[1:] or None
    return found


def failure_response(error: Exception, failure: Failure) -> JSONResponse:
    status, code = next((one for kind, one in STATUSES.items() if isinstance(error, kind)), (500, None))
    code = code or re.sub(r"(?<=.)(?=[A-Z])", "_", failure.kind.removesuffix("Error")).lower()
    param = vars(error).get("param")
    return error_response(status, f"{param}: {failure.message}" if param else failure.message, param, code)


def error_response(status: int, message: str, param: str | None = None, code: str | None = None) -> JSONResponse:
    kind = TYPES.get(status, "server_error" if status >= 500 else "invalid_request_error")
    message, param = (text and text[:LONGEST_MESSAGE].encode(errors="replace").decode() for text in (message, param))  # type: ignore[assignment]
    error = Error(message=message, type=kind, param=param, code=code)
    return JSONResponse({"error": error.model_dump()}, status, HEADERS.get(status))
