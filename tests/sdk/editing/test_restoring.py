import cv2
import numpy as np
import pytest
from PIL import Image

from ppe_sdk import EditFailedError, Part
from support.scenes import grown, scene


@pytest.fixture(scope="module")
def photo(portraits):
    return scene((640, 600), (portraits[0], 512, 70, 40))


@pytest.fixture(scope="module")
def parts(editor, photo):
    return editor.parse(photo)


def distance(one, other):
    return np.abs(one.astype(int) - other).mean(2)


@pytest.mark.parametrize(("thing", "part"), [("glasses", Part.GLASSES), ("beard", Part.BEARD)])
def test_a_thing_comes_off_and_the_rest_stays(editor, photo, parts, thing, part):
    worn = editor.edit(photo, thing).image
    edit = editor.edit(worn, f"remove the {thing}")
    assert [(step.kind, step.strength) for step in edit.steps] == [("retouch", -1)]
    there = editor.parse(worn) == part
    assert (editor.parse(edit.image) == part).sum() < 0.3 * there.sum()
    assert distance(edit.image, photo)[there].mean() < 0.6 * distance(worn, photo)[there].mean()
    assert distance(edit.image, worn)[grown(parts == Part.IRISES, -1)].mean() < 1
    assert not edit.mask[grown(parts == Part.BACKDROP, -4) & ~grown(there, 25)].any()


@pytest.mark.parametrize("text", ["remove the glasses", "remove the beard"])
def test_a_face_without_the_thing_is_left_alone(editor, photo, text):
    np.testing.assert_array_equal(editor.edit(photo, text).image, photo)


def test_a_nearly_shaven_chin_is_not_smeared(editor, shared):
    with pytest.raises(EditFailedError, match="too little of it"):
        editor.edit(shared / "data" / "test-portraits" / "09.jpg", "remove the beard")


def test_glasses_sit_about_both_eyes_of_a_tilted_head(editor, photo):
    tilted = np.asarray(Image.fromarray(photo).rotate(20, Image.BICUBIC))
    edit, irises = editor.edit(tilted, "glasses"), editor.parse(tilted) == Part.IRISES
    frame = (edit.image.max(2) < 0.5 * tilted.max(2)) | (editor.parse(edit.image) == Part.GLASSES)
    enclosed = cv2.connectedComponents(np.uint8(~grown(frame, 2)), connectivity=4)[1]
    assert edit.steps[0].kind == "retouch" and len(set(enclosed[irises]) - {0, enclosed[0, 0]}) == 2


def test_dark_lenses_are_refused(editor, photo):
    with pytest.raises(EditFailedError, match="dark lenses hide the eyes"):
        editor.edit(editor.edit(photo, "sunglasses").image, "remove the glasses")


def marked(photo, draw):
    """With reddish marks, and where those are."""
    draw(marks := np.zeros(photo.shape[:2], np.uint8))
    shade = cv2.GaussianBlur(marks / 255, (0, 0), 1)[..., None] * (0.1, 0.25, 0.22)
    return (photo * (1 - shade)).round().astype(np.uint8), marks > 0


def spots(marks):
    for place in ((255, 350), (400, 345), (330, 215)):
        cv2.circle(marks, place, 3, 255, -1)


def lines(marks):
    for height in (200, 214):
        cv2.line(marks, (295, height), (360, height), 255, 1)


@pytest.mark.parametrize(
    ("text", "draw"), [("remove blemishes", spots), ("smooth skin", spots), ("remove the wrinkles", lines)]
)
def test_retouching_takes_marks_off_the_skin_and_nothing_else(editor, photo, parts, text, draw):
    flawed, marks = marked(photo, draw)
    edit = editor.edit(flawed, text)
    assert (parts[marks] == Part.SKIN).all()
    assert distance(edit.image, photo)[marks].mean() < 0.6 * distance(flawed, photo)[marks].mean()
    assert distance(edit.image, flawed)[grown(parts != Part.SKIN, -2)].max() <= 1


def test_smooth_skin_keeps_the_pores(editor, photo, parts):
    pores = np.random.default_rng(0).normal(0, 3, photo.shape[:2])
    grainy = (photo + pores[..., None]).clip(0, 255).round().astype(np.uint8)
    smooth, skin = editor.edit(grainy, "smooth skin").image.mean(2), grown(parts == Part.SKIN, -8)
    assert np.corrcoef((smooth - cv2.blur(smooth, (5, 5)))[skin], pores[skin])[0, 1] > 0.7
