"""What a photo's file said besides its pixels and colours: its credits, its print size, and how it was encoded."""

import json
import struct
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from PIL import ExifTags, Image, JpegImagePlugin

from ppe_sdk.errors import InputError
from ppe_sdk.images import icc
from ppe_sdk.images.colour import IDENTITY_MATRIX, Cicp
from ppe_sdk.images.credits import Credits
from ppe_sdk.images.jpeg import SIDEWAYS, JpegEncoding

Tag = ExifTags.Base
Dpi = tuple[float, float]

INCHES, CENTIMETRES = 2, 3
MAX_DPI = 65535
GREY_MODES = ("1", "L", "I;16")


@dataclass(frozen=True)
class Metadata:
    credits: Credits = field(default_factory=Credits)
    # By the file's own header, and by its EXIF. The two may differ, and programs differ in which they believe.
    dpi: Dpi | None = None
    exif_dpi: Dpi | None = None
    # Pillow's name for the file's format.
    format: str | None = None
    # Set for a WebP or an AVIF, which may be either.
    lossless: bool = False
    jpeg: JpegEncoding | None = None
    # Whether the file had one channel, and that channel's ICC profile.
    grey: bool = False
    grey_profile: bytes = b""

    @classmethod
    def of(cls, image: Image.Image, tags: Mapping[int, Any], header: bytes, cicp: Cicp | None) -> "Metadata":
        """`image` is as it is stored, not yet upright, and `header` is its file's start."""
        orientation, profile = tags.get(Tag.Orientation, 1), image.info.get("icc_profile") or b""
        jpeg = JpegEncoding.of(image, orientation) if isinstance(image, JpegImagePlugin.JpegImageFile) else None
        axes = slice(None, None, -1 if orientation in SIDEWAYS else 1)
        has_own_dpi = image.info.get("jfif_unit") in (1, 2) if jpeg else image.format != "TIFF"
        return cls(
            credits=Credits.of(image, tags, header),
            dpi=_checked_dpi(image.info.get("dpi", ())[axes]) if has_own_dpi else None,
            exif_dpi=_checked_dpi(_exif_dpi(tags)[axes]),
            format="JPEG" if jpeg else image.format,
            lossless=marks_lossless_avif(image, cicp) or (image.format == "WEBP" and _is_lossless_webp(header)),
            jpeg=jpeg,
            grey=image.mode.startswith(GREY_MODES) and image.mode != "LAB",
            grey_profile=profile if icc.colour_space(profile) == b"GRAY" else b"",
        )

    def to_json(self) -> str:
        return json.dumps(asdict(self) | {"credits": self.credits.as_json(), "grey_profile": self.grey_profile.hex()})

    @classmethod
    def from_json(cls, text: str) -> "Metadata":
        """Checked, since it comes from a file or a request."""
        try:
            record = json.loads(text)
            return cls(
                credits=Credits.from_json(record["credits"]),
                dpi=_checked_dpi(record["dpi"]),
                exif_dpi=_checked_dpi(record["exif_dpi"]),
                format=str(record["format"]) if record["format"] else None,
                lossless=bool(record["lossless"]),
                jpeg=JpegEncoding(**record["jpeg"]) if record["jpeg"] else None,
                grey=bool(record["grey"]),
                grey_profile=bytes.fromhex(record["grey_profile"]),
            )
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            raise InputError(f"the picture's metadata is damaged ({type(error).__name__})") from error


def read_tags(image: Image.Image) -> dict[int, Any]:
    """The picture's EXIF, from all of the directories that hold something to keep."""
    exif = image.getexif()
    tags = {**exif.get_ifd(ExifTags.IFD.Exif), **exif}
    if ExifTags.IFD.Interop in tags:
        tags[ExifTags.Interop.InteropIndex] = exif.get_ifd(ExifTags.IFD.Interop).get(ExifTags.Interop.InteropIndex)
    return tags


def marks_lossless_avif(image: Image.Image, cicp: Cicp | None) -> bool:
    return image.format == "AVIF" and cicp is not None and cicp.matrix == IDENTITY_MATRIX


def _exif_dpi(tags: Mapping[int, Any]) -> tuple[float, ...]:
    with suppress(KeyError, TypeError, ValueError, ZeroDivisionError):
        scale = {INCHES: 1, CENTIMETRES: 2.54}[tags.get(Tag.ResolutionUnit, INCHES)]
        return scale * float(tags[Tag.XResolution]), scale * float(tags.get(Tag.YResolution, tags[Tag.XResolution]))
    return ()


def _checked_dpi(values: Any) -> Dpi | None:
    if values and len(values) == 2 and all(1 <= value <= MAX_DPI for value in values):
        return float(values[0]), float(values[1])
    return None


def _is_lossless_webp(header: bytes) -> bool:
    """Walks the RIFF chunks to the one that holds the pixels. With no header to tell, lossless is the safe answer."""
    offset = 12
    while offset + 8 <= len(header):
        kind, size = struct.unpack_from("<4sI", header, offset)
        if kind in (b"VP8L", b"VP8 ", b"ALPH"):
            return kind == b"VP8L"
        offset += 8 + (16 if kind == b"ANMF" else size + size % 2)  # A frame's chunks lie inside it.
    return True
