import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ppe_sdk import InputError
from ppe_sdk.files import home
from ppe_sdk.tables.reading import FILE, LABEL, TEXT, read_entries, read_list, read_table
from ppe_sdk.tables.writing import as_cell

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
    try:
        assert [tuple(row.cells) for row in read_table(path, COLUMNS)] == rows
    except InputError as error:
        assert "stray quotes" in str(error) and any("\n" in cell for row in rows for cell in row)


@given(st.sampled_from(["csv", "tsv"]), st.binary(max_size=40) | st.text('a ,\t"\n\r', max_size=40).map(str.encode))
def test_any_bytes_give_rows_or_an_error(ending, content):
    (path := home() / f"any.{ending}").write_bytes(
        b"file,label\n".replace(b",", b"\t" if ending == "tsv" else b",") + content
    )
    try:
        assert all(len(row.cells) == 2 and (row.fault or all(row.cells)) for row in read_table(path, COLUMNS))
    except InputError as error:
        assert path.name in str(error)


@given(st.lists(st.text('ab ,"', min_size=1, max_size=8).map(str.strip).filter(lambda text: "a" in text), max_size=5))
def test_no_row_of_a_typed_tsv_is_lost(texts):
    (path := home() / "typed.tsv").write_text(
        "id\tprompt\n" + "".join(f"{i}\t{text}\n" for i, text in enumerate(texts))
    )
    assert [row.cells[1] for row in read_list(path, TEXT, "id")] == list(map(str, range(len(texts))))


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.csv", "Captions,,\n,,\nno,caption,n\n1,a fox,\n2,an owl,\n", ["a fox", "an owl"]),
        ("a.csv", "Texts,\nid,text\n1,fox\n2,owl\n", ["fox", "owl"]),
        ("a.csv", "Prompts\nprompt;seed\nfox;1\nowl;2\n", ["fox", "owl"]),
        ("a.csv", "Words\nexported in May\n\nsku,word\nA1,fox\n", ["fox"]),
        ("a.csv", "Prompts\n\nprompt\nfox\n", ["fox"]),
        ("a.csv", "My prompts\nprompt\nfox\n", ["fox"]),
        ("a.csv", "sep=;\nprompt\nfox\n", ["fox"]),
        ("a.csv", "word\nfox\nword\nWord\ntext\nowl\n", ["fox", "word", "Word", "text", "owl"]),
        ("a.csv", "id,text\n1,text\n2,prompt\n", ["text", "prompt"]),
        ("a.csv", "id,text\n1,fox\n\ufeffid,text\n2,owl\n", ["fox", "owl"]),
        (
            "a.csv",
            'prompt\na fox, asleep\n"an owl, awake"\n"Dune", a book\n',
            ["a fox, asleep", "an owl, awake", '"Dune", a book'],
        ),
        ("a.csv", "prompt\nsign, text, arrow\na fox\nan owl\n", ["sign, text, arrow", "a fox", "an owl"]),
        ("a.csv", 'id,prompt\n1,"two\nlines, and more"\n2,a 12" pan\n', ["two\nlines, and more", 'a 12" pan']),
        ("a.csv", 'id,prompt\n1,"Dune" by Herbert\n2,"a fox" \n', ['"Dune" by Herbert', "a fox"]),
        ("a.tsv", 'id\tprompt\n1\t"a fox\n2\tan owl\n3\t12"\n4\tcod\n', ['"a fox', "an owl", '12"', "cod"]),
        ("a.tsv", 'prompt\tid\tnote\n"a fox\t1\n12"\t2\n', ['"a fox', '12"']),
        ("a.tsv", 'id\tprompt\n1\t"Dune" by Herbert\n', ['"Dune" by Herbert']),
        ("a.tsv", 'id\tprompt\n1\t"""Dune"", by\nHerbert"\n', ['"Dune", by\nHerbert']),
        ("a.csv", "prompt\nred\xa0fox\n", ["red fox"]),
        ("a.txt", "word\tWort\ndog\tHund\n", ["word\tWort", "dog\tHund"]),
        ("a.txt", "id\tprompt\n1\ta fox\n", ["a fox"]),
        ("a.txt", "\ufefftext\r\n\r\n fox, red \rowl\x1a", ["text", "fox, red", "owl"]),
    ],
)
def test_what_people_save_and_type(tmp_path, name, content, expected):
    (tmp_path / name).write_bytes(content.encode())
    assert read_entries(tmp_path / name, TEXT) == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"cat\ndog\n", "header row that names the column label"),
        ("a.csv", b"fox\nowl\nlabel\njar\n", "line 3: is this the header, or a value"),
        ("a.csv", b"red fox\nclass\njar\n", "line 2: is this the header, or a value"),
        ("a.csv", b"1,fox\n2,label\n3,jar\n", "line 2: is this the header, or a value"),
        ("a.csv", b"Labels\nlabel\nfox\n", "line 1 and line 2 could each be the header"),
        ("a.csv", b"Category,Pets\nid,label\n1,fox\n", "line 1 and line 2 could each be the header"),
        ("a.csv", b"Category,Pets\nname,label\nx,fox\n", "line 1 and line 2 could each be the header"),
        ("a.csv", b"Labels\nid,name\n1,fox\n2,owl\n", "line 1: it does not look like the header"),
        ("a.csv", b"A1,label\nA2,jar\n", "line 1: it does not look like the header"),
        ("a.csv", b"Red wine\nlabel\njar\n", "line 2: is this the header, or a value"),
        ("a.csv", b"wine label\nlabel\njar\n", "line 2: is this the header, or a value"),
        ("a.csv", b'id, label\n1, "fox\n2, owl\n3, 12"\n', "lines 2 to 4"),
        ("a.csv", b"label,id\nfox,1\nid,label\n2,owl\n", "line 3: the columns change their order"),
        ("a.csv", b"id,label\n1,cat, tabby\n", "line 2: too many cells"),
        ("a.csv", b"id,label,\n1,cat, tabby\n", "line 2: too many cells"),
        ("a.csv", b"label,class\ncat,dog\n", "more than one column"),
        ("a.csv", b'label\n"cat\ndog\n', "line 2: a quote is not closed"),
        ("a.csv", b'id,label\n1,"fox\n2,owl\n3,12"\n', "lines 2 to 4"),
        ("a.tsv", b'label\n"fox\n12"\n', "lines 2 to 3"),
        ("a.txt", "café".encode("cp1252"), "UTF-8"),
        ("a.txt", "cat".encode("utf-16-le"), "UTF-8"),
    ],
)
def test_an_ambiguous_file_names_its_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_entries(tmp_path / name, LABEL)


def test_a_formula_stays_text():
    assert list(map(as_cell, ["=1+1", " @x", "-3", "a=b"])) == ["'=1+1", "' @x", "'-3", "a=b"]
