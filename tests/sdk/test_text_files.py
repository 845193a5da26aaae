import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ppe_sdk import InputError
from ppe_sdk.files import home
from ppe_sdk.text_files import FILE, LABEL, as_cell, read_list, read_table

COLUMNS = {"file": FILE, "label": LABEL}
cells = st.text('aé猫 ,;|"\n=', min_size=1, max_size=6).map(str.strip).filter(bool)


@given(
    rows=st.lists(st.tuples(cells, cells), max_size=4),
    delimiter=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n"]),
    start=st.sampled_from(["", "\ufeff", "My photos, 2026\r\n\r\n", "sep=;\n"]),
    header=st.sampled_from([("file", "label"), (" File Name", "CLASS ")]),
)
def test_every_saved_form_reads_alike(rows, delimiter, ending, start, header):
    writer = csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator=ending)
    writer.writerows([("notes", *header), *(line for row in rows for line in (("", *row), ("", "", "")))])
    (path := home() / "table.csv").write_bytes((start + text.getvalue()).encode())
    assert [tuple(row) for _, row in read_table(path, COLUMNS)] == rows


@given(st.binary(max_size=40))
def test_any_bytes_give_rows_or_an_error(content):
    (path := home() / "any.csv").write_bytes(b"file,label\n" + content)
    try:
        assert all(len(row) == 2 and all(row) for _, row in read_table(path, COLUMNS))
    except InputError as error:
        assert "any.csv" in str(error)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"cat\ndog\n", "header row that names the column label"),
        ("a.csv", b"label\ncat, tabby\n", "line 2: too many cells"),
        ("a.csv", b"label,class\ncat,dog\n", "more than one column"),
        ("a.csv", b'label\n"cat\ndog\n', "line 3"),
        ("a.txt", "café".encode("cp1252"), "UTF-8"),
        ("a.txt", "cat".encode("utf-16-le"), "UTF-8"),
    ],
)
def test_an_ambiguous_file_names_its_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        list(read_list(tmp_path / name, LABEL))


def test_a_list_is_its_lines(tmp_path):
    (tmp_path / "a.txt").write_bytes("\ufefflabel\r\n\r\n cat, tabby \rdog".encode())
    assert list(read_list(tmp_path / "a.txt", LABEL)) == [(1, "label"), (3, "cat, tabby"), (4, "dog")]


def test_a_formula_stays_text():
    assert list(map(as_cell, ["=1+1", " @x", "-3", "a=b"])) == ["'=1+1", "' @x", "'-3", "a=b"]
