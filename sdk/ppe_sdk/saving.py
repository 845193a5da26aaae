"""The one picture writer."""

import io
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, PngImagePlugin, TiffImagePlugin

from ppe_sdk.errors import InputError
from ppe_sdk.files import PathLike, check_writable, write_bytes
from ppe_sdk.pictures import Photo, on_white

_JPEG = {"format": "JPEG", "quality": 95, "subsampling": 0}
_TIFF = {"format": "TIFF"}
WRITE_OPTIONS: dict[str, dict] = {
    ".png": {"format": "PNG", "compress_level": 1},
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".webp": {"format": "WEBP", "quality": 95, "method": 2},
    ".tif": _TIFF,
    ".tiff": _TIFF,
    ".avif": {"format": "AVIF", "quality": 90, "speed": 8},
}
_XMP = (
    '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
    '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description rdf:about="" '
    'xmlns:Iptc4xmpExt="http://iptc.org/std/Iptc4xmpExt/2008-02-29/" '
    'Iptc4xmpExt:DigitalSourceType="http://cv.iptc.org/newscodes/digitalsourcetype/{}"/>'
    '</rdf:RDF></x:xmpmeta><?xpacket end="w"?>'
)


def check_picture_path(path: Path) -> None:
    if path.suffix.lower() not in WRITE_OPTIONS:
        raise InputError(f"cannot tell a picture format from {path.name!r}: end it in {', '.join(WRITE_OPTIONS)}")
    check_writable(path)


def save_picture(picture: Photo | np.ndarray, path: PathLike) -> None:
    """Whole or not at all, in the format that the name's ending gives. A bare array counts as generated."""
    path = Path(path)
    check_picture_path(path)
    photo = picture if isinstance(picture, Photo) else Photo(picture, generated=True)
    write_bytes(path, encode_picture(photo, path.suffix.lower()))


def encode_picture(photo: Photo, ending: str) -> bytes:
    """Marked as a model's work, by IPTC's digital source type. JPEG has no alpha, and gets white behind it."""
    options = dict(WRITE_OPTIONS[ending])
    image = photo.image()
    xmp = _XMP.format("trainedAlgorithmicMedia" if photo.generated else "compositeWithTrainedAlgorithmicMedia")
    exif = Image.Exif()
    for tag, text in photo.tags:
        (exif.get_ifd(ExifTags.IFD.Exif) if tag == ExifTags.Base.DateTimeOriginal else exif)[tag] = text
    if options["format"] == "PNG":
        options["pnginfo"] = PngImagePlugin.PngInfo()
        options["pnginfo"].add_itxt("XML:com.adobe.xmp", xmp)
    elif options["format"] == "TIFF":
        exif[TiffImagePlugin.XMP] = xmp.encode()
    else:
        options["xmp"] = xmp.encode()
    if photo.tags or options["format"] == "TIFF":
        options["exif"] = exif.tobytes()
    if photo.profile:
        options["icc_profile"] = photo.profile
    encoded = io.BytesIO()
    try:
        (on_white(image) if options["format"] == "JPEG" else image).save(encoded, **options)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"cannot encode {image.width}×{image.height} pixels as {ending}: {error}") from error
    return encoded.getvalue()
