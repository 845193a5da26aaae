import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ppe_sdk import InputError
from ppe_sdk.pictures import read_photo, read_picture
from ppe_sdk.saving import save_picture
from support.pictures import claiming, encoded

PIXELS = np.random.default_rng(0).integers(0, 256, (9, 14, 3), np.uint8)


@pytest.mark.parametrize("format", ["PNG", "TIFF", "WEBP", "JPEG", "AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation(format, orientation):
    upright = np.asarray(Image.fromarray(PIXELS[:2, :3]).resize((97, 65), Image.Resampling.BILINEAR))
    stored = np.rot90(upright, (0, 0, 2, 2, 1, 1, 3, 3)[orientation - 1])
    stored = {2: stored[:, ::-1], 4: stored[:, ::-1], 5: stored[::-1], 7: stored[::-1]}.get(orientation, stored)
    exif = Image.Exif()
    exif[0x0112] = orientation
    found = read_photo(
        encoded(np.ascontiguousarray(stored), format, exif=exif.tobytes(), quality=95)
        if format != "TIFF"
        else encoded(stored, format, exif=exif)
    )
    assert found.pixels.shape == upright.shape and np.abs(found.pixels.astype(int) - upright).mean() < 3


@pytest.mark.parametrize("mode", ["L", "P", "CMYK", "LA", "1"])
def test_modes(mode):
    image = Image.fromarray(PIXELS).convert(mode)
    np.testing.assert_array_equal(read_photo(encoded(image, "TIFF")).pixels, image.convert("RGB"))


def test_sixteen_bits_are_scaled():
    grey = PIXELS[..., 0]
    np.testing.assert_array_equal(
        np.asarray(read_picture(encoded(Image.fromarray(grey * np.uint16(257)))))[..., 1], grey
    )


def test_transparency_shows_white():
    assert read_picture(Image.new("RGBA", (2, 2), (9, 9, 9, 0))).getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [11_000, 60_000])
def test_a_huge_picture_is_refused_from_its_header(side):
    with pytest.raises(InputError, match="120 megapixels"):
        read_picture(claiming(side))


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(["PNG", "JPEG", "WEBP", "TIFF", "AVIF", "HEIF"]), st.floats(0, 0.9))
def test_a_truncated_file_is_an_error(format, share):
    content = encoded(Image.fromarray(PIXELS), format)
    with pytest.raises(InputError):
        read_picture(content[: int(share * len(content))])


def test_a_failed_save_keeps_the_old_file(tmp_path):
    (path := tmp_path / "out.jpg").write_bytes(b"old")
    with pytest.raises(InputError, match="cannot encode 70000×1"):
        save_picture(np.zeros((1, 70_000, 3), np.uint8), path)
    with pytest.raises(InputError, match="picture format"):
        save_picture(PIXELS, tmp_path / "out.txt")
    assert [(file, file.read_bytes()) for file in tmp_path.iterdir()] == [(path, b"old")]
