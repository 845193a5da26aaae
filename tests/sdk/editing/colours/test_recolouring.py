import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw

from ppe_sdk import EditFailedError, InputError, NoFaceError, Part
from ppe_sdk.editing.colours.palette import to_lab
from ppe_sdk.images.icc import SRGB_CURVE, from_srgb, rgb_profile, to_srgb
from support.pictures import encoded
from support.scenes import grown, scene

DISPLAY_P3 = (0.3127, 0.3290, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060)


@pytest.fixture(scope="module")
def photo(portraits):
    return scene((801, 723), (portraits[0], 640, 90, 40))


@pytest.fixture(scope="module")
def parts(editor, photo):
    return editor.parse(photo)


def middle(pixels, where):
    return np.median(to_lab(pixels[where]), 0)


def distance(pixels, where, code):
    return np.linalg.norm(middle(pixels, where) - to_lab(list(bytes.fromhex(code[1:]))))


@pytest.mark.parametrize(
    ("text", "part", "margin"),
    [("#2f5fa8 hair", Part.HAIR, 60), ("#7a1f4b lipstick", Part.LIPS, 8), ("#3f7a4a eyes", Part.IRISES, 6)],
)
def test_a_part_takes_a_hex_colour_and_nothing_else_changes(editor, photo, parts, text, part, margin):
    edit = editor.edit(photo, text)
    assert distance(edit.image, grown(parts == part, -1), text[:7]) < (18 if part == Part.IRISES else 10)
    np.testing.assert_array_equal(edit.mask, 255 * (edit.image != photo).any(2))
    assert not edit.mask[~grown(parts == part, margin)].any() and (edit.kind, edit.protected) == ("colour", ())


def test_colours_need_no_inversion(editor, photo, monkeypatch):
    expected = editor.edit(editor.invert(photo), "pink hair and red lipstick").image
    monkeypatch.setattr("ppe_sdk.editing.photos.inversion.Inverter.invert", None)
    monkeypatch.setattr("ppe_sdk.editing.renderer.Renderer.render", None)
    np.testing.assert_array_equal(editor.edit(photo, "pink hair and red lipstick").image, expected)


def test_strength(editor, photo, parts):
    def lightness(text, strength):
        return middle(editor.edit(photo, text, strength).image, parts == Part.HAIR)[0]

    nothing = editor.edit(photo, "white hair and red beard", 0)
    np.testing.assert_array_equal(nothing.image, photo)
    assert not nothing.mask.any()
    own = middle(photo, parts == Part.HAIR)[0]
    assert lightness("white hair", 0.5) == pytest.approx((own + lightness("white hair", 1)) / 2, abs=3)
    assert lightness("lighter hair", -1) < own - 4 and own + 8 < lightness("lighter hair", 1) < lightness(
        "darker hair", -2
    )


def test_a_colour_is_taken_out_only_where_it_is(editor, photo, parts):
    hair, grey = parts == Part.HAIR, editor.edit(photo, "grey hair").image
    assert middle(editor.edit(grey, "no grey hair").image, hair)[0] < middle(grey, hair)[0] - 15
    black = editor.edit(photo, "black hair").image
    assert not editor.edit(black, "no grey hair").mask.any()


def test_blond_from_crushed_black_has_strands_and_shadows(editor, photo, parts):
    hair, black = grown(parts == Part.HAIR, -6), editor.edit(photo, "#000000 hair").image
    black[hair] //= 3
    lightness = to_lab(editor.edit(black, "blond hair").image)[..., 0]
    low, median, high = np.percentile(lightness[hair], (5, 50, 95))
    assert median > 42 and high - low > 25 and (lightness - cv2.GaussianBlur(lightness, (0, 0), 2))[hair].std() > 2.5


def test_hair_far_below_the_face_is_dyed_too(editor, portraits):
    """The lowest rows of the picture are drawn out, so that the hair ends a whole frame below the chin."""
    rows = np.concatenate([np.arange(0, 800, 2), np.linspace(800, 960, 600).astype(int)])
    photo = scene((800, 1100))
    photo[50:1050, 150:662] = portraits[1][rows, ::2]
    hair = grown(editor.parse(photo) == Part.HAIR, -3)
    moved = np.abs(editor.edit(photo, "pink hair").image.astype(int) - photo).max(2) > 30
    assert hair[800:].sum() > 3000 and moved[800:][hair[800:]].mean() > 0.95


def test_pupils_and_catchlights_stay(editor, photo, parts):
    y, x = np.argwhere(parts[:, :410] == Part.IRISES).mean(0).round().astype(int)
    image = Image.fromarray(photo)
    ImageDraw.Draw(image).circle((x, y), 4, "#060606")
    ImageDraw.Draw(image).circle((x + 7, y), 2, "white")
    result = editor.edit(image, "light blue eyes").image
    assert result[y, x].max() < 25 and result[y, x + 7].min() > 245 and np.diff(result[y + 2, x - 8, ::2]) > 10


