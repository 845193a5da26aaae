import base64
import io
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ppe_sdk import Client, Embedder, InputError
from ppe_sdk.images.reading import read_photo, read_picture
from ppe_sdk.images.writing import save_picture
from support.pictures import claiming, encoded
from support.servers import serving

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


def grey_tiff(grey, bits, photometric=1):
    """Uncompressed, with each sample in so many bits."""
    samples = (grey.astype(np.uint32) * (2**bits - 1) // 255).ravel()
    if bits == 16:
        data = samples.astype("<u2").tobytes()
    else:
        data = np.packbits((samples[:, None] >> np.arange(bits)[::-1]) & 1).tobytes()
    tags = {
        256: grey.shape[1],
        257: len(grey),
        258: bits,
        259: 1,
        262: photometric,
        273: 8,
        278: len(grey),
        279: len(data),
    }
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    return b"II*\0" + struct.pack("<I", 8 + len(data)) + data + struct.pack("<H", len(tags)) + entries + bytes(4)


@pytest.mark.parametrize(("bits", "photometric"), [(12, 1), (16, 1), (16, 0), (8, 0)])
def test_a_deep_grey_tiff_has_its_own_brightness(bits, photometric):
    grey = PIXELS[:8, :, 0]
    found = np.asarray(read_picture(grey_tiff(grey if photometric else ~grey, bits, photometric)))[..., 0]
    np.testing.assert_allclose(found, grey, atol=1)


class Pipe(io.RawIOBase):
    """It cannot seek, as an HTTP response cannot."""

    def __init__(self, content):
        self.readinto = io.BytesIO(content).readinto

    def readable(self):
        return True


def test_every_form_of_a_picture_gives_one_result(small_editor, small_bundle, tmp_path):
    grey = np.asarray(Image.fromarray(PIXELS[..., 0]).resize((96, 96)))
    rgb = grey[..., None].repeat(3, 2)
    (tmp_path / "a.png").write_bytes(content := encoded(rgb))

    def forms():
        (just_written := io.BytesIO()).write(content)
        with (tmp_path / "a.png").open("rb") as opened:
            yield from (opened, just_written, Pipe(content), bytearray(content), memoryview(content))
            assert not opened.closed
        yield from (grey, grey[..., None], np.dstack([rgb, np.full_like(grey, 255)]))

    expected = small_editor.edit(rgb, "freckles", aligned=True, plain=True).image
    for form in forms():
        np.testing.assert_array_equal(small_editor.edit(form, "freckles", aligned=True, plain=True).image, expected)
    with Embedder(small_bundle) as embedder, serving(small_bundle) as server, Client(server.address) as client:
        for reader in (embedder, client):
            for form in forms():
                np.testing.assert_array_equal(reader.embed_images(form), embedder.embed_images(rgb))
        for form in forms():
            np.testing.assert_array_equal(client.invert(form, aligned=True).photo.pixels, rgb)


@pytest.mark.parametrize(
    ("picture", "message"),
    [
        (f"data:image/png;base64,{base64.b64encode(bytes(range(256)) * 50).decode()}", "base64 or a data URI"),
        (base64.b64encode(bytes(range(256)) * 50).decode(), "base64 or a data URI"),
        (base64.encodebytes(bytes(range(256))).decode(), "base64 or a data URI"),
        (f"https://example.org/a.jpg?signature={'0' * 2000}", "URLs are not fetched"),
        (f"{'folder/' * 1000}a.jpg", r"cannot read \.\.\..*/a.jpg"),
        (io.StringIO("text"), "open for reading bytes"),
        (np.zeros((9, 9, 3)), "must be uint8"),
        (np.zeros((9, 9), np.uint16), "must be uint8"),
        (Image.fromarray(np.full((9, 9), 4000, np.uint16)), "range is unknown"),
        ("photo.CR2", "raw file"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_what_is_no_picture_gets_one_short_line(small_editor, picture, message):
    with pytest.raises(InputError, match=message) as caught:
        small_editor.edit(picture, "freckles")
    assert len(str(caught.value)) < 250 and "\n" not in str(caught.value)
