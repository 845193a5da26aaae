import pytest
from hypothesis import given
from hypothesis import strategies as st

from ppe_sdk.wording import name_of, read_clauses
from ppe_training.evaluation.edits import PAPER_COMMANDS


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((command, {command: 1}) for command in PAPER_COMMANDS),
        ("Make her look older!", {"older": 1}),
        ("can you make me smile?", {"smile": 1}),
        ("give him a full beard, please", {"a full beard": 1}),
        ("change her hair color to blonde", {"blonde hair": 1}),
        ("make her hair a bit darker", {"darker hair": 0.6}),
        ("take her glasses off", {"glasses": -1}),
        ("remove the glasses and the beard", {"glasses": -1, "beard": -1}),
        ("no glasses or beard", {"glasses": -1, "beard": -1}),
        ("smiling but without makeup", {"smiling": 1, "makeup": -1}),
        ("a man without a beard", {"a man": 1, "a beard": -1}),
        ("fewer wrinkles", {"wrinkles": -0.7}),
        ("long and curly hair", {"long curly hair": 1}),
        ("salt and pepper hair", {"salt and pepper hair": 1}),
        ("a little girl", {"a little girl": 1}),
        ("nose ring", {"nose ring": 1}),
    ],
)
def test_requests(text, expected):
    assert {clause.look: clause.amount for clause in read_clauses(text)} == expected


WORDS = "no make her hair and , please a bit with . less or off take the _ 猫"


@given(st.lists(st.sampled_from(WORDS.split()), min_size=1))
def test_any_text_has_a_look(words):
    clauses = read_clauses(" ".join(words))
    assert clauses and all(clause.look.strip() and 0 < abs(clause.amount) <= 1.5 for clause in clauses)
    for clause in clauses:
        assert set(clause.look.split()) <= set(words)
        assert name_of(f"  {clause.look.upper()} ") == name_of(clause.look) and " " not in name_of(clause.look)


def test_names():
    assert name_of("With  Gray_Hair") == name_of("grey hair") == name_of("greyhair") != name_of("no grey hair")
