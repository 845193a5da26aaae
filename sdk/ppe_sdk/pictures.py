"""The one picture reader."""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from ppe_sdk.errors import InputError
from ppe_sdk.files import PathLike

pillow_heif.register_heif_opener()

UNNAMED = "the picture"
MAX_PIXELS = 120_000_000
LONGEST_RESAMPLED = 32
# Listed, because some of Pillow's other readers run outside programs.
READ_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF", "BMP", "GIF")
ENDINGS = {
    ".jpg",
    ".jpeg",
    ".jpe",
    ".jfif",
    ".png",
    ".webp",
    ".tif",
    ".tiff",
    ".avif",
    ".heic",
    ".heif",
    ".bmp",
    ".gif",
}
# All other metadata is dropped: it may hold a location, a serial number or a thumbnail of the unedited photo.
KEPT_TAGS = (ExifTags.Base.Artist, ExifTags.Base.Copyright, ExifTags.Base.DateTimeOriginal)


@dataclass(frozen=True, eq=False)
class Photo:
    """Upright uint8 RGB [H,W,3], with what a saved copy keeps."""

    pixels: np.ndarray
    alpha: np.ndarray | None = None
    profile: bytes | None = None
    # EXIF tag numbers, and their texts.
    tags: tuple[tuple[int, str], ...] = ()
    # Whether it shows a generated face and nothing of a photo.
    generated: bool = False

    def image(self) -> Image.Image:
        """RGB, or RGBA."""
        return Image.fromarray(self.pixels if self.alpha is None else np.dstack([self.pixels, self.alpha]))


Picture = PathLike | bytes | Image.Image | np.ndarray | Photo
# One, or several.
Pictures = Picture | Iterable[Picture]


def read_photo(picture: Picture) -> Photo:
    if isinstance(picture, Photo):
        _checked_array(picture.pixels)
        return picture
    if isinstance(picture, np.ndarray):
        return Photo(_checked_array(picture).copy())
    with _opened(picture) as image:
        exif = image.getexif()
        found = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
        tags = tuple((int(tag), found[tag][:1000]) for tag in KEPT_TAGS if isinstance(found.get(tag), str))
        profile = image.info.get("icc_profile") or b""
        image = _in_rgb(image)
        alpha = np.asarray(image.getchannel("A")) if image.mode == "RGBA" else None
        pixels = np.asarray(image if alpha is None else image.convert("RGB"))
        return Photo(pixels, alpha, profile if profile[16:20] == b"RGB " else None, tags)


def read_picture(picture: Picture, least: int | None = None) -> Image.Image:
    """The picture as a viewer shows it: upright, in 8-bit RGB, and on white where it is transparent.

    With `least`, a large JPEG may be decoded smaller, with no side under that.
    """
    if isinstance(picture, np.ndarray):
        return Image.fromarray(_checked_array(picture))
    if isinstance(picture, Photo):
        return on_white(read_photo(picture).image())
    with _opened(picture, least) as image:
        return on_white(_in_rgb(image))


def each_picture(pictures: Pictures) -> Iterable[Picture]:
    one_array = isinstance(pictures, np.ndarray) and pictures.ndim in (2, 3)
    if one_array or isinstance(pictures, str | bytes) or not isinstance(pictures, Iterable):
        return [pictures]  # type: ignore[list-item]
    return pictures


def on_white(image: Image.Image) -> Image.Image:
    if image.mode == "RGB":
        return image
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")


def pictures_in(folder: Path) -> Iterator[Path]:
    """The picture files in and below a folder, in order of name. Hidden files and folders are passed over."""

    def refuse(error: OSError) -> None:
        raise InputError(f"cannot list {error.filename}: {error.strerror}") from error

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names) if is_picture_name(name))


def is_picture_name(name: str) -> bool:
    return not name.startswith(".") and os.path.splitext(name)[1].lower() in ENDINGS  # noqa: PTH122


def centre_square(image: Image.Image, size: int) -> np.ndarray:
    """CLIP's preprocessing, uint8 [size, size, 3]: the short side scaled to `size`, then the middle cut out.

    Of a very long picture only the part that is kept is resampled, so it costs no more than a square one.
    """
    scaled = [int(size * side / min(image.size)) for side in image.size]
    left, top = (round((side - size) / 2) for side in scaled)
    box = (left, top, left + size, top + size)
    if max(scaled) <= LONGEST_RESAMPLED * size:
        return np.asarray(image.resize((scaled[0], scaled[1]), Image.Resampling.BICUBIC).crop(box))
    x, y = (side / count for side, count in zip(image.size, scaled, strict=True))
    return np.asarray(image.resize((size, size), Image.Resampling.BICUBIC, (left * x, top * y, box[2] * x, box[3] * y)))


@contextmanager
def _opened(picture: Picture, least: int | None = None) -> Iterator[Image.Image]:
    """Decoded and upright. Whatever fails in the block is the picture's fault."""
    name = os.fspath(picture) if isinstance(picture, str | os.PathLike) else UNNAMED
    if not isinstance(picture, str | os.PathLike | bytes | Image.Image):
        raise InputError(f"a picture is a path, bytes, a PIL image or an array, not {type(picture).__name__}")
    try:
        if isinstance(picture, Image.Image):
            _check(name, picture)
            yield ImageOps.exif_transpose(picture)
            return
        with Image.open(io.BytesIO(picture) if isinstance(picture, bytes) else name, formats=READ_FORMATS) as image:
            _check(name, image)
            if least and image.format in ("JPEG", "MPO"):
                image.draft(None, (least, least))
            ImageOps.exif_transpose(image, in_place=True)
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(f"{name} is past the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{name} is not a picture in a known format ({', '.join(READ_FORMATS)})") from error
    except Exception as error:  # Pillow's decoders raise many kinds for a damaged file.
        if cause := getattr(error, "strerror", None):
            raise InputError(f"cannot read {name}: {cause}") from error
        raise InputError(f"{name} is truncated or damaged ({' '.join(str(error).split())})") from error


def _checked_array(array: np.ndarray) -> np.ndarray:
    if array.dtype != np.uint8 or array.ndim != 3 or array.shape[2] != 3:
        raise InputError(f"a picture array must be uint8 [H, W, 3], not {array.dtype} {list(array.shape)}")
    _check_size(UNNAMED, array.shape[1], array.shape[0])
    return array


def _check(name: str, image: Image.Image) -> None:
    _check_size(name, *image.size)
    if image.mode in ("I", "F"):
        raise InputError(f"{name} has 32-bit pixels, whose range is unknown: save it with 8 or 16 bits")


def _check_size(name: str, width: int, height: int) -> None:
    if width * height == 0:
        raise InputError(f"{name} has no pixels")
    if width * height > MAX_PIXELS:
        raise InputError(f"{name} is {width}×{height}, past the limit of {MAX_PIXELS // 10**6} megapixels")


def _in_rgb(image: Image.Image) -> Image.Image:
    """RGB, or RGBA if it has transparency."""
    if image.mode.startswith("I;16"):  # Pillow's own conversion would clip instead of scaling.
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8)).convert("RGB")
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile") or b"")[16:20] == b"CMYK":
        converted = ImageCms.profileToProfile(
            image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
        )
        assert converted is not None
        return converted
    mode = "RGBA" if image.has_transparency_data else "RGB"
    return image if image.mode == mode else image.convert(mode)
