import re
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ppe_sdk import InputError, UnclearEditError
from ppe_sdk.editing.requests.names import canonical_name
from ppe_sdk.editing.requests.offers import OFFERS
from ppe_sdk.editing.requests.reader import read_as_given, read_request
from ppe_sdk.editing.requests.tagger import shipped_tagger

# Model-written, with no sight of the training data. Nothing is trained or tuned on them.
HELD_OUT = Path(__file__).with_name("held_out.tsv")


def amounts(text, names=()):
    return {clause.attribute: clause.amount for clause in read_request(text, names).clauses}


def verdicts(editor, table):
    """For each text: whether it was read rightly, refused, or read as something else."""
    found = {}
    for line in table.read_text("utf-8").splitlines()[1:]:
        text, readings = line.split("\t")
        try:
            steps = {f"{'+' if step.strength > 0 else '-'}{step.text}" for step in editor.plan(text)}
        except UnclearEditError:
            steps = {"refuse"}
        is_right = steps in [set(reading.split("; ")) for reading in readings.split(" | ")]
        found[text] = "right" if is_right else "refused" if steps == {"refuse"} else f"read as {sorted(steps)}"
    return found


def test_unseen_requests(editor):
    found = verdicts(editor, HELD_OUT)
    counts, wrong = Counter(found.values()), {text: one for text, one in found.items() if one.startswith("read as")}
    assert len(found) == 200 and counts["right"] >= 180 and len(wrong) <= 2, (counts["right"], wrong)


def test_the_known_cases(editor, shared):
    found = verdicts(editor, shared / "cases" / "requests.tsv")
    assert len(found) > 50 and {text: verdict for text, verdict in found.items() if verdict != "right"} == {}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("make her hair a bit darker and remove the glasses", {"darker hair": 0.6, "with glasses": -1}),
        ("a bit older and grey hair", {"older": 0.6, "grey hair": 1}),
        ("remove the wrinkles", {"with wrinkles": -1}),
        ("no glasses", {"with glasses": -1}),
        ("a red hat", {"red hat": 1}),
        ("#7b3f00 hair and dark purple lipstick", {"#7b3f00 hair": 1, "dark purple lipstick": 1}),
        ("whiten the teeth", {"white teeth": 1}),
        ("can you make me smile? 😊", {"smiling": 1}),
        ("change her hair color to blonde", {"blond hair": 1}),
        ("no glasses or beard", {"with glasses": -1, "beard": -1}),
        ("smiling but without makeup", {"smiling": 1, "with makeup": -1}),
        ("fewer wrinkles", {"with wrinkles": -0.6}),
        ("very curly hair", {"curly hair": 1.25}),
        ("long and curly hair", {"long hair": 1, "curly hair": 1}),
        ("make him ten years younger", {"younger": 0.5}),
        ("three decades older", {"older": 1.5}),
        ("smile 40%", {"smiling": 0.4}),
        ("she is 66, make her 44", {"younger": 1}),
        ("he's 21, show him at 44", {"older": 1}),
        ("my eyebrows are too dark", {"lighter eyebrows": 1}),
        ("dye his hair and his beard black", {"black hair": 1, "black beard": 1}),
        ("dark skin", {"dark skin": 1}),
        ("narrow eyes", {"narrow eyes": 1}),
        ("tired", {"tired": 1}),
        ("nose ring", {"nose ring": 1}),
        ("shrink his nose", {"smaller nose": 1}),
        ("make her nose smaller and her lips fuller", {"smaller nose": 1, "fuller lips": 1}),
        ("rmeove teh galsses", {"with glasses": -1}),
        ("unsmiling", {"smiling": -1}),
    ],
)
def test_attributes_and_amounts(text, expected):
    assert amounts(text) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("qwzx", "not a word|only English|does not say"),
        ("quítale las gafas", "only English"),
        ("smile and blur the background", "'blur the background' is not about a person's face"),
        ("make it better", "does not say what should change"),
        ("long hair and short hair", "both for 'long hair' and for 'short hair'"),
        ("keep the glasses", "asks for no change"),
        ("add a beard and remove the beard", "both for more and for less of 'beard'"),
        ("give the man a beard and the woman earrings", "several people"),
        ("dye my hair zebra", "cannot tell"),
        ("make it smaller", "cannot tell"),
    ],
)
def test_a_refusal_names_its_cause_and_offers_edits(text, cause):
    with pytest.raises(UnclearEditError, match=cause) as refusal:
        read_request(text)
    assert sum(repr(offer) in str(refusal.value).partition("nearest edits")[2] for offer in OFFERS) == 3


def test_the_offers_are_near_and_can_be_read():
    with pytest.raises(UnclearEditError, match="nearest edits are 'no beard'"):
        read_request("remove the beard and the sky")
    for offer, (_, action) in OFFERS.items():
        assert list(amounts(offer).values()) == [1 if action == "+" else -1], offer


def test_the_users_own_names_are_read_within_a_sentence():
    names = ["Hulk_v2", "red shirt"]
    assert amounts("hulk v2", names) == {"Hulk_v2": 1}
    assert amounts("add a red shirt and remove the glasses", names) == {"red shirt": 1, "with glasses": -1}
    assert amounts("less hulk_v2", names) == {"Hulk_v2": -0.6}


def test_a_text_can_be_taken_as_given(editor):
    for text in ("asdf", "blue sky", "a thin pencil mustache", "make the sky blue"):
        assert [(step.text, step.kind) for step in editor.plan(text, instant=True)] == [(text, "instant")]
    assert [(one.attribute, one.amount) for one in read_as_given("no glasses").clauses] == [("with glasses", -1)]


def test_every_trained_name_is_its_own_step(editor):
    assert all([(step.text, step.strength) for step in editor.plan(name)] == [(name, 1)] for name in editor.trained)


WORDS = "no make her hair and , nose a bit with . less or off keep the _ 猫 #fff 70 % years left man beard red -"


@given(st.lists(st.sampled_from(WORDS.split()) | st.text(max_size=5), min_size=1, max_size=9))
def test_any_text_is_read_or_refused(words):
    try:
        request = read_request(" ".join(words), ["a_b"])
    except InputError:
        return
    assert request.clauses and all(one.attribute.strip() and 0.3 <= abs(one.amount) <= 1.5 for one in request.clauses)
    assert not set(request.kept) & {clause.attribute for clause in request.clauses}


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("hiar", "hair"),
        ("smiiiile", "smile"),
        ("greyhair", "grey hair"),
        ("musstasche", "mustache"),
        ("bread", "bread"),
    ],
)
def test_typos(typed, meant):
    assert " ".join(word.text for word in shipped_tagger().lexicon.look_up(typed)) == meant


def test_names():
    assert (
        canonical_name("With  Gray_Hair")
        == canonical_name("grey hair")
        == canonical_name("greyhair")
        != canonical_name("no grey hair")
    )


def test_the_manuals_table():
    page = (Path(__file__).parents[4] / "docs" / "requests.md").read_text("utf-8")
    rows = re.findall(r"^\| ([^|]+) \| (`[^|]+\d) \|$", page, re.MULTILINE)
    assert len(rows) == 10
    for text, steps in rows:
        assert amounts(text) == {name: float(amount) for name, amount in re.findall(r"`(.+?)` ([-\d.]+)", steps)}, text
