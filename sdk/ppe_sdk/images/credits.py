"""Who made a photo, when, and who holds its rights, wherever a file says so.

All other descriptive metadata is dropped: it may hold a location, a serial number or a thumbnail of the unedited photo.
"""

import re
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from PIL import ExifTags, Image, IptcImagePlugin

from ppe_sdk.images import xmp

Tag = ExifTags.Base
TEXT_TAGS = (Tag.Artist, Tag.Copyright, Tag.DateTimeOriginal)
EXIF_TAGS = (*TEXT_TAGS, Tag.XPAuthor)
# IPTC's datasets, by record and number, and PNG's keywords. Each has the XMP property that means the same.
IPTC_CREDITS = {
    (2, 80): "dc:creator",
    (2, 85): "photoshop:AuthorsPosition",
    (2, 110): "photoshop:Credit",
    (2, 115): "photoshop:Source",
    (2, 116): "dc:rights",
}
IPTC_CHARACTER_SET, IPTC_VERSION = (1, 90), (2, 0)
IPTC_KEPT = (IPTC_CHARACTER_SET, IPTC_VERSION, *IPTC_CREDITS)
IPTC_LONGEST = 2**15 - 1
# What Pillow does not read: a GIF's XMP, and the text chunk in which a PNG holds IPTC, in hexadecimal.
GIF_XMP = re.compile(rb"(?<=XMP DataXMP).*?</x:xmpmeta>", re.DOTALL)
PNG_IPTC_KEY = "Raw profile type iptc"
IPTC_DATASET = struct.Struct(">BBBH")
IPTC_MARKER = 0x1C
PNG_CREDITS = {"Author": "dc:creator", "Copyright": "dc:rights"}


@dataclass(frozen=True)
class Credits:
    """EXIF and IPTC seldom say what script they are in, so their bytes are kept as they are."""

    exif: Mapping[int, bytes] = field(default_factory=dict)
    # The datasets, encoded.
    iptc: bytes = b""
    png: Mapping[str, str] = field(default_factory=dict)
    # XML elements. They repeat the IPTC and PNG credits, for the formats that cannot hold those.
    xmp: str = ""

    @classmethod
    def of(cls, image: Image.Image, tags: Mapping[int, Any], header: bytes) -> "Credits":
        exif = {int(tag): _as_stored(tags[tag]) for tag in EXIF_TAGS if isinstance(tags.get(tag), str | bytes)}
        datasets = _read_iptc(image)
        png = {key: str(image.info[key]) for key in PNG_CREDITS if image.info.get(key)}
        repeated = {name: list(map(as_text, datasets.get(key, []))) for key, name in IPTC_CREDITS.items()}
        repeated |= {PNG_CREDITS[key]: [text] for key, text in png.items()}
        in_gif = GIF_XMP.search(header) if image.format == "GIF" else None
        packet = in_gif[0] if in_gif else image.info.get("xmp") or b""
        return cls(exif, _encode_iptc(datasets), png, xmp.read_credits(packet, repeated))

    def as_json(self) -> dict[str, Any]:
        exif = {str(tag): value.hex() for tag, value in self.exif.items()}
        return {"exif": exif, "iptc": self.iptc.hex(), "png": dict(self.png), "xmp": self.xmp}

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "Credits":
        exif = {int(tag): bytes.fromhex(value) for tag, value in record["exif"].items() if int(tag) in EXIF_TAGS}
        png = {key: str(text) for key, text in record["png"].items() if key in PNG_CREDITS}
        return cls(exif, bytes.fromhex(record["iptc"]), png, xmp.read_credits(xmp.write_packet(record["xmp"])))


def as_text(stored: bytes) -> str:
    """What is not UTF-8 is taken for Windows' Western script, as other readers of EXIF and IPTC take it."""
    try:
        return stored.decode()
    except UnicodeDecodeError:
        return stored.decode("cp1252", "replace")


def _as_stored(value: str | bytes) -> bytes:
    """Pillow reads each byte of an EXIF text as one character. Wider ones were put there by the caller."""
    if isinstance(value, bytes):
        return value
    return value.encode("latin-1" if max(value, default="") <= "\xff" else "utf-8", "replace")


def _read_iptc(image: Image.Image) -> dict[tuple[int, int], list[bytes]]:
    try:
        if PNG_IPTC_KEY in image.info:
            return _read_png_iptc(image.info[PNG_IPTC_KEY])
        found = IptcImagePlugin.getiptcinfo(image) or {}  # type: ignore[arg-type]
    except (OSError, SyntaxError, ValueError, TypeError, struct.error):  # The picture itself may well be sound.
        return {}
    listed = {key: found[key] if isinstance(found[key], list) else [found[key]] for key in IPTC_KEPT if key in found}
    return {key: [value for value in values if isinstance(value, bytes)] for key, values in listed.items()}


def _read_png_iptc(text: str) -> dict[tuple[int, int], list[bytes]]:
    """After a line with a name and one with a length come the datasets, perhaps inside a Photoshop resource."""
    content = bytes.fromhex(text.strip().split("\n", 2)[-1])
    datasets: dict[tuple[int, int], list[bytes]] = {}
    offset = first.start() if (first := re.search(rb"\x1c[\x01\x02]", content)) else len(content)
    while offset + IPTC_DATASET.size <= len(content) and content[offset] == IPTC_MARKER:
        _, record, number, size = IPTC_DATASET.unpack_from(content, offset)
        offset += IPTC_DATASET.size + size
        datasets.setdefault((record, number), []).append(content[offset - size : offset])
    return {key: datasets[key] for key in IPTC_KEPT if key in datasets}


def _encode_iptc(datasets: Mapping[tuple[int, int], list[bytes]]) -> bytes:
    if not IPTC_CREDITS.keys() & datasets.keys():
        return b""
    entries = ((key, value[:IPTC_LONGEST]) for key, values in datasets.items() for value in values)
    return b"".join(IPTC_DATASET.pack(IPTC_MARKER, *key, len(value)) + value for key, value in entries)
