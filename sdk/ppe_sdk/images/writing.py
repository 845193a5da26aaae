"""The one picture writer."""

import os
import struct
from numbers import Integral
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image, PngImagePlugin, TiffImagePlugin

from ppe_sdk.errors import InputError, OutputError
from ppe_sdk.files import PathLike, check_writable, numbered, write_bytes
from ppe_sdk.images import xmp
from ppe_sdk.images.credits import as_text
from ppe_sdk.images.formats import FORMAT_BY_ENDING, WRITTEN_ENDINGS, written_format
from ppe_sdk.images.jpeg import SIDEWAYS, UPRIGHT
from ppe_sdk.images.metadata import INCHES, Metadata
from ppe_sdk.images.photo import Photo, on_white
from ppe_sdk.pacing import PacedBytes

Tag = ExifTags.Base

DEFAULT_QUALITY = {"JPEG": 95, "WEBP": 95, "AVIF": 90}
# Below this quality, a JPEG's colour is stored at half size.
FULL_CHROMA_QUALITY = 90
GREY_FORMATS = ("JPEG", "PNG", "TIFF")
IPTC_RESOURCE = 0x0404


def check_picture_path(path: Path) -> None:
    _format_by_name(path.name)
    check_writable(path)


def unclaimed_name(path: Path) -> Path:
    """For a sheet or a plot whose name the user did not choose. It may replace an earlier one, but never a photo."""
    mark = f"{xmp.SOURCE_TYPES}{xmp.GENERATED}".encode()
    return next(name for name in numbered(path) if not name.exists() or (name.is_file() and mark in name.read_bytes()))


def save_picture(
    picture: Photo | np.ndarray, target: PathLike | IO[bytes], format: str | None = None, quality: int | None = None
) -> None:
    """As `Edit.save`. A bare array counts as generated."""
    photo = picture if isinstance(picture, Photo) else Photo(picture, generated=True)
    chosen = None if format is None else _named_format(format)
    if isinstance(target, str | os.PathLike):
        path = Path(target)
        chosen = chosen or _format_by_name(path.name)
        check_writable(path)
        return write_bytes(path, encode_picture(photo, chosen, quality))
    if not callable(getattr(target, "write", None)):
        raise InputError(f"a picture is saved to a path or an open file, not to {type(target).__name__}")
    ending = Path(str(getattr(target, "name", ""))).suffix.lower()
    chosen = chosen or written_format(FORMAT_BY_ENDING.get(ending, photo.metadata.format))
    content = encode_picture(photo, chosen, quality)
    try:
        target.write(content)
    except (OSError, ValueError, TypeError) as error:
        raise OutputError(f"cannot write the picture's bytes to the open file: {error}") from error
    return None


def encode_picture(photo: Photo, format: str, quality: int | None = None) -> bytes:
    """In one of Pillow's formats. Without a `quality`, it is compressed as its own file was, if that was the same."""
    if quality is not None and not (isinstance(quality, Integral) and 1 <= quality <= 100):
        raise InputError(f"a quality is a whole number from 1 to 100, not {quality!r}")
    metadata, image = photo.metadata, photo.image()
    options = _compression(metadata, format, quality)
    orientation = UPRIGHT
    if format == "JPEG":
        image = on_white(image)
        if metadata.jpeg and quality is None:
            image, orientation = metadata.jpeg.as_stored(image), metadata.jpeg.orientation
    profile = photo.profile
    if format in GREY_FORMATS and _is_still_grey(photo):
        image, profile = image.convert("LA" if image.mode == "RGBA" else "L"), metadata.grey_profile
    encoded = PacedBytes()
    try:
        options |= _metadata_options(photo, format, orientation) | ({"icc_profile": profile} if profile else {})
        image.save(encoded, format, **options)
    except (OSError, ValueError, RuntimeError, struct.error) as error:
        raise InputError(f"cannot encode {image.width}×{image.height} pixels as {format}: {error}") from error
    return encoded.getvalue()


def _format_by_name(name: str) -> str:
    if (ending := Path(name).suffix.lower()) not in WRITTEN_ENDINGS:
        raise InputError(f"cannot tell a picture format from {name!r}: end it in {', '.join(WRITTEN_ENDINGS)}")
    return FORMAT_BY_ENDING[ending]


