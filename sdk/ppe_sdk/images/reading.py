"""The one picture reader."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image, ImageOps, TiffImagePlugin, UnidentifiedImageError

from ppe_sdk.errors import InputError
from ppe_sdk.images import icc
from ppe_sdk.images.colour import HDR_TRANSFERS, read_cicp, read_profile
from ppe_sdk.images.formats import RAW_ENDINGS, READ_FORMATS
from ppe_sdk.images.metadata import Metadata, marks_lossless_avif, read_tags
from ppe_sdk.images.photo import Encoded, Photo, Picture, is_file_object, on_white
from ppe_sdk.pacing import PacedBytes

Tag = ExifTags.Base

UNNAMED = "the picture"
IS_RAW = "is a camera's raw file: export it as JPEG or TIFF"
MAX_PIXELS = 120_000_000
# What a file says of its colours and its compression lies within this much of its start.
HEADER_BYTES = 2**20
# Their further images are previews, depth maps and the like.
ONE_PHOTO_FORMATS = ("MPO", "HEIF")
# TIFF's flags for a smaller copy of another image, and for a mask.
REDUCED, MASK = 1, 4
WHITE_IS_ZERO = 0
URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
BASE64 = re.compile(r"\s*data:|[\w+/=\s-]{80,}$", re.ASCII)
LONGEST_SHOWN_NAME = 200


def read_photo(picture: Picture, *, for_editing: bool = True) -> Photo:
    """For editing, a picture that could not be saved whole afterwards is refused."""
    if isinstance(picture, Photo):
        _checked_array(picture.pixels)
        return picture
    if isinstance(picture, np.ndarray) and picture.shape[2:] == (3,):
        return Photo(_checked_array(picture).copy())
    with _opened(picture) as image:
        header = _header(image)
        tags, cicp = read_tags(image), read_cicp(image, header)
        if for_editing:
            _check_one_frame(_name_of(picture), image)
            if cicp and (transfer := HDR_TRANSFERS.get(cicp.transfer)):
                raise InputError(f"{_name_of(picture)} is HDR ({transfer}), which an edit cannot keep: save it as SDR")
        metadata, profile = Metadata.of(image, tags, header, cicp), read_profile(image, tags, cicp)
        upright = _upright_rgb(image, in_place=image is not picture)
        alpha = np.asarray(upright.getchannel("A")) if upright.mode == "RGBA" else None
        pixels = np.asarray(upright if alpha is None else upright.convert("RGB"))
        return Photo(pixels, alpha, profile, metadata)


def read_picture(picture: Picture, least: int | None = None) -> Image.Image:
    """The picture as a viewer shows it: upright, in 8-bit RGB, and on white where it is transparent.

    Of several frames it is the first. With `least`, a large JPEG may be decoded smaller, with no side under that.
    """
    if isinstance(picture, Photo):
        return on_white(read_photo(picture).image())
    with _opened(picture) as image:
        if image is not picture:
            _draft(image, least)
        return on_white(_upright_rgb(image, in_place=image is not picture))


def decoded_pixels(picture: bytes | Photo, least: int | None = None) -> int:
    """How many `read_picture` would give, by the file's header. It is 0 if it would refuse the file."""
    if isinstance(picture, Photo):
        return picture.pixels.size // 3
    with suppress(InputError), _opened(picture) as image:
        _draft(image, least)
        return image.width * image.height
    return 0


def _draft(image: Image.Image, least: int | None) -> None:
    if least and image.format in ("JPEG", "MPO"):
        image.draft(None, (least, least))


def read_encoded(picture: Any, limit: int) -> bytes:
    """The bytes of a path or an open file. Past `limit`, only one more is read."""
    with _as_input_error(picture):
        if not is_file_object(picture):
            with open(_checked_path(picture), "rb") as stream:  # noqa: PTH123
                return stream.read(limit + 1)
        return _rewound(picture).read(limit + 1)


@contextmanager
def _opened(picture: Picture) -> Iterator[Image.Image]:
    """Not yet decoded. Whatever fails in the block is the picture's fault."""
    with _as_input_error(picture):
        if isinstance(picture, np.ndarray):
            array = _checked_array(picture)
            yield Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)
        elif isinstance(picture, Image.Image):
            yield _checked_image(UNNAMED, picture)
        else:
            with Image.open(_source(picture), formats=READ_FORMATS) as image:
                yield _checked_image(_name_of(picture), image)


@contextmanager
def _as_input_error(picture: Picture) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Pillow's decoders raise many kinds for a damaged file.
        raise InputError(_describe(picture, error)) from error


def _describe(picture: Picture, error: Exception) -> str:
    name = _name_of(picture)
    if isinstance(error, Image.DecompressionBombError):
        return f"{name} is past the limit of {MAX_PIXELS // 10**6} megapixels"
    if isinstance(error, UnidentifiedImageError):
        return f"{name} is not a picture in a known format ({', '.join(READ_FORMATS)})"
    if not (cause := getattr(error, "strerror", None)):
        return f"{name} is truncated or damaged ({' '.join(str(error).split())})"
    if isinstance(picture, str) and URL.match(picture):
        return f"cannot read {name}: a string is a file's path, and URLs are not fetched, so give the picture's bytes"
    if isinstance(picture, str) and BASE64.match(picture):
        return "a string is a file's path, and this looks like base64 or a data URI: give its decoded bytes"
    return f"cannot read {name}: {cause}"


