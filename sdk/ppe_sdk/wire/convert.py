"""The SDK's values to messages, and back. What is read is checked, since it comes from outside."""

import math
from numbers import Integral
from typing import Any

import numpy as np

from ppe_sdk.edit import Edit
from ppe_sdk.errors import InputError
from ppe_sdk.photos.face import Face
from ppe_sdk.photos.finding import Choice, check_choice
from ppe_sdk.pictures import KEPT_TAGS, Photo, read_photo
from ppe_sdk.planner import Step
from ppe_sdk.saving import encode_picture
from ppe_sdk.wire import ppe_pb2 as pb

ENDINGS = {pb.ENCODING_PNG: ".png", pb.ENCODING_JPEG: ".jpg"}
MAX_AXES = 3


def write_floats(array: np.ndarray) -> pb.Floats:
    return pb.Floats(shape=array.shape, values=array.ravel().tolist())


def read_floats(message: pb.Floats) -> np.ndarray:
    shape, count = list(message.shape[: MAX_AXES + 1]), len(message.values)
    if len(shape) > MAX_AXES or math.prod(shape) != count or max(shape, default=0) > 2**20:
        raise InputError(f"an array of shape {shape} cannot hold {count} values")
    return np.array(message.values, np.float32).reshape(shape)


def write_picture(photo: Photo, encoding: int = pb.ENCODING_RAW, message: pb.Picture | None = None) -> pb.Picture:
    """Into `message`, if given, which saves copying it."""
    message = pb.Picture() if message is None else message
    if encoding != pb.ENCODING_RAW:
        message.encoded = encode_picture(photo, ENDINGS[encoding])  # type: ignore[index]
        return message
    raw = message.raw
    raw.height, raw.width = photo.pixels.shape[:2]
    raw.rgb, raw.icc_profile = photo.pixels.tobytes(), photo.profile or b""
    raw.alpha = b"" if photo.alpha is None else photo.alpha.tobytes()
    raw.tags.update({tag: text.encode(errors="replace").decode() for tag, text in photo.tags})
    return message


def read_picture(message: pb.Picture) -> bytes | Photo:
    if not message.HasField("raw"):
        return message.encoded
    raw = message.raw
    rgb, alpha, size = raw.rgb, raw.alpha, (raw.height, raw.width)
    if len(rgb) != 3 * math.prod(size) or len(alpha) not in (0, math.prod(size)) or not rgb:
        raise InputError(f"{len(rgb)} bytes of RGB and {len(alpha)} of alpha are not {raw.width}×{raw.height} pixels")
    pixels = np.frombuffer(rgb, np.uint8).reshape(*size, 3)
    tags = tuple((int(tag), raw.tags[tag]) for tag in KEPT_TAGS if tag in raw.tags)
    return Photo(pixels, np.frombuffer(alpha, np.uint8).reshape(size) if alpha else None, raw.icc_profile or None, tags)


def check_encoding(encoding: int) -> int:
    if encoding not in (*ENDINGS, pb.ENCODING_RAW):
        raise InputError(f"there is no encoding {encoding}")
    return encoding


def write_photo(picture: pb.Picture, face: Choice, aligned: bool, landmarks: Any) -> pb.InvertRequest:
    points = check_choice(face, aligned, landmarks)
    return pb.InvertRequest(
        picture=picture,
        face=int(np.clip(face, -(2**31), 2**31 - 1)) if isinstance(face, Integral) else None,
        all_faces=True if face == "all" else None,
        aligned=True if aligned else None,
        landmarks=None if points is None else write_floats(points),
    )


def read_choice(message: pb.InvertRequest) -> dict[str, Any]:
    """The keywords of `Editor.invert`."""
    face = message.face if message.HasField("face") else "all" if message.all_faces else None
    landmarks = read_floats(message.landmarks) if message.HasField("landmarks") else None
    return {"face": face, "aligned": message.aligned, "landmarks": landmarks}


def write_face(face: Face, with_photo: bool) -> pb.Face:
    return pb.Face(
        picture=write_picture(face.photo) if with_photo else None,
        frames=face.frame_rows().ravel().tolist(),
        latents=write_floats(face.latents),
        generator_name=face.generator["name"],
        generator_id=face.generator["id"],
    )


def read_face(message: pb.Face, photo: Photo | None = None) -> Face:
    photo = photo or read_photo(read_picture(message.picture))
    frames = np.array(message.frames[: len(message.frames) // 4 * 4]).reshape(-1, 4)
    generator = {"name": message.generator_name, "id": message.generator_id}
    return Face.of(photo, frames, np.atleast_1d(read_floats(message.latents)), generator)


def write_edit(edit: Edit, encoding: int) -> pb.EditResponse:
    steps = [pb.Step(text=step.text, kind=step.kind, strength=step.strength) for step in edit.steps]
    message = pb.EditResponse(protected_attributes=edit.protected, steps=steps, generated=edit.photo.generated)
    write_picture(edit.photo, encoding, message.picture)
    return message


def read_edit(message: pb.EditResponse) -> Edit:
    photo = read_photo(read_picture(message.picture))
    photo = Photo(photo.pixels.copy(), photo.alpha, photo.profile, photo.tags, message.generated)
    steps = tuple(Step(step.text, step.kind, step.strength) for step in message.steps)
    return Edit(photo, tuple(message.protected_attributes), steps)
