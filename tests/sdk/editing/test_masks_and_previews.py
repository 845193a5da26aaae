import numpy as np
import pytest
from PIL import Image

from ppe_sdk import InputError, Part
from ppe_sdk.runtimes.parity import psnr
from support.pictures import encoded
from support.scenes import scene

EDITS = {"smiling": 1, "pink hair": 1}


@pytest.fixture(scope="module")
def face(editor, portraits):
    return editor.invert(scene((701, 523), (portraits[1], 400, 200, 60)))


@pytest.fixture(scope="module")
def whole(editor, face):
    return editor.edit(face, EDITS)


def test_nothing_changes_where_the_mask_is_zero(editor, face, whole):
    allowed = np.zeros((523, 701), bool)
    allowed[:, 400:] = True
    expected = np.where(allowed[..., None], whole.image, face.photo.pixels)
    for mask in (allowed, allowed.astype(np.uint8), 255 * allowed.astype(np.uint8), encoded(Image.fromarray(allowed))):
        edit = editor.edit(face, EDITS, mask=mask)
        np.testing.assert_array_equal(edit.image, expected)
        np.testing.assert_array_equal(edit.mask, whole.mask * allowed)
    half = editor.edit(face, EDITS, mask=np.full((523, 701), 128, np.uint8)).image
    np.testing.assert_allclose(half, whole.image / 2 + face.photo.pixels / 2, atol=1.1)


def test_a_generated_face_under_a_mask(editor, portraits):
    latent, lips = editor.sample(1, seed=100)[0], editor.parse(portraits[0]) == Part.LIPS
    edit = editor.edit(latent, "with lipstick", mask=lips)
    assert edit.mask[lips].mean() > 240 and not edit.mask[~lips].any()
    np.testing.assert_array_equal(edit.image[~lips], editor.render(latent[None])[0][~lips])
    assert editor.edit(latent, "smiling").mask.all() and not editor.edit(latent, "smiling", 0).mask.any()


def test_a_preview_looks_like_the_edit(editor, face, whole):
    preview = editor.edit(face, EDITS, size=350)
    small, unedited = (
        np.asarray(Image.fromarray(x).resize((350, 261), Image.BOX)) for x in (whole.image, face.photo.pixels)
    )
    assert (
        preview.mask.shape == (261, 350)
        and psnr(preview.image[None], small[None]) > psnr(unedited[None], small[None]) + 9
    )
    np.testing.assert_array_equal(editor.edit(face, EDITS, size=5000).image, whole.image)
    tiny = editor.edit(face, "smiling and green eyes", size=35)
    assert tiny.mask.shape == tiny.image.shape[:2] == (26, 35) and tiny.mask.any()
    assert editor.edit(editor.sample(1)[0], EDITS, size=64).image.shape == (64, 64, 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mask": np.ones((701, 523), bool)}, "the mask is 523×701, and the upright picture 701×523"),
        ({"mask": np.ones((523, 701))}, "uint8 or boolean"),
        ({"mask": "nowhere.png"}, "the mask cannot be used"),
        ({"size": 0}, "from 16 up"),
        ({"size": (300, 200)}, "longer side"),
    ],
)
def test_bad_options(editor, face, options, message):
    with pytest.raises(InputError, match=message):
        editor.edit(face, "smiling", **options)
