import cv2
import numpy as np
import pytest

from ppe_sdk import EditFailedError, Part, read_picture
from ppe_sdk.editing.direction import Direction
from support.scenes import grown, scene


@pytest.fixture(scope="module")
def photo(portraits):
    return scene((640, 600), (portraits[0], 512, 70, 40))


@pytest.fixture(scope="module")
def face(editor, photo):
    return editor.invert(photo)


@pytest.fixture(scope="module")
def parts(editor, face):
    return editor.parse(face)


def changed(edit, photo):
    return np.abs(edit.image.astype(int) - photo).max(2) > 2


@pytest.mark.parametrize("text", ["no smile", "older", "younger", "makeup", "pale", "angry", "a bigger nose"])
def test_the_backdrop_and_clothes_stay(editor, face, photo, parts, text):
    change = changed(editor.edit(face, text), photo)
    assert change.sum() > 500 and not change[grown(np.isin(parts, (Part.BACKDROP, Part.CLOTHES)), -4)].any()


@pytest.mark.parametrize(("text", "arrives"), [("glasses", Part.GLASSES), ("a beard", Part.BEARD)])
def test_what_is_put_on_leaves_the_eyes_and_teeth_and_is_put_on_once(editor, face, photo, parts, text, arrives):
    edit = editor.edit(face, text)
    after = editor.parse(edit.image)
    assert (after == arrives).sum() > 2000 > 20 * (parts == arrives).sum()
    assert not changed(edit, photo)[grown(np.isin(parts, (Part.IRISES, Part.TEETH)), -1)].any()
    assert not changed(edit, photo)[grown(parts == Part.BACKDROP, -4) & ~grown(after == arrives, 12)].any()
    np.testing.assert_array_equal(editor.edit(edit.image, text).image, edit.image)


def test_a_face_that_needs_more_gets_more_or_an_error(editor, face, monkeypatch):
    asked = []

    def answer_only_from(least):
        def offsets_for(direction, latent, strength):
            asked.append(strength)
            return usual(direction, latent, 1.1 * (strength >= least))

        monkeypatch.setattr(Direction, "offsets_for", offsets_for)

    usual = Direction.offsets_for
    answer_only_from(1.5)
    assert (editor.parse(editor.edit(face, "a beard").image) == Part.BEARD).sum() > 2000
    assert asked == [1, 1.3, 1.7]
    answer_only_from(5)
    with pytest.raises(EditFailedError, match=r"'beard' did not take on the face at \(3\d\d, \d+\)"):
        editor.edit(face, "a beard")


@pytest.mark.parametrize("text", ["older", "younger", "smiling"])
def test_the_outline_of_a_real_face_stays(editor, shared, text):
    """The generator moves the jaw of this one, against a white backdrop."""
    photo = np.asarray(read_picture(shared / "data" / "train-portraits" / "087.jpg"))
    change, parts = changed(editor.edit(photo, text), photo), editor.parse(photo)
    assert change.sum() > 2000 and not change[grown(parts == Part.BACKDROP, 5)].any()


def test_a_smile_keeps_a_moustache(editor, shared):
    photo = np.asarray(read_picture(shared / "data" / "train-portraits" / "287.jpg"))
    smiling = editor.edit(photo, "smiling").image
    before, after = editor.parse(photo), editor.parse(smiling)

    def detail(picture, parts):
        return np.abs(cv2.Laplacian(picture[..., 1], cv2.CV_32F))[grown(parts == Part.BEARD, -3)].mean()

    assert (after == Part.TEETH).sum() > 400 and detail(smiling, after) > 0.7 * detail(photo, before)


def test_a_face_with_no_smile_keeps_its_mouth(editor, shared):
    assert not editor.edit(shared / "data" / "test-london" / "004-neutral.jpg", "no smile").mask.any()


def test_a_fringe_takes_the_colour_of_the_hair(editor, shared):
    photo = np.asarray(read_picture(shared / "data" / "train-portraits" / "087.jpg"))
    edited, parts = editor.edit(photo, "bangs").image, editor.parse(photo)
    fringe = grown((editor.parse(edited) == Part.HAIR) & (parts == Part.SKIN), -5)
    np.testing.assert_allclose(edited[fringe].mean(0), photo[parts == Part.HAIR].mean(0), atol=20)


def test_a_covered_mouth_is_refused(editor, photo):
    masked = photo.copy()
    masked[335:520, 190:460] = (150, 190, 225)
    with pytest.raises(EditFailedError, match=r"'smiling' cannot be drawn .*the mouth is covered") as failure:
        editor.edit_batch([photo, masked], "smile")
    assert failure.value.item == 1


@pytest.mark.parametrize(
    ("picture", "text", "cause"),
    [
        ("train-portraits/083.jpg", "short hair", "runs past the square"),
        ("train-portraits/083.jpg", "bald", "runs past the square"),
        ("train-portraits/404.jpg", "bald", "the skull comes out misshapen"),
        ("train-portraits/218.jpg", "bangs", "drawn on .*far too dark"),
        ("train-portraits/404.jpg", "bangs", "too short or too thin"),
        ("test-portraits/46.jpg", "curly hair", "the head is covered"),
    ],
)
def test_hair_that_cannot_be_made_whole_is_refused(editor, shared, picture, text, cause):
    with pytest.raises(EditFailedError, match=cause):
        editor.edit(shared / "data" / picture, text)
