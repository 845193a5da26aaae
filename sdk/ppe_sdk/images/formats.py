"""The picture formats that are read and written, and the endings of their files' names."""

from pathlib import Path

import pillow_heif
from PIL import Image

pillow_heif.register_heif_opener()

# By Pillow's names. They are listed, because some of its other readers run outside programs.
ENDINGS = {
    "JPEG": (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"),
    "PNG": (".png",),
    "WEBP": (".webp",),
    "TIFF": (".tif", ".tiff"),
    "AVIF": (".avif",),
    "HEIF": (".heic", ".heif", ".hif"),
    "BMP": (".bmp",),
    "GIF": (".gif",),
}
READ_FORMATS = tuple(ENDINGS)
FORMAT_BY_ENDING = {ending: name for name, endings in ENDINGS.items() for ending in endings}
WRITTEN_ENDINGS = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".avif")
# Cameras' raw files are TIFFs inside, in which Pillow would find only a small preview.
RAW_ENDINGS = (".3fr", ".arw", ".cr2", ".dng", ".erf", ".iiq", ".nef", ".nrw", ".orf", ".pef", ".rw2", ".sr2", ".srw")


def written_format(read_format: str | None) -> str:
    """The format in which a picture of this one is saved: its own, or else the nearest."""
    if read_format in ("HEIF", "MPO"):
        return "JPEG"
    return read_format if read_format in ("JPEG", "WEBP", "TIFF", "AVIF") else "PNG"


def format_of(path: Path) -> str | None:
    """By the name's ending, or else by the file's first bytes. None if it is no picture."""
    ending = path.suffix.lower()
    if ending in FORMAT_BY_ENDING or ending in RAW_ENDINGS or not path.is_file():
        return FORMAT_BY_ENDING.get(ending)
    try:
        with Image.open(path, formats=READ_FORMATS) as image:
            return image.format
    except Image.DecompressionBombError:
        return "PNG"  # A picture all the same, which the reader refuses by its size.
    except Exception:  # Pillow's readers raise many kinds for what is not theirs.
        return None
