"""What the tab that edits asks of the server."""

import base64
import io
from contextlib import suppress
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any

import cv2
import numpy as np
from PIL import Image
from pydantic import BaseModel, Field, Json

from ppe_cli.studio.pictures import shown
from ppe_sdk import BundleError, Edit, EditorLike, Face, InputError, NoFaceError
from ppe_sdk.editing.arguments import Source, stack_edits
from ppe_sdk.editing.masks import read_mask
from ppe_sdk.images.formats import ENDINGS, written_format
from ppe_sdk.images.reading import read_photo

# Shown on one generated face; and those that need a photo with something to take off.
GALLERY = (
    *("smiling", "with glasses", "beard", "with bangs", "older", "younger"),
    *("grey hair", "blond hair", "red hair", "pink hair", "red lipstick", "green eyes"),
)
RETOUCHES = ("remove the glasses", "remove the beard", "remove the wrinkles", "smooth skin")
GALLERY_SEED, THUMBNAIL_SIZE, PREVIEW_SIZE = 100, 160, 512
PHOTOS_KEPT = 2


class _Subject(BaseModel):
    """A photo, or else the generated face of a seed."""

    photo: bytes | None = None
    name: str = ""
    seed: int = Field(0, ge=0)


class _Request(_Subject):
    changes: Json[list[tuple[str, float]]]
    # With none, the text chooses, or else it is the largest.
    faces: Json[list[int]]
    like: bytes | None = None
    # Black where nothing may change. It has the photo's shape, at any size.
    mask: bytes | None = None
    is_preview: bool = False


class EditingDesk:
    def __init__(self, editor: EditorLike) -> None:
        self._editor, self._latent = editor, editor.sample(1, GALLERY_SEED)[0]
        self._inverted = lru_cache(PHOTOS_KEPT)(self._invert)
        self._thumbnail = lru_cache(len(GALLERY))(self._draw_thumbnail)

    def gallery(self, fields: dict[str, Any]) -> dict[str, Any]:
        """Those edits that this bundle can make, each with a picture if it has one; and all the trained ones' names."""
        edits: list[tuple[str, str | None]] = []
        for text in GALLERY:
            with suppress(BundleError, InputError):
                edits.append((text, self._thumbnail(text)))
        return {"edits": edits + [(text, None) for text in RETOUCHES], "names": sorted(self._editor.trained)}

    def open(self, fields: dict[str, Any]) -> dict[str, Any]:
        """The picture as it is, and its faces' boxes from 0 to 1."""
        subject = _Subject.model_validate(fields)
        if subject.photo is None:
            image = Image.fromarray(self._editor.render(self._editor.sample(1, subject.seed))[0])
            return {"image": shown(image), "faces": []}
        photo = read_photo(subject.photo)
        if not (faces := self._editor.faces(subject.photo)):
            raise NoFaceError("no face was found in this picture")
        image = photo.image()
        boxes = [np.divide(face.box, image.size * 2).tolist() for face in faces]
        return {"image": shown(image, photo.profile), "faces": boxes}

    def edit(self, fields: dict[str, Any]) -> dict[str, Any]:
        """Unless it is a preview, with the file that holds the very picture that is shown."""
        request = _Request.model_validate(fields)
        source, faces = self._source(request)
        edit = self._editor.edit(
            source,
            stack_edits(request.changes),
            face=faces,
            like=request.like,
            mask=self._mask(request.mask, source) if request.mask else None,
            size=PREVIEW_SIZE if request.is_preview else None,
        )
        return {
            "image": shown(edit.photo.image(), edit.photo.profile),
            "steps": [vars(step) for step in edit.steps],
            "held": edit.protected,
            "changed": bool(edit.mask.any()),
            "file": None if request.is_preview else _file(edit, request.name or f"face-{request.seed}"),
        }

    def _source(self, request: _Request) -> tuple[Source, list[int] | None]:
        if request.photo is None:
            return self._editor.sample(1, request.seed)[0], None
        if request.faces:
            with suppress(BundleError):  # With no encoder, colours and retouches still work.
                return self._inverted(request.photo, tuple(request.faces)), None
        return request.photo, request.faces or None

    def _invert(self, photo: bytes, faces: tuple[int, ...]) -> Face:
        return self._editor.invert(photo, face=faces)

    def _mask(self, mask: bytes, source: Source) -> np.ndarray:
        if isinstance(source, np.ndarray):
            pixels = self._editor.render(source[None])[0]
        else:
            pixels = (source.photo if isinstance(source, Face) else read_photo(source)).pixels
        return cv2.resize(read_mask(mask), pixels.shape[1::-1])

    def _draw_thumbnail(self, text: str) -> str:
        return shown(self._editor.edit(self._latent, text).photo.image(), size=THUMBNAIL_SIZE)


def _file(edit: Edit, name: str) -> dict[str, str]:
    """In the photo's own format if that can be written, and under its own name."""
    metadata, own = edit.photo.metadata, PurePosixPath(name)
    format = "PNG" if metadata.format == "AVIF" and metadata.lossless else written_format(metadata.format)
    ending = own.suffix if own.suffix.lower() in ENDINGS[format] else ENDINGS[format][0]
    edit.save(file := io.BytesIO(), format)
    return {"name": f"{own.stem}-edited{ending}", "content": base64.b64encode(file.getvalue()).decode()}
