import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms

from ppe_export.detector_file import from_wheel
from ppe_sdk import BundleError, Editor, Face, FaceIndexError, FaceTooSmallError, InputError, ModelError, NoFaceError
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.editing.photos.alignment import FaceFrame
from ppe_sdk.editing.photos.detectors import opencv_detector
from ppe_sdk.editing.photos.face_search import find_frames
from ppe_sdk.images.reading import read_photo
from ppe_sdk.runtimes.parity import psnr
from ppe_training.attribute_vocabulary import choose_vocabulary
from ppe_training.evaluation.edit_metrics import Evaluator
from ppe_training.evaluation.edits_under_test import edit_from_text
from ppe_training.evaluation.face_embedder import FaceEmbedder
from support.pictures import encoded
from support.scenes import changed_centre, scene

LIPS = np.array([0.5, 0.74])


@pytest.fixture(scope="module")
def photo(portraits):
    return scene((701, 523), (portraits[0], 400, 200, 60))


@pytest.fixture(scope="module")
def face(editor, photo):
    return editor.invert(photo)


def test_the_alignment_of_the_formats_example():
    frame = FaceFrame.around(np.array([(400, 500), (600, 500), (0, 0), (450, 700), (550, 700)], float))
    corners = frame.matrix(1) @ np.array([[-0.5, 0.5], [-0.5, 0.5], [1, 1]])
    np.testing.assert_allclose(corners.T, [(100, 120), (900, 920)], atol=1e-9)


@pytest.mark.parametrize("side", [50, 300, 1900])
def test_a_crop_is_centred_at_any_scale(side):
    ramp = np.linspace(0, 255, 2000)[None, :, None].repeat(2000, 0).repeat(3, 2).round().astype(np.uint8)
    crop = FaceFrame(1000 + 1000j, side * 1j).crop(ramp, 64)
    expected = 255 / 1999 * (1000 - side * ((np.arange(64) + 0.5) / 64 - 0.5))
    np.testing.assert_allclose(crop[:, 32, 0], expected, atol=1.5)


def test_the_detector_from_the_wheel_agrees_with_the_published_file(shared, portraits, tmp_path):
    (tmp_path / "yunet.onnx").write_bytes(from_wheel())
    picture = np.ascontiguousarray(portraits[0][::4, ::4, ::-1])
    scores, landmarks = opencv_detector(tmp_path / "yunet.onnx")(picture)
    published = opencv_detector(shared / "models" / "face_detection_yunet_2023mar.onnx")(picture)
    assert len(scores) == 1
    np.testing.assert_allclose(scores, published[0], atol=0.01)
    np.testing.assert_allclose(landmarks, published[1], atol=0.5)


def test_the_detector_finds_faces_from_left_to_right(portraits, tmp_path):
    (tmp_path / "yunet.onnx").write_bytes(from_wheel())
    detector = opencv_detector(tmp_path / "yunet.onnx")
    picture = scene(
        (1000, 500), (portraits[0], 200, 20, 250), (portraits[1], 400, 250, 50), (portraits[2], 250, 720, 0)
    )
    centres = [frame.centre for frame in find_frames(detector, picture, "all")]
    np.testing.assert_allclose(centres, [120 + 350j, 450 + 250j, 845 + 125j], atol=15)
    assert find_frames(detector, picture, None)[0].side == pytest.approx(400, rel=0.15)


@pytest.mark.parametrize("instant", [False, True])
def test_only_what_the_edit_concerns_changes(editor, face, photo, instant):
    result = editor.edit(face, "with lipstick", instant=instant).image
    np.testing.assert_allclose(changed_centre(photo, result), (200, 60) + 400 * LIPS, atol=15)
    np.testing.assert_array_equal(result[:240], photo[:240])
    np.testing.assert_array_equal(result[:, :240], photo[:, :240])
    np.testing.assert_array_equal(editor.edit(photo, "with lipstick", instant=instant).image, result)


def test_strength_zero_gives_the_photo_back(editor, face, photo):
    for edits, strength in [("older", 0), ({"smiling": 1, "smile": -1}, 1)]:
        np.testing.assert_array_equal(editor.edit(face, edits, strength).image, photo)


def test_the_inversion_looks_like_the_face(editor, portraits):
    plain = editor.edit(portraits[1], "smiling", 0, aligned=True, plain=True).image
    assert psnr(plain[None], portraits[1:2]) > max(19, 5 + psnr(portraits[:1], portraits[1:2]))


@pytest.mark.parametrize("case", ["small", "tilted", "sideways", "cut", "dim"])
def test_hard_pictures(editor, portraits, case):
    side, left, top = {"small": (130, 2500, 300), "cut": (400, -95, -70)}.get(case, (400, 100, 100))
    picture = scene((3000, 2000) if case == "small" else (600, 600), (portraits[0], side, left, top))
    picture = picture // 5 if case == "dim" else picture
    turn = {"tilted": 38, "sideways": 90}.get(case, 0)
    picture = np.asarray(Image.fromarray(picture).rotate(turn, Image.BICUBIC))
    lips = (np.array([left, top]) + side * LIPS) @ [1, 1j]
    lips = (lips - 300 - 300j) * np.exp(-1j * np.radians(turn)) + 300 + 300j
    found = changed_centre(picture, editor.edit(picture, "with lipstick").image)
    np.testing.assert_allclose(found, (lips.real, lips.imag), atol=0.05 * side)