def test_teeth(editor, portraits):
    teeth, stained = editor.parse(portraits[2]) == Part.TEETH, portraits[2].copy()
    stained[teeth] = stained[teeth] * (0.92, 0.88, 0.68)
    before, after = middle(stained, teeth), middle(editor.edit(stained, "white teeth").image, teeth)
    assert after[0] > before[0] + 3 and after[2] < 0.5 * before[2]


def test_the_scenes_light_is_kept(editor, photo, parts):
    hair = parts == Part.HAIR
    usual = middle(editor.edit(photo, "grey hair").image, hair)
    assert middle(editor.edit(photo // 3, "grey hair").image, hair)[0] < 0.55 * usual[0]
    assert middle(editor.edit((photo * (1, 0.85, 0.5)).astype(np.uint8), "grey hair").image, hair)[2] > usual[2] + 6
    monochrome = editor.edit(Image.fromarray(photo).convert("L"), "blond hair")
    assert monochrome.mask.any() and not np.ptp(monochrome.image, axis=2).any()


def test_a_hex_code_is_srgb_in_a_photo_with_a_wider_gamut(editor, photo, parts):
    profile = rgb_profile("P3", DISPLAY_P3, SRGB_CURVE)
    wide = editor.edit(encoded(from_srgb(Image.fromarray(photo), profile), icc_profile=profile), "#b02030 lipstick")
    seen, usual = (
        np.asarray(to_srgb(Image.fromarray(wide.image), profile)),
        editor.edit(photo, "#b02030 lipstick").image,
    )
    assert np.linalg.norm(middle(seen, parts == Part.LIPS) - middle(usual, parts == Part.LIPS)) < 3


def test_like_another_picture(editor, photo, parts, portraits):
    other = editor.edit(portraits[2], "#35794a hair").image
    edit = editor.edit(photo, "hair colour", like=other)
    assert distance(edit.image, parts == Part.HAIR, "#35794a") < 10 and edit.steps == editor.plan(
        "hair color", like=other
    )
    for call, error, message in [
        (lambda: editor.edit(photo, "lip colour"), InputError, "names no colour"),
        (lambda: editor.edit(photo, "smiling", like=other), InputError, "ask for one of those"),
        (lambda: editor.edit(photo, "eye colour", like=scene((200, 200))), NoFaceError, "given as like, no face"),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_a_colour_follows_what_the_generator_drew(editor, portraits):
    photo = scene((600, 600), (portraits[1], 512, 40, 40))
    bearded, dyed = (editor.edit(photo, {"beard": 1.3} | more).image for more in ({}, {"blue beard": 1}))
    beard = editor.parse(bearded) == Part.BEARD
    assert beard.sum() > 3000 and middle(dyed, beard)[2] < middle(bearded, beard)[2] - 15


def test_a_generated_face(editor, portraits):
    edit = editor.edit(editor.sample(1, seed=100)[0], "#d8709f hair")
    assert distance(edit.image, editor.parse(portraits[0], aligned=True) == Part.HAIR, "#d8709f") < 10
    assert edit.photo.generated and not edit.mask[480:700, 400:620].any()


@pytest.mark.parametrize(
    ("text", "cover", "message"),
    [
        ("red beard", None, "no beard can be seen"),
        ("white teeth", None, "no teeth can be seen"),
        ("red lipstick", (260, 420, 560, 620), "no lips can be seen"),
        ("green eyes", (240, 300, 580, 385), "no irises can be seen"),
    ],
)
def test_a_part_that_cannot_be_seen(editor, photo, text, cover, message):
    image = Image.fromarray(photo)
    if cover:
        ImageDraw.Draw(image).rounded_rectangle(cover, 40, "#20303c")
    points = (90, 40) + 640 * np.array([(0.377, 0.469), (0.623, 0.469), (0.5, 0.61), (0.393, 0.725), (0.612, 0.725)])
    with pytest.raises(EditFailedError, match=message):
        editor.edit(image, text, landmarks=points)


def test_real_portraits(editor, shared):
    folder = shared / "data" / "test-portraits"
    with pytest.raises(EditFailedError, match="no hair can be seen"):
        editor.edit(folder / "02.jpg", "pink hair")
    under_a_hat = editor.edit(folder / "46.jpg", "pink hair").mask
    assert under_a_hat[280:420].any() and not under_a_hat[:255].any()
    for name in ("00", "11", "23", "35"):
        photo, labels = (np.asarray(Image.open(folder / f"{name}{ending}")) for ending in (".jpg", ".png"))
        moved = np.abs(editor.edit(photo, "#2f5fa8 hair").image.astype(int) - photo).max(2)
        hair, near = labels == Part.HAIR, grown((labels == Part.HAIR) | (labels == 255), 24)
        assert (moved[grown(hair, -8)] > 20).mean() > 0.95 and (moved[~near] > 10).sum() < 0.04 * hair.sum()
