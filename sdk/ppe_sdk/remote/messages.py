"""The SDK's values to messages, and back. What is read is checked, since it comes from outside."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from google.protobuf import any_pb2

from ppe_sdk.editing.photos.face import Face, frame_rows
from ppe_sdk.editing.photos.face_search import FaceChoice, check_face_choice, face_numbers
from ppe_sdk.editing.plan import Step
from ppe_sdk.editing.result import Edit
from ppe_sdk.errors import InputError
from ppe_sdk.images.credits import TEXT_TAGS, Credits, as_text
from ppe_sdk.images.metadata import Metadata
from ppe_sdk.images.photo import Photo
from ppe_sdk.images.reading import read_photo
from ppe_sdk.images.writing import encode_picture
from ppe_sdk.remote import ppe_pb2 as pb

FORMATS = {pb.ENCODING_PNG: "PNG", pb.ENCODING_JPEG: "JPEG"}
WIRE_JPEG_QUALITY = 95
MAX_AXES = 3


def write_floats(array: np.ndarray) -> pb.Floats:
    """On the wire, packed floats in field 2 are the same as `Any`'s bytes there. A list of them is far slower."""
    message = pb.Floats(shape=array.shape)
    message.MergeFromString(any_pb2.Any(value=array.astype("<f4").tobytes()).SerializeToString())
    return message


def read_floats(message: pb.Floats) -> np.ndarray:
    shape, count = list(message.shape[: MAX_AXES + 1]), len(message.values)
    if len(shape) > MAX_AXES or math.prod(shape) != count or max(shape, default=0) > 2**20:
        raise InputError(f"an array of shape {shape} cannot hold {count} values")
    return np.array(message.values, np.float32).reshape(shape)


def write_picture_message(
    photo: Photo, encoding: int = pb.ENCODING_RAW, message: pb.Picture | None = None
) -> pb.Picture:
    """Into `message`, if given, which saves copying it."""
    message = pb.Picture() if message is None else message
    message.metadata = photo.metadata.to_json()
    if encoding != pb.ENCODING_RAW:
        message.encoded = encode_picture(photo, FORMATS[encoding], WIRE_JPEG_QUALITY)  # type: ignore[index]
        return message
    raw = message.raw
    raw.height, raw.width = photo.pixels.shape[:2]
    raw.rgb, raw.icc_profile = photo.pixels.tobytes(), photo.profile or b""
    raw.alpha = b"" if photo.alpha is None else photo.alpha.tobytes()
    raw.tags.update({tag: as_text(value) for tag, value in photo.metadata.credits.exif.items() if tag in TEXT_TAGS})
    return message


def read_picture_message(message: pb.Picture) -> bytes | Photo:
    """A file's bytes are left for the caller to decode, at the size that it needs."""
    if not message.HasField("raw"):
        return message.encoded
    raw = message.raw
    rgb, alpha, size = raw.rgb, raw.alpha, (raw.height, raw.width)
    if len(rgb) != 3 * math.prod(size) or len(alpha) not in (0, math.prod(size)) or not rgb:
        raise InputError(f"{len(rgb)} bytes of RGB and {len(alpha)} of alpha are not {raw.width}×{raw.height} pixels")
    if message.metadata:
        metadata = Metadata.from_json(message.metadata)
    else:
        metadata = Metadata(Credits({int(tag): raw.tags[tag].encode() for tag in TEXT_TAGS if tag in raw.tags}))
    pixels = np.frombuffer(rgb, np.uint8).reshape(*size, 3)
    return Photo(
        pixels, np.frombuffer(alpha, np.uint8).reshape(size) if alpha else None, raw.icc_profile or None, metadata
    )


def check_encoding(encoding: int) -> int:
    if encoding not in (*FORMATS, pb.ENCODING_RAW):
        raise InputError(f"there is no encoding {encoding}")
    return encoding


def write_photo(picture: pb.Picture, face: FaceChoice, aligned: bool, landmarks: Any) -> pb.InvertRequest:
    points = check_face_choice(face, aligned, landmarks)
    is_numbered = face is not None and not isinstance(face, str)
    numbers = [min(max(number, -(2**31)), 2**31 - 1) for number in face_numbers(face)] if is_numbered else []
    return pb.InvertRequest(
        picture=picture,
        face=numbers[0] if len(numbers) == 1 else None,
        faces=pb.FaceNumbers(numbers=numbers) if len(numbers) > 1 else None,
        all_faces=True if isinstance(face, str) else None,
        aligned=True if aligned else None,
        landmarks=None if points is None else write_floats(points),
    )


def write_face(face: Face, with_photo: bool) -> pb.Face:
    return pb.Face(
        picture=write_picture_message(face.photo) if with_photo else None,
        frames=frame_rows(face.frames).ravel().tolist(),
        detected=frame_rows(face.detected).ravel().tolist(),
        latents=write_floats(face.latents),
        generator_name=face.generator["name"],
        generator_id=face.generator["id"],
    )


def read_face(message: pb.Face, photo: Photo | None = None) -> Face:
    photo = photo or read_photo(read_picture_message(message.picture))
    frames, detected = (np.array(row[: len(row) // 4 * 4]).reshape(-1, 4) for row in (message.frames, message.detected))
    generator = {"name": message.generator_name, "id": message.generator_id}
    return Face.of(
        photo, frames, np.atleast_1d(read_floats(message.latents)), generator, detected if len(detected) else None
    )


def write_mask(mask: np.ndarray) -> bytes:
    return cv2.imencode(".png", mask)[1].tobytes()


def read_mask(png: bytes) -> np.ndarray:
    """One that a server wrote."""
    return np.asarray(cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE))


def write_steps(steps: Iterable[Step]) -> list[pb.Step]:
    return [pb.Step(text=step.text, kind=step.kind, strength=step.strength) for step in steps]


def read_steps(steps: Iterable[pb.Step]) -> tuple[Step, ...]:
    return tuple(Step(step.text, step.kind, step.strength) for step in steps)


def write_edit(edit: Edit, encoding: int) -> pb.EditResponse:
    steps, mask = write_steps(edit.steps), b"" if edit.mask.all() else write_mask(edit.mask)
    message = pb.EditResponse(
        protected_attributes=edit.protected, steps=steps, generated=edit.photo.generated, mask=mask
    )
    write_picture_message(edit.photo, encoding, message.picture)
    return message


def read_edit(message: pb.EditResponse) -> Edit:
    photo = read_photo(read_picture_message(message.picture))
    metadata = Metadata.from_json(message.picture.metadata) if message.picture.metadata else photo.metadata
    photo = replace(photo, pixels=photo.pixels.copy(), metadata=metadata, generated=message.generated)
    mask = read_mask(message.mask) if message.mask else np.full(photo.pixels.shape[:2], 255, np.uint8)
    return Edit(photo, tuple(message.protected_attributes), read_steps(message.steps), mask)