def test_choosing_among_faces(editor, portraits):
    picture = scene(
        (900, 400), (portraits[0], 250, 20, 100), (portraits[1], 330, 290, 30), (portraits[2], 250, 640, 60)
    )

    def touched(**choice):
        different = (editor.edit(picture, "with lipstick", **choice).image != picture).any((0, 2))
        return [bool(part.any()) for part in np.split(different, [280, 630])]

    assert (touched(), touched(face=2), touched(face="all")) == ([False, True, False], [False, False, True], [True] * 3)
    with pytest.raises(FaceIndexError, match="no face 3: the picture has 3"):
        editor.invert(picture, face=3)


def test_landmarks_need_no_search(editor, photo, face, monkeypatch):
    monkeypatch.setattr("ppe_sdk.editing.photos.people.find_frames", None)
    usual = np.array([(0.377, 0.469), (0.623, 0.469), (0.5, 0.61), (0.393, 0.725), (0.612, 0.725)])
    assert abs(editor.invert(photo, landmarks=(200, 60) + 400 * usual).frames[0].centre - face.frames[0].centre) < 8


def test_a_face_is_saved_and_loaded(editor, face, tiny_bundle, tmp_path):
    face.save(tmp_path / "ich 私.face")
    loaded = Face.load(tmp_path / "ich 私.face")
    first, second = editor.edit_batch([face, loaded], {"smiling": 1, "grey hair": 0.8})
    np.testing.assert_array_equal(first.image, second.image)
    with Editor(tiny_bundle) as other:
        with pytest.raises(BundleError, match="photos need an encoder"):
            other.invert(face.photo.pixels)
        with pytest.raises(ModelError, match="another generator"):
            other.edit(loaded, "pink hair", plain=True)


def test_each_saved_form_gives_the_same_edit(editor, face, photo):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    forms = [encoded(np.rot90(photo), "TIFF", exif=exif), encoded(Image.fromarray(photo).convert("CMYK"), "TIFF")]
    for edit in editor.edit_batch(forms, "smiling"):
        np.testing.assert_array_equal(edit.image, editor.edit(face, "smiling").image)


@pytest.mark.parametrize("ending", [".png", ".webp", ".tif", ".avif", ".jpg"])
def test_what_the_output_keeps_and_drops(editor, face, photo, tmp_path, ending):
    image, exif = Image.fromarray(photo).convert("RGBA"), Image.Exif()
    image.paste((0, 0, 0, 0), (0, 0, 40, 40))
    exif[ExifTags.Base.Artist] = "<b>Ann</b>"
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = "secret place"
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    source = read_photo(encoded(image, exif=exif, icc_profile=profile))
    editor.edit(Face(source, face.frames, face.latents, face.generator), "smiling").save(
        path := tmp_path / f"out{ending}"
    )
    with Image.open(path) as saved:
        assert saved.info["icc_profile"] == profile and saved.getexif()[ExifTags.Base.Artist] == "<b>Ann</b>"
        assert saved.getpixel((9, 9)) == (255, 255, 255) if ending == ".jpg" else saved.getpixel((9, 9))[3] == 0
    content = path.read_bytes()
    assert b"secret place" not in content and b"compositeWithTrainedAlgorithmicMedia" in content


@pytest.mark.parametrize(
    ("make", "options", "error", "message"),
    [
        (lambda p: scene((300, 200)), {}, NoFaceError, "no face"),
        (lambda p: scene((1, 1)), {}, NoFaceError, "no face"),
        (lambda p: scene((300, 200), (p, 56, 100, 50)), {}, FaceTooSmallError, "too small"),
        (lambda p: encoded(p, "JPEG")[:20_000], {}, InputError, "truncated"),
        (lambda p: b"<html>", {}, InputError, "not a picture"),
        (lambda p: p[:900], {"aligned": True}, InputError, "square"),
        (lambda p: p, {"face": "left"}, InputError, "face must be"),
        (lambda p: p, {"face": -1}, FaceIndexError, "no face -1"),
        (lambda p: p, {"face": 0, "aligned": True}, InputError, "only one"),
        (lambda p: p, {"landmarks": [(1, 2)] * 4}, InputError, "5, 68 or 98"),
        (lambda p: p, {"landmarks": 1e6 + 1e4 * np.eye(5, 2)}, InputError, "outside"),
    ],
)
def test_each_failure_has_its_own_error(editor, portraits, make, options, error, message):
    with pytest.raises(error, match=message):
        editor.edit(make(portraits[0]), "smiling", **options)


def test_real_portraits(editor, bundle, shared):
    faces = list(map(editor.invert, sorted((shared / "data" / "test-london").glob("*neutral*"))[1:13:4]))
    recogniser = FaceEmbedder(
        *(shared / "models" / name for name in ("mobilefacenet.onnx", "face_detection_yunet_2023mar.onnx"))
    )
    opened = Bundle(bundle)
    evaluator = Evaluator(editor, opened.manifest.clip, faces, choose_vocabulary(opened), recogniser.embed)
    for text in ("grey hair", "smiling"):
        measures = evaluator.measure(edit_from_text(editor, text)).measures
        assert measures.effect > 0.15 and measures.identity > 0.78 and measures.backdrop < 1 and abs(measures.skin) < 2
