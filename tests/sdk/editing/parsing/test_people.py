import numpy as np
import pytest
from PIL import Image

from ppe_sdk import FaceIndexError, InputError, NoFaceError, Part
from ppe_sdk.editing.parsing.matting import matte
from ppe_sdk.editing.photos.face_search import find_frames
from support.scenes import scene


@pytest.fixture(scope="module")
def group(editor, portraits):
    """Three people, each head over the one before, and whose each pixel is."""
    picture, owners = scene((1000, 480)), np.full((480, 1000), -1)
    for number, (portrait, left) in enumerate(zip(portraits, (30, 270, 510), strict=True)):
        small = np.asarray(Image.fromarray(portrait).resize((440, 440), Image.LANCZOS))
        person, place = ~np.isin(editor.parse(small, aligned=True), (0, 13)), np.s_[40:, left : left + 440]
        picture[place][person], owners[place][person] = small[person], number
    return picture, owners


def test_each_part_lies_where_it_should(editor, portraits):
    parts = editor.parse(portraits[2])
    assert (parts.shape, parts.dtype) == ((1024, 1024), np.uint8)
    heights = {Part.BROWS: 0.41, Part.EYES: 0.47, Part.IRISES: 0.47, Part.LIPS: 0.74, Part.TEETH: 0.73}
    for part, height in heights.items():
        np.testing.assert_allclose(
            np.argwhere(parts == part).mean(0) / 1024, (height, 0.5), atol=0.035, err_msg=part.name
        )
    assert (parts[90, 512], parts[600, 512], parts[5, 5]) == (Part.HAIR, Part.SKIN, Part.BACKDROP)


def test_faces_are_listed_from_left_to_right(editor, group):
    faces = editor.faces(group[0])
    centres = [((left + right) / 2, (top + bottom) / 2) for left, top, right, bottom in (face.box for face in faces)]
    np.testing.assert_allclose(centres, [(250, 292), (490, 292), (730, 292)], atol=20)
    assert all(0.8 <= face.score <= 1 for face in faces) and editor.faces(scene((300, 200))) == []


@pytest.mark.parametrize("text", ["pink hair", "older", "a beard"])
@pytest.mark.parametrize("chosen", [[1], [2, 0]])
def test_nobody_else_changes(editor, group, text, chosen):
    picture, owners = group
    changed = np.abs(editor.edit(picture, text, face=chosen).image.astype(int) - picture).max(2) > 10
    shares = [changed[owners == number].mean() for number in range(3)]
    assert all(share > 0.05 if number in chosen else share < 0.01 for number, share in enumerate(shares)), shares


def test_the_others_are_parsed_as_such(editor, group):
    picture, owners = group
    one, everyone = editor.parse(picture, face=1), editor.parse(picture, face="all")
    assert (one[200:400, 200:330] == Part.OTHER_PEOPLE).mean() > 0.9 and (owners[one == Part.HAIR] == 1).mean() > 0.93
    assert (everyone == Part.OTHER_PEOPLE).mean() < 0.02 and set(owners[everyone == Part.LIPS]) == {0, 1, 2}


@pytest.mark.parametrize(
    ("face", "error"), [([], InputError), ([0, "1"], InputError), ([0.0], InputError), ((0, 3), FaceIndexError)]
)
def test_bad_lists_of_faces(editor, group, face, error):
    with pytest.raises(error, match="face"):
        editor.edit(group[0], "pink hair", face=face)


def test_what_the_detector_mistakes_for_a_face_is_rejected(editor, shared):
    detector, mistaken = editor._finder._detector.get(), 0
    for path in sorted((shared / "data" / "train-imagenet-200").glob("*.jpg"))[150:260:2]:  # Animals.
        pixels = np.asarray(Image.open(path).convert("RGB"))
        try:
            find_frames(detector, pixels, None)
        except InputError:
            continue
        mistaken += 1
        with pytest.raises(NoFaceError):
            editor.edit(pixels, "smiling")
        if mistaken == 2:
            return
    pytest.fail("the detector no longer mistakes any of these")


def test_a_matte_finds_the_pictures_own_edge_and_a_stray_strand():
    alpha = np.zeros((120, 160), np.float32)
    alpha[:, :84], alpha[60, 84:90] = 1, 0.5
    pixels = alpha[..., None] * np.float32([60, 40, 30]) + (1 - alpha[..., None]) * np.float32([120, 170, 220])
    chance = np.tile(np.clip((80 - np.arange(160, dtype=np.float32)) / 6 + 0.5, 0, 1), (120, 1))
    found = matte(pixels, chance, 8)
    assert np.abs(found.alpha - alpha).max() < 0.15
    np.testing.assert_allclose(found.foreground[60, 86], (60, 40, 30), atol=12)