def _named_format(format: str) -> str:
    if (ending := f".{str(format).lower().removeprefix('.')}") not in WRITTEN_ENDINGS:
        choices = ", ".join(ending[1:] for ending in WRITTEN_ENDINGS)
        raise InputError(f"cannot write the format {format!r}: choose from {choices}")
    return FORMAT_BY_ENDING[ending]


def _is_still_grey(photo: Photo) -> bool:
    """A grey photo whose colours need an RGB profile stays in RGB."""
    fits_profile = bool(photo.metadata.grey_profile) or photo.profile is None
    return photo.metadata.grey and fits_profile and bool((photo.pixels == photo.pixels[..., :1]).all())


def _compression(metadata: Metadata, format: str, quality: int | None) -> dict[str, Any]:
    if format not in DEFAULT_QUALITY:
        return {"compress_level": 1} if format == "PNG" else {}
    if quality is None and format == metadata.format:
        if metadata.jpeg:
            return {"qtables": metadata.jpeg.tables, "subsampling": metadata.jpeg.subsampling}
        if metadata.lossless and format == "WEBP":
            return {"lossless": True, "exact": True, "quality": 20, "method": 1}  # Here, quality is only effort.
        if metadata.lossless:
            raise InputError("a lossless AVIF cannot be written: save the picture as PNG, or give a quality")
    quality = int(quality or DEFAULT_QUALITY[format])
    if format == "JPEG":
        return {"quality": quality, "subsampling": "4:4:4" if quality >= FULL_CHROMA_QUALITY else "4:2:0"}
    return {"quality": quality, "method": 2} if format == "WEBP" else {"quality": quality, "speed": 8}


def _metadata_options(photo: Photo, format: str, orientation: int) -> dict[str, Any]:
    """Pillow takes the same facts in another way for each format."""
    metadata, credits = photo.metadata, photo.metadata.credits
    packet = xmp.write_packet(credits.xmp, xmp.GENERATED if photo.generated else xmp.COMPOSITE)
    options: dict[str, Any] = {}
    exif = Image.Exif()
    exif.update({tag: value for tag, value in credits.exif.items() if tag != Tag.DateTimeOriginal})
    if taken := credits.exif.get(Tag.DateTimeOriginal):
        exif.get_ifd(ExifTags.IFD.Exif)[Tag.DateTimeOriginal] = as_text(taken)
    if orientation != UPRIGHT:
        exif[Tag.Orientation] = orientation
    dpi, exif_dpi = metadata.dpi or metadata.exif_dpi, metadata.exif_dpi or metadata.dpi
    if dpi and exif_dpi:
        if orientation in SIDEWAYS:
            dpi, exif_dpi = dpi[::-1], exif_dpi[::-1]
        options["dpi"] = dpi
        exif[Tag.XResolution], exif[Tag.YResolution] = exif_dpi
        exif[Tag.ResolutionUnit] = INCHES

    if format == "PNG":
        options["pnginfo"] = PngImagePlugin.PngInfo()
        options["pnginfo"].add_itxt("XML:com.adobe.xmp", packet)
        for key, text in credits.png.items():
            options["pnginfo"].add_text(key, text)
    elif format == "TIFF":
        exif[TiffImagePlugin.XMP] = packet.encode()
        if credits.iptc:
            exif[TiffImagePlugin.IPTC_NAA_CHUNK] = credits.iptc
    else:
        options["xmp"] = packet.encode()
    if format == "JPEG" and credits.iptc:
        options["extra"] = _photoshop_segment(credits.iptc)
    if len(exif) or taken:  # TIFF's writer would decode encoded EXIF, and then lose all but ASCII.
        options["exif"] = exif if format == "TIFF" else exif.tobytes()
    return options


def _photoshop_segment(iptc: bytes) -> bytes:
    """JPEG's APP13, with IPTC's datasets as its one resource."""
    content = b"Photoshop 3.0\x008BIM" + struct.pack(">H2xI", IPTC_RESOURCE, len(iptc)) + iptc + bytes(len(iptc) % 2)
    return b"\xff\xed" + struct.pack(">H", 2 + len(content)) + content
