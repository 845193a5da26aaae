import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ppe_sdk import InputError
from ppe_sdk.editing.instant.hierarchy import read_hierarchy

CLEAN = {"hair": ["grey hair", "café au lait"], "hat": ["with a hat"]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_as_people_save_it(tmp_path, encoding):
    typed = json.dumps({"Hair ": ["Grey  hair", "Café au lait"], "HAT": ["with a hat"]}, indent=1, ensure_ascii=False)
    (tmp_path / "a.json").write_text(typed, encoding, newline="\r\n")
    assert read_hierarchy(tmp_path / "a.json") == CLEAN


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": ["x"], "a": ["y"]}', "'a': it is given twice"),
        ('{"a": ["x"], "b": ["X"]}', "'x' is in an earlier category"),
        ('{"a": ["x"], "b": "y"}', "'b': it must be a list"),
        ('{"a": ["x"], "b": [""]}', "empty"),
        ('{"a": ["x"],}', "line 1"),
        ('["x", "y"]', "at least two categories"),
    ],
)
def test_faults_are_named(tmp_path, content, message):
    (tmp_path / "a.json").write_text(content)
    with pytest.raises(InputError, match=message):
        read_hierarchy(tmp_path / "a.json")


@given(
    st.dictionaries(
        st.text(max_size=2), st.recursive(st.none() | st.text(max_size=2), st.lists, max_leaves=3), max_size=3
    )
)
def test_any_dict_is_refused_or_settles(given_dict):
    with suppress(InputError):
        hierarchy = read_hierarchy(given_dict)
        assert len(hierarchy) == len(given_dict) and all(hierarchy.values())