def _name_of(picture: Picture) -> str:
    name = picture if isinstance(picture, str | os.PathLike) else getattr(picture, "name", None)
    shown = os.fspath(name) if isinstance(name, str | os.PathLike) else UNNAMED
    return shown if len(shown) <= LONGEST_SHOWN_NAME else f"...{shown[-LONGEST_SHOWN_NAME // 2 :]}"


def _source(picture: Any) -> str | IO[bytes]:
    if isinstance(picture, str | os.PathLike):
        return _checked_path(picture)
    if isinstance(picture, Encoded):
        return PacedBytes(picture)
    if is_file_object(picture):
        return _rewound(picture)
    raise InputError(f"a picture is a path, bytes, an open file, a PIL image or an array, not {type(picture).__name__}")


def _checked_path(path: Any) -> str:
    if os.fspath(path).lower().endswith(RAW_ENDINGS):
        raise InputError(f"{_name_of(path)} {IS_RAW}")
    return os.fspath(path)


def _rewound(stream: Any) -> Any:
    if getattr(stream, "closed", False) is True or not isinstance(stream.read(0), bytes):
        raise InputError(
            f'a picture is a path or a file open for reading bytes, as by open(path, "rb"): not {stream!r:.80}'
        )
    if getattr(stream, "seekable", bool)():
        stream.seek(0)
    return stream


def _header(image: Image.Image) -> bytes:
    """The file's start, for the formats that Pillow does not report in full.

    A caller's image lets go of its file when it is decoded, so the bytes are kept on it for its next edit.
    """
    if image.format not in ("AVIF", "GIF", "PNG", "WEBP"):
        return b""
    stream, name = getattr(image, "fp", None), getattr(image, "filename", "")
    if stream is not None and not getattr(stream, "closed", False):
        position = stream.tell()
        stream.seek(0)
        vars(image)["_ppe_header"] = stream.read(HEADER_BYTES)
        stream.seek(position)
    elif "_ppe_header" not in vars(image) and os.path.isfile(name):  # noqa: PTH113
        return read_encoded(name, HEADER_BYTES)
    return vars(image).get("_ppe_header", b"")


def is_lossless_avif(path: Path) -> bool:
    with suppress(InputError), _opened(path) as image:
        return marks_lossless_avif(image, read_cicp(image, _header(image)))
    return False


def _check_one_frame(name: str, image: Image.Image) -> None:
    frames = 1 if image.format in ONE_PHOTO_FORMATS else getattr(image, "n_frames", 1)
    is_tiff = isinstance(image, TiffImagePlugin.TiffImageFile)
    if frames > 1 and not (is_tiff and _has_one_page(image, frames)):
        raise InputError(
            f"{name} has {frames} {'pages' if is_tiff else 'frames'}, and an edit would keep only one: "
            "save the one that you mean as a picture of its own"
        )


def _has_one_page(image: Any, frames: int) -> bool:
    """Whether the other images of a TIFF are only thumbnails and masks."""
    shown = image.tell()
    try:
        for frame in range(frames):
            image.seek(frame)
            if frame != shown and not image.tag_v2.get(Tag.NewSubfileType, 0) & (REDUCED | MASK):
                return False
        return True
    finally:
        image.seek(shown)


def _checked_array(array: np.ndarray) -> np.ndarray:
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in ((), (1,), (3,), (4,)):
        raise InputError(
            "a picture array must be uint8 [H, W, 3], or [H, W] for grey, or [H, W, 4] with alpha, "
            f"not {array.dtype} {list(array.shape)}"
        )
    _check_size(UNNAMED, array.shape[1], array.shape[0])
    return array


def _checked_image(name: str, image: Image.Image) -> Image.Image:
    _check_size(name, *image.size)
    if image.mode in ("I", "F"):
        raise InputError(f"{name} has 32-bit pixels, whose range is unknown: save it with 8 or 16 bits")
    if image.mode.startswith("I;16") and image.format is None and np.asarray(image).max() < 2**12:
        raise InputError(f"{name} has 16-bit pixels that would fit into 12, so their range is unknown: give 8 bits")
    if Tag.DNGVersion in getattr(image, "tag_v2", ()):
        raise InputError(f"{name} {IS_RAW}")
    return image


def _check_size(name: str, width: int, height: int) -> None:
    if width * height == 0:
        raise InputError(f"{name} has no pixels")
    if width * height > MAX_PIXELS:
        raise InputError(f"{name} is {width}×{height}, past the limit of {MAX_PIXELS // 10**6} megapixels")


def _upright_rgb(image: Image.Image, in_place: bool) -> Image.Image:
    """RGB, or RGBA if it has transparency."""
    tiff_tags = getattr(image, "tag_v2", {})
    image = ImageOps.exif_transpose(image, in_place=in_place) or image
    if image.mode.startswith("I;16"):  # Pillow's own conversion would clip instead of scaling.
        bits = tiff_tags.get(Tag.BitsPerSample, (16,))[0]
        grey = (np.asarray(image) >> (bits - 8)).astype(np.uint8)
        is_negative = tiff_tags.get(Tag.PhotometricInterpretation) == WHITE_IS_ZERO
        return Image.fromarray(~grey if is_negative else grey).convert("RGB")
    if image.mode == "CMYK" and icc.colour_space(profile := image.info.get("icc_profile") or b"") == b"CMYK":
        return icc.to_srgb(image, profile)
    mode = "RGBA" if image.has_transparency_data else "RGB"
    return image if image.mode == mode else image.convert(mode)
