import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ppe_sdk import InputError, OutputError
from ppe_sdk.pictures import read_picture, save_picture

PIXELS = np.random.default_rng(0).integers(0, 256, (9, 14, 3), np.uint8)


def encoded(image, format="PNG", **options):
    image.save(stream := io.BytesIO(), format, **options)
    return stream.getvalue()


def test_orientation():
    exif = Image.Exif()
    exif[0x0112] = 6
    np.testing.assert_array_equal(read_picture(encoded(Image.fromarray(np.rot90(PIXELS)), exif=exif)), PIXELS)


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
    png = encoded(Image.fromarray(PIXELS))
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    with pytest.raises(InputError, match="120 megapixels"):
        read_picture(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(["PNG", "JPEG", "WEBP", "TIFF"]), st.floats(0, 0.9))
def test_a_truncated_file_is_an_error(format, share):
    content = encoded(Image.fromarray(PIXELS), format)
    with pytest.raises(InputError):
        read_picture(content[: int(share * len(content))])


def test_a_failed_save_keeps_the_old_file(tmp_path):
    (path := tmp_path / "out.jpg").write_bytes(b"old")
    with pytest.raises(OutputError):
        save_picture(np.zeros((2, 2, 4), np.uint8), path)
    with pytest.raises(InputError, match="picture format"):
        save_picture(PIXELS, tmp_path / "out.txt")
    assert [(file, file.read_bytes()) for file in tmp_path.iterdir()] == [(path, b"old")]
