import numpy as np
import pytest

from ppe_sdk import FaceIndexError, Part, UnclearEditError
from ppe_sdk.editing.requests.people import faces_meant
from support.scenes import scene


@pytest.fixture(scope="module")
def couple(portraits):
    """The one on the right is the larger."""
    return scene((760, 400), (portraits[0], 300, 20, 60), (portraits[2], 360, 380, 20))


def sides_changed(edit):
    return [bool(half.any()) for half in np.hsplit(edit.mask, [350])]


@pytest.mark.parametrize(
    ("text", "options", "changed"),
    [
        ("pink hair", {}, [False, True]),
        ("give the woman on the left pink hair", {}, [True, False]),
        ("pink hair for everyone", {}, [True, True]),
        ("give the man pink hair", {"face": 0}, [True, False]),
    ],
)
def test_a_request_chooses_its_person(editor, couple, text, options, changed):
    assert sides_changed(editor.edit(couple, text, **options)) == changed


@pytest.mark.parametrize("text", ["give the man pink hair", "dye her hair pink"])
def test_looks_are_not_guessed_at(editor, couple, portraits, text):
    with pytest.raises(UnclearEditError, match=r"has 2 faces.*Give face"):
        editor.edit(couple, text)
    assert editor.edit(portraits[2][::3, ::3], text).mask.any()


def test_an_inverted_face_must_be_the_one_named(editor, couple):
    face = editor.invert(couple)
    for text in ("dye her hair pink", "give the person on the right pink hair"):
        assert sides_changed(editor.edit(face, text)) == [False, True]
    with pytest.raises(UnclearEditError, match="may not be"):
        editor.edit(face, "give the person on the left pink hair")
    with pytest.raises(UnclearEditError, match="name both"):
        editor.plan({"give the man a beard": 1, "make the woman smile": 1})


@pytest.mark.parametrize(
    ("person", "widths", "meant"),
    [
        ("the man", [30, 100], [1]),
        ("the left one", [30, 100, 90], [1]),
        ("the woman in the middle", [90, 100, 90], [1]),
        ("second from the right", [90, 90, 100, 90], [2]),
        ("both of us", [90, 20, 100], [0, 2]),
        ("the man in the background", [30, 100], UnclearEditError),
        ("the woman in the middle", [90, 100], UnclearEditError),
        ("the lady to the left of the groom", [90, 100, 90], UnclearEditError),
        ("the two on the left", [90, 100, 90], UnclearEditError),
        ("the guy on my left", [90, 100], UnclearEditError),
        ("everyone but the bride", [90, 100], UnclearEditError),
        ("third from the left", [90, 100], FaceIndexError),
    ],
)
def test_places(person, widths, meant):
    if isinstance(meant, list):
        assert faces_meant(person, widths) == meant
    else:
        with pytest.raises(meant):
            faces_meant(person, widths)


@pytest.mark.parametrize("is_photo", [True, False])
def test_a_kept_part_keeps_its_pixels(editor, portraits, is_photo):
    source = editor.invert(portraits[2]) if is_photo else editor.sample(9, seed=100)[8]
    parts = editor.parse(portraits[2], aligned=True)
    free, kept = (editor.edit(source, text) for text in ("older", "make her older but don't touch the hair"))

    def change(edit, part):
        return np.abs(edit.image.astype(int) - portraits[2])[parts == part].mean()

    assert kept.protected[0] == "hair" and kept.steps == free.steps
    assert change(kept, Part.HAIR) <= 0.1 * change(free, Part.HAIR)  # On a photo, it never changes the hair.
    assert change(kept, Part.SKIN) > 0.8 * change(free, Part.SKIN)
    with_brows = editor.edit(source, "make her older but don't touch the eyebrows")
    assert change(with_brows, Part.BROWS) < 0.2 * change(free, Part.BROWS)


@pytest.mark.parametrize(
    "edits", ["older, with glasses and smiling", {"with glasses": 1, "smiling": 1, "older": 1, "freckles": 1}]
)
def test_what_changes_is_never_listed_as_protected(editor, edits):
    latent = editor.sample(1)[0]
    changing = {"with glasses", "smiling", "old", "young"}
    alone = {name for text in ("with glasses", "smiling", "older") for name in editor.edit(latent, text).protected}
    protected = set(editor.edit(latent, edits).protected)
    assert alone & changing and protected and not protected & changing


def test_kept_glasses_stay_whole(editor):
    latent = editor.sample(5, seed=100)[4]
    rims, before = np.s_[440:540, 290:740], editor.render(latent[None])[0]
    free, kept = (
        editor.edit(latent, text).image.astype(int) - before for text in ("younger", "younger, keep the glasses")
    )
    assert np.abs(kept[rims]).max() <= 1 < np.abs(free[rims]).mean() and np.abs(kept[650:]).mean() > 3
