"""Forms with files, read without the disk."""

from starlette.datastructures import Headers, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from ppe_sdk.errors import InputError

MOST_FILES, MOST_FIELDS = 20, 50


class _InMemory(MultiPartParser):
    spool_max_size = 2**40


def is_form(headers: Headers) -> bool:
    return headers.get("content-type", "").lower().startswith("multipart/form-data")


async def read_form(request: Request) -> list[tuple[str, str | bytes]]:
    """Each field's name with its text, or its file's bytes. A page also sends empty fields, and those are left out."""
    try:
        form = await _InMemory(request.headers, request.stream(), max_files=MOST_FILES, max_fields=MOST_FIELDS).parse()
    except (MultiPartException, ValueError) as error:
        raise InputError(f"the form cannot be read: {getattr(error, 'message', error)}") from error
    return [
        (name, one.file.read() if isinstance(one, UploadFile) else one) for name, one in form.multi_items() if one != ""
    ]
