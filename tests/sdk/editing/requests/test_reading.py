import pytest
from hypothesis import given
from hypothesis import strategies as st

from ppe_sdk.editing.request_parser import canonical_name, parse_request
from ppe_training.evaluation.edit_metrics import PAPER_COMMANDS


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
    assert {clause.attribute: clause.amount for clause in parse_request(text)} == expected


WORDS = "no make her hair and , please a bit with . less or off take the _ 猫"


@given(st.lists(st.sampled_from(WORDS.split()), min_size=1))
def test_any_text_has_a_look(words):
    clauses = parse_request(" ".join(words))
    assert clauses and all(clause.attribute.strip() and 0 < abs(clause.amount) <= 1.5 for clause in clauses)
    for clause in clauses:
        assert set(clause.attribute.split()) <= set(words)
        assert canonical_name(f"  {clause.attribute.upper()} ") == canonical_name(
            clause.attribute
        ) and " " not in canonical_name(clause.attribute)


def test_names():
    assert (
        canonical_name("With  Gray_Hair")
        == canonical_name("grey hair")
        == canonical_name("greyhair")
        != canonical_name("no grey hair")
    )
