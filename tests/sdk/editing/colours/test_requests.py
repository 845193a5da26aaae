import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ppe_sdk import InputError, Part, Step
from ppe_sdk.editing.colours.palette import NATURAL, read_colour, to_rgb
from ppe_sdk.editing.colours.requests import SHIFTS, read_colour_request


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("Blue Hair", [("blue hair", 1)]),
        ("hair #7B3F00", [("#7b3f00 hair", 1)]),
        ("dye my hair chestnut", [("chestnut hair", 1)]),
        ("gray-haired", [("grey hair", 1)]),
        ("salt and pepper hair", [("salt and pepper hair", 1)]),
        ("blonde", [("blond hair", 1)]),
        ("ginger hair", [("ginger hair", 1)]),
        ("make her hair a bit darker", [("darker hair", 0.6)]),
        ("darken the eyebrows", [("darker eyebrows", 1)]),
        ("dark purple lipstick", [("dark purple lipstick", 1)]),
        ("nude lips and hazel eyes", [("nude lipstick", 1), ("hazel eyes", 1)]),
        ("change her eye colour to green", [("green eyes", 1)]),
        ("lipstick", [("with lipstick", 1)]),
        ("remove the lipstick", [("with lipstick", -1)]),
        ("whiten her teeth", [("white teeth", 1)]),
        ("grey moustache", [("grey beard", 1)]),
    ],
)
def test_colours_as_people_word_them(editor, text, steps):
    assert editor.plan(text) == tuple(Step(name, "colour", strength) for name, strength in steps)


def test_a_shape_and_a_colour_are_two_steps(editor):
    assert editor.plan("long blond hair") == (Step("long hair", "trained", 1), Step("blond hair", "colour", 1))
    assert editor.plan("a grey beard") == (Step("grey beard", "colour", 1), Step("beard", "trained", 1))
    assert editor.plan("shave off his grey moustache") == (Step("mustache", "retouch", -1),)


def test_the_generator_draws_the_colours_that_it_can(editor):
    assert [step.kind for step in editor.plan("grey hair and green eyes", plain=True)] == ["trained", "colour"]
    assert editor.plan("pink hair", instant=True)[0].kind == "instant"


@pytest.mark.parametrize("text", ["closed eyes", "curly hair", "thick eyebrows", "a black eye", "red shirt", "beard"])
def test_what_is_no_colour(text):
    assert read_colour_request(text) is None


@pytest.mark.parametrize("code", ["#12345", "#7b3f0g", "#"])
def test_a_mistyped_hex_code_is_refused(editor, code):
    with pytest.raises(InputError, match="not a hex colour"):
        editor.plan(f"{code} hair")


def test_names_and_shades():
    def lab(words):
        return np.array(read_colour(words, Part.HAIR).lab)

    np.testing.assert_allclose(to_rgb(lab("#7b3f00")), (123, 63, 0), atol=1)
    np.testing.assert_array_equal(lab("#f80"), lab("#ff8800"))
    assert lab("dark blue")[0] < lab("blue")[0] < lab("pale blue")[0]
    assert lab("brown")[1] < lab("reddish brown")[1] < lab("red")[1]
    assert lab("hot pink")[1] > 50 and lab("olive")[2] > 30


WORDS = [*NATURAL[Part.HAIR], *SHIFTS, "hair", "lips", "eye", "colour", "a", "long", "to", "#fff", "#", "-", "ish", ""]


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=4), max_size=6))
def test_a_reading_reads_as_itself(words):
    try:
        request = read_colour_request(" ".join(words))
    except InputError as error:
        assert "hex" in str(error)
        return
    if request is not None:
        assert read_colour_request(request.text).recolouring == request.recolouring
