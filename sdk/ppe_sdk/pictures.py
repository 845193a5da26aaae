"""The one picture reader and writer."""

import io
import os
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from ppe_sdk.errors import InputError
from ppe_sdk.files import PathLike, check_writable, replacing

Picture = PathLike | bytes | Image.Image | np.ndarray

MAX_PIXELS = 120_000_000
# Listed, because some of Pillow's other readers run outside programs.
READ_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "AVIF", "BMP", "GIF")
_JPEG = {"format": "JPEG", "quality": 95, "subsampling": 0}
_TIFF = {"format": "TIFF"}
WRITE_OPTIONS: dict[str, dict] = {
    ".png": {"format": "PNG", "compress_level": 1},
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".webp": {"format": "WEBP", "quality": 95},
    ".tif": _TIFF,
    ".tiff": _TIFF,
}


def read_picture(picture: Picture) -> Image.Image:
    """The picture as a viewer shows it: upright, in 8-bit RGB, and on white where it is transparent."""
    name = os.fspath(picture) if isinstance(picture, str | os.PathLike) else "the picture"
    try:
        if isinstance(picture, np.ndarray):
            if picture.dtype != np.uint8 or picture.ndim != 3 or picture.shape[2] != 3:
                raise InputError(f"a picture array must be uint8 [H, W, 3], not {picture.dtype} {list(picture.shape)}")
            _check_size(name, picture.shape[1], picture.shape[0])
            return Image.fromarray(picture)
        if isinstance(picture, Image.Image):
            _check_size(name, *picture.size)
            return _as_rgb(name, ImageOps.exif_transpose(picture))
        if not isinstance(picture, str | os.PathLike | bytes):
            raise InputError(f"a picture is a path, bytes, a PIL image or an array, not {type(picture).__name__}")
        with Image.open(io.BytesIO(picture) if isinstance(picture, bytes) else name, formats=READ_FORMATS) as image:
            _check_size(name, *image.size)
            ImageOps.exif_transpose(image, in_place=True)
            return _as_rgb(name, image)
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(f"{name} is past the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{name} is not a picture in a known format ({', '.join(READ_FORMATS)})") from error
    except Exception as error:  # Pillow's decoders raise many kinds for a damaged file.
        raise InputError(f"cannot read {name}: {getattr(error, 'strerror', None) or error}") from error


def pictures_in(folder: Path) -> list[Path]:
    """The picture files in and below a folder, in order of name. Hidden files and folders are passed over."""
    endings = {ending for ending, name in Image.registered_extensions().items() if name in READ_FORMATS}
    found = (path for path in folder.rglob("*") if path.suffix.lower() in endings and path.is_file())
    return sorted(path for path in found if not any(part.startswith(".") for part in path.relative_to(folder).parts))


def _check_size(name: str, width: int, height: int) -> None:
    if width * height == 0:
        raise InputError(f"{name} has no pixels")
    if width * height > MAX_PIXELS:
        raise InputError(f"{name} is {width}×{height}, past the limit of {MAX_PIXELS // 10**6} megapixels")


def _as_rgb(name: str, image: Image.Image) -> Image.Image:
    if image.mode in ("I", "F"):
        raise InputError(f"{name} has 32-bit pixels, whose range is unknown: save it with 8 or 16 bits")
    if image.mode.startswith("I;16"):  # Pillow's own conversion would clip instead of scaling.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def centre_square(image: Image.Image, size: int) -> np.ndarray:
    """CLIP's preprocessing, uint8 [size, size, 3]: the short side scaled to `size`, then the middle cut out.

    Only the part that is kept is resampled, so a very long picture costs no more than a square one.
    """
    spans = []
    for side in image.size:
        scaled = int(size * side / min(image.size))
        start = round((scaled - size) / 2)
        spans.append((start * side / scaled, (start + size) * side / scaled))
    (left, right), (top, bottom) = spans
    return np.asarray(image.resize((size, size), Image.Resampling.BICUBIC, (left, top, right, bottom)))


def check_picture_path(path: Path) -> None:
    if path.suffix.lower() not in WRITE_OPTIONS:
        raise InputError(f"cannot tell a picture format from {path.name!r}: end it in {', '.join(WRITE_OPTIONS)}")
    check_writable(path)


def save_picture(pixels: np.ndarray, path: PathLike) -> None:
    path = Path(path)
    check_picture_path(path)
    with replacing(path) as partial:
        Image.fromarray(pixels).save(partial, **WRITE_OPTIONS[path.suffix.lower()])
