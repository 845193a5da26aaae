"""A photo comes back as it went in, apart from the edit."""

import io
import struct
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageCms, ImageOps, IptcImagePlugin, JpegImagePlugin, PngImagePlugin

from ppe_sdk import Client, Embedder, Face, InputError, OutputError
from support.pictures import encoded
from support.scenes import scene
from support.servers import serving

Tag = ExifTags.Base

ENDINGS = ["jpg", "png", "webp", "tif", "avif"]
PICTURE = Image.fromarray(np.random.default_rng(0).integers(30, 220, (6, 6, 3), np.uint8)).resize((96, 96))
XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<r:Description xmlns:d="http://purl.org/dc/elements/1.1/" xmlns:p="http://ns.adobe.com/photoshop/1.0/"
 xmlns:e="http://ns.adobe.com/exif/1.0/" xmlns:c="http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/"
 p:Credit="Agência &lt;b&gt; &amp; Co" p:City="secret city" e:GPSLatitude="secret latitude">
<d:creator><r:Seq><r:li>Студия</r:li><r:li>写真館</r:li></r:Seq></d:creator>
<c:CreatorContactInfo r:parseType="Resource"><c:CiUrlWork>example.org</c:CiUrlWork>
<c:CiAdrCity>secret town</c:CiAdrCity></c:CreatorContactInfo></r:Description></r:RDF></x:xmpmeta>"""


@pytest.fixture
def saved(small_editor, tmp_path):
    def round_trip(source, ending, editor=small_editor, **options):
        choice = {} if isinstance(source, Face) else {"aligned": True}
        editor.edit(source, "freckles", 0, **choice).save(path := tmp_path / f"out.{ending}", **options)
        return path.read_bytes()

    return round_trip


def opened(content):
    return Image.open(io.BytesIO(content))


def exif_of(**tags):
    exif = Image.Exif()
    exif.update({Tag[name]: value for name, value in tags.items()})
    return exif


def iptc_segment(datasets):
    iptc = b"".join(struct.pack(">BBBH", 0x1C, 2, number, len(value)) + value for number, value in datasets)
    content = b"Photoshop 3.0\x008BIM\x04\x04\0\0" + struct.pack(">I", len(iptc)) + iptc + bytes(len(iptc) % 2)
    return b"\xff\xed" + struct.pack(">H", 2 + len(content)) + content


def in_srgb(image, intent=ImageCms.Intent.RELATIVE_COLORIMETRIC):
    profile = io.BytesIO(image.info["icc_profile"])
    return np.asarray(ImageCms.profileToProfile(image, profile, ImageCms.createProfile("sRGB"), intent, "RGB"))


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize(("artist", "script"), [("Étude 写真", "utf-8"), ("Größe", "cp1252"), ("写真館", "shift_jis")])
def test_exif_credits_keep_their_bytes(saved, ending, artist, script):
    rights = f"2026 {artist}".encode(script) + b"\0An editor"
    exif = exif_of(Artist=artist.encode(script), Copyright=rights, XPAuthor=artist.encode("utf-16-le"))
    exif[ExifTags.IFD.Exif] = {Tag.DateTimeOriginal: "2026:05:06 07:08:09"}
    content = saved(encoded(PICTURE, "JPEG", exif=exif), ending)
    assert opened(content).getexif().get_ifd(ExifTags.IFD.Exif)[Tag.DateTimeOriginal] == "2026:05:06 07:08:09"
    assert opened(content).getexif()[Tag.Artist].encode("latin-1") == artist.encode(script)
    assert rights in content and artist.encode("utf-16-le") in content


@pytest.mark.parametrize("ending", ENDINGS)
def test_xmp_credits_stay_and_places_go(saved, ending):
    content = saved(encoded(PICTURE, "JPEG", xmp=XMP.encode()), ending)
    description = ElementTree.fromstring(opened(content).info["xmp"])[0][0]
    texts = {element.tag.split("}")[1]: list(element.itertext()) for element in description}
    assert texts == {
        "Credit": ["Agência <b> & Co"],
        "creator": ["Студия", "写真館"],
        "CreatorContactInfo": ["example.org"],
    }
    assert b"secret" not in content and b"compositeWithTrainedAlgorithmicMedia" in content


@pytest.mark.parametrize("ending", ENDINGS)
def test_iptc_credits_stay_and_places_go(saved, ending):
    datasets = [(80, "Étude".encode()), (80, b"Atelier"), (90, b"secret city"), (116, "© 2026".encode("cp1252"))]
    content = saved(encoded(PICTURE, "JPEG", extra=iptc_segment(datasets)), ending)
    assert b"secret" not in content and all(
        text.encode() in opened(content).info["xmp"] for text in ("Étude", "© 2026")
    )
    if ending in ("jpg", "tif"):
        expected = {(2, 80): ["Étude".encode(), b"Atelier"], (2, 116): b"\xa9 2026"}
        assert IptcImagePlugin.getiptcinfo(opened(content)) == expected


def test_credits_that_pillow_does_not_read_stay(saved):
    resource = iptc_segment([(80, "Étude".encode()), (90, b"secret city")])[18:]
    chunks = PngImagePlugin.PngInfo()
    chunks.add_text("Raw profile type iptc", f"\nIPTC profile\n{len(resource):8}\n{resource.hex()}\n")
    content = saved(encoded(PICTURE, pnginfo=chunks), "png")
    assert "Étude".encode() in content and b"secret" not in content

    gif = encoded(PICTURE, "GIF")
    trailer = bytes([1, *range(255, -1, -1), 0])
    assert "Студия".encode() in saved(gif[:-1] + b"!\xff\x0bXMP DataXMP" + XMP.encode() + trailer + b";", "png")


def test_a_pil_image_gives_one_result_however_often_it_is_used(saved, tmp_path):
    (tmp_path / "in.avif").write_bytes(wide_gamut := with_nclx(encoded(PICTURE, "AVIF"), 12, 13))
    for source, ending in (
        (encoded(PICTURE, "WEBP", lossless=True), "webp"),
        (encoded(PICTURE, "WEBP"), "webp"),
        (wide_gamut, "png"),
    ):
        image = opened(source)
        assert saved(image, ending) == saved(image, ending) == saved(source, ending)
    (decoded := Image.open(tmp_path / "in.avif")).load()
    assert saved(decoded, "png") == saved(wide_gamut, "png")


def test_png_credits_stay(saved):
    chunks = PngImagePlugin.PngInfo()
    for key, text in {"Author": "写真館", "Copyright": "© Étude", "Comment": "secret place"}.items():
        chunks.add_text(key, text)
    source = encoded(PICTURE, pnginfo=chunks)
    assert [opened(saved(source, "png")).info.get(key) for key in ("Author", "Copyright", "Comment")] == [
        "写真館",
        "© Étude",
        None,
    ]
    assert "写真館".encode() in saved(source, "jpg")


@given(place=st.integers(0, len(XMP)), damage=st.binary(min_size=1, max_size=4))
def test_damaged_credits_never_cost_the_photo(small_editor, place, damage):
    iptc = bytearray(iptc_segment([(80, b"Studio"), (116, b"2026")]))
    iptc[30 + place % (len(iptc) - 30)] = damage[0]
    source = encoded(PICTURE, "JPEG", xmp=XMP.encode()[:place] + damage + XMP.encode()[place:], extra=bytes(iptc))
    small_editor.edit(source, "freckles", 0, aligned=True).save(out := io.BytesIO())
    assert ElementTree.fromstring(Image.open(out).info["xmp"]).tag.endswith("xmpmeta")


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize(
    ("format", "options"),
    [
        ("JPEG", {"dpi": (300, 150)}),
        ("PNG", {"dpi": (300, 150)}),
        ("TIFF", {"dpi": (300, 150)}),
        ("BMP", {"dpi": (300, 150)}),
        ("WEBP", {"exif": exif_of(XResolution=300 / 2.54, YResolution=150 / 2.54, ResolutionUnit=3).tobytes()}),
        ("JPEG", {"exif": exif_of(XResolution=150, YResolution=300, Orientation=6).tobytes()}),
    ],
)
def test_the_print_size_stays(saved, ending, format, options):
    image = opened(saved(encoded(PICTURE, format, **options), ending))
    in_exif = [float(image.getexif()[tag]) for tag in (Tag.XResolution, Tag.YResolution)]
    assert in_exif == pytest.approx([300, 150], abs=0.02) == list(map(float, image.info.get("dpi", in_exif)))


def test_no_print_size_is_made_up(saved):
    assert "dpi" not in opened(saved(encoded(PICTURE, "JPEG", exif=exif_of(Artist="Studio")), "png")).info


@pytest.fixture(scope="module")
def grainy(portraits):
    photo = scene((1008, 603), (portraits[0], 400, 560, 100))
    return Image.fromarray((photo + np.random.default_rng(0).normal(0, 4, photo.shape)).clip(0, 255).astype(np.uint8))


@pytest.mark.parametrize(
    ("quality", "subsampling", "orientation"),
    [(80, 2, 1), (60, 0, 1), (88, 1, 1), (80, 2, 6), (80, 2, 8), (80, 1, 6), (80, 2, 3)],
)
def test_a_jpeg_keeps_its_size_and_its_untouched_blocks(editor, grainy, tmp_path, quality, subsampling, orientation):
    stored = grainy.rotate({1: 0, 3: 180, 6: 90, 8: 270}[orientation], expand=True)
    source = encoded(stored, "JPEG", quality=quality, subsampling=subsampling, exif=exif_of(Orientation=orientation))
    editor.edit(source, "with lipstick").save(path := tmp_path / "out.jpg")
    before, after = (np.asarray(ImageOps.exif_transpose(image)) for image in (opened(source), Image.open(path)))
    assert (
        0.9 < path.stat().st_size / len(source) < 1.1 and JpegImagePlugin.get_sampling(Image.open(path)) == subsampling
    )
    assert (before != after)[:, :500].any(2).mean() < 0.07 and np.abs(before.astype(int) - after)[:, 500:].max() > 20


def test_a_phones_sideways_jpeg_is_saved_upright(saved):
    result = opened(saved(encoded(PICTURE, "JPEG", exif=exif_of(Orientation=6), progressive=True), "jpg"))
    assert Tag.Orientation not in result.getexif()
    assert np.abs(np.asarray(result, int) - np.rot90(PICTURE, -1)).mean() < 4


@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_a_lossless_webp_stays_lossless(saved, mode):
    image = PICTURE.convert(mode)
    image.paste((9, 8, 7, 0)[: len(mode)], (0, 0, 9, 9))
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    source = encoded(image, "WEBP", lossless=True, exact=True, icc_profile=profile if mode == "RGBA" else None)
    for form in (source, opened(source)):
        np.testing.assert_array_equal(opened(saved(form, "webp")), image)
    assert b"VP8 " in saved(encoded(image, "WEBP"), "webp") and b"VP8 " in saved(source, "webp", quality=80)


@pytest.mark.parametrize(("format", "ending"), [("JPEG", "jpg"), ("PNG", "png"), ("TIFF", "tif")])
def test_a_grey_photo_stays_grey(saved, format, ending):
    assert opened(saved(encoded(PICTURE.convert("L"), format), ending)).mode == "L"


def with_nclx(avif, primaries, transfer, matrix=6):
    start = avif.index(b"colrnclx") + 8
    return avif[:start] + struct.pack(">HHH", primaries, transfer, matrix) + avif[start + 6 :]


def png_with(image, **chunks):
    info = PngImagePlugin.PngInfo()
    for name, content in chunks.items():
        info.add(name.encode(), content)
    return encoded(image, pnginfo=info)


def adobe_rgb_jpeg(image):
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {Tag.ColorSpace: 0xFFFF, ExifTags.IFD.Interop: {ExifTags.Interop.InteropIndex: "R03"}}
    return encoded(image, "JPEG", exif=exif, quality=100)


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (
            lambda image: encoded(image, "HEIF", color_primaries=12, transfer_characteristics=13, quality=95),
            (193, 95, 49),
        ),
        (lambda image: with_nclx(encoded(image, "AVIF", quality=100), 12, 13), (193, 95, 49)),
        (lambda image: png_with(image, cICP=bytes([9, 13, 0, 1])), (215, 83, 48)),
        (lambda image: png_with(image, gAMA=struct.pack(">I", 100_000)), (219, 168, 133)),
        (adobe_rgb_jpeg, (203, 100, 55)),
    ],
    ids=["HEIC in Display P3", "AVIF in Display P3", "PNG in BT.2020", "linear PNG", "Adobe RGB"],
)
def test_colours_stay(saved, ending, make, expected):
    """The expected values are (180, 100, 60) in each space, converted to sRGB by its published matrix."""
    result = opened(saved(make(Image.new("RGB", (96, 96), (180, 100, 60))), ending))
    np.testing.assert_allclose(in_srgb(result)[40, 40], expected, atol=3)


def test_srgb_gets_no_profile(saved):
    for source in (
        encoded(PICTURE, "HEIF"),
        encoded(PICTURE, "AVIF"),
        png_with(PICTURE, gAMA=struct.pack(">I", 45455)),
    ):
        assert "icc_profile" not in opened(saved(source, "jpg")).info


@pytest.mark.parametrize("format", ["GIF", "TIFF", "PNG", "WEBP", "AVIF"])
def test_further_frames_are_refused_by_name(saved, small_bundle, format):
    source = encoded(PICTURE, format, save_all=True, append_images=[PICTURE.rotate(90), PICTURE.rotate(180)])
    for form in (source, opened(source)):
        with pytest.raises(InputError, match=f"has 3 {'pages' if format == 'TIFF' else 'frames'}"):
            saved(form, "png")
    with Embedder(small_bundle) as embedder:
        np.testing.assert_array_equal(embedder.embed_images(source), embedder.embed_images(opened(source).copy()))


@pytest.mark.parametrize("format", ["MPO", "HEIF", "TIFF"])
def test_a_photo_with_extra_images_is_one_photo(saved, format):
    preview = PICTURE.rotate(90).resize((64, 64))
    preview.encoderinfo = {"tiffinfo": {Tag.NewSubfileType: 1}}
    source = encoded(PICTURE, format, save_all=True, append_images=[preview])
    assert opened(source).n_frames == 2 and np.abs(np.asarray(opened(saved(source, "png")), int) - PICTURE).mean() < 6


def test_what_cannot_be_kept_is_refused_by_name(saved):
    with pytest.raises(InputError, match=r"HDR \(PQ\)"):
        saved(encoded(PICTURE, "HEIF", color_primaries=9, transfer_characteristics=16), "jpg")
    with pytest.raises(InputError, match="lossless AVIF"):
        saved(with_nclx(encoded(PICTURE, "AVIF", subsampling="4:4:4"), 1, 13, matrix=0), "avif")


def test_a_face_and_a_server_keep_as_much(saved, small_editor, small_bundle, tmp_path):
    exif = exif_of(Artist="Größe".encode("cp1252"), Orientation=6)
    options = {"exif": exif, "xmp": XMP.encode(), "extra": iptc_segment([(80, b"Studio")]), "dpi": (300, 300)}
    source = encoded(PICTURE.resize((90, 90)), "JPEG", quality=70, **options)
    expected = saved(source, "jpg")
    small_editor.invert(source, aligned=True).save(tmp_path / "a.face")
    assert saved(face := Face.load(tmp_path / "a.face"), "jpg") == expected
    assert b"secret" not in (tmp_path / "a.face").read_bytes()
    with serving(small_bundle) as server:
        for encoding in ("raw", "png"):
            with Client(server.address, encoding=encoding) as client:
                assert [saved(form, "jpg", client) for form in (source, opened(source), face)] == [expected] * 3


def test_saving_to_an_open_file(small_editor, tmp_path):
    edit = small_editor.edit(encoded(PICTURE, "WEBP"), "freckles", aligned=True)

    def written(**options):
        edit.save(stream := io.BytesIO(), **options)
        return stream.getvalue()

    formats = [opened(written(format=name)).format for name in (None, "JPG", "jpeg", ".png", "tiff")]
    assert formats == ["WEBP", "JPEG", "JPEG", "PNG", "TIFF"]
    assert len(written(format="jpeg", quality=30)) < len(written(format="jpeg", quality=90))
    with (tmp_path / "a.png").open("wb") as stream:
        edit.save(stream)
    edit.save(tmp_path / "upload.tmp", "png")
    assert (tmp_path / "a.png").read_bytes() == (tmp_path / "upload.tmp").read_bytes() == written(format="png")
    for options in ({"format": "pdf"}, {"quality": 0}, {"quality": 0.9}):
        with pytest.raises(InputError, match=next(iter(options))):
            written(**options)
    with pytest.raises(OutputError, match="open file"):
        edit.save(io.StringIO())
