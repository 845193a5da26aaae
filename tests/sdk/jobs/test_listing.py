"""Every file that a job is given is accounted for."""

import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from ppe_sdk import Embedder
from support.pictures import encoded
from support.tables import table


def ids(run, *inputs, status=0):
    err = run("embed", *inputs, "-o", "e.npy", status=status).err
    return [row[1] for row in table("e.ids.csv")[1:]], err


def test_pictures_are_found_by_content_and_through_links(run, edit, put):
    put("in/a.HIF", format="HEIF")
    put("in/b.mpo", "in/no-ending", "in/photo.2026", format="JPEG")
    put("in/scan", "elsewhere/c.png", format="PNG")
    put("in/raw.NEF", format="TIFF")
    Path("in/linked").symlink_to("../elsewhere")
    Path("in/notes.txt").write_text("BMW")
    Path("in/.DS_Store").touch()
    os.mkfifo("in/pipe.jpg")
    found, err = ids(run, "in")
    assert found == ["in/a.HIF", "in/b.mpo", "in/no-ending", "in/photo.2026", "in/scan", "in/linked/c.png"]
    assert "4 passed over (not a picture: 2, hidden: 1, not a file: 1)" in err and "passed over: in/raw.NEF" in err
    edit("in", "freckles", "-o", "out")
    written = sorted(str(path.relative_to("out")) for path in Path("out").rglob("[!.]*.*"))
    assert written == ["a.jpg", "b.jpg", "linked/c.png", "no-ending.jpg", "photo.2026.jpg", "scan.png"]


@pytest.mark.parametrize("given", ["in", "in/**/*.jpg", "in/**", "i?/**/**/*.jpg"])
@pytest.mark.parametrize("target", [".", "..", "../..", "../a"])
def test_a_link_that_loops_gives_each_picture_once(run, put, given, target):
    put("in/1.jpg", "in/a/2.jpg", "in/b/3.jpg", "beside.jpg")
    Path("in/b/link").symlink_to(target)
    assert ids(run, given)[0] == ["in/1.jpg", "in/a/2.jpg", "in/b/3.jpg"]


def test_a_picture_that_is_given_twice_is_one_item(run, put):
    put("in/1.jpg")
    Path("link").symlink_to("in")
    assert ids(run, "in", "link", "in/1.jpg", "./in/*.jpg")[0] == ["in/1.jpg"]


def test_a_failed_row_cannot_win_a_search(run, put, small_bundle):
    put("in/b.jpg", "in/c.jpg")
    Path("in/a.jpg").write_text("junk")
    ids(run, "in", status=1)
    with Embedder(small_bundle) as embedder:
        assert (np.load("e.npy") @ embedder.embed_images("in/c.jpg")[0]).argmax() == 2
    assert "not a picture" in table("e.ids.csv")[1][2]


def test_a_bad_row_fails_alone_and_ids_come_through(run):
    Path("t.csv").write_text(f"SKU,prompt\n007,a dog\nA2,\nA3,a cat, sitting\nA4,{'long ' * 80}\nA5,a dog\n")
    assert "2 done" in run("embed", "--texts", "t.csv", "--id-column", "sku", "-o", "e.npy", status=1).err
    rows, listed = np.load("e.npy"), table("e.ids.csv")[1:]
    assert [row[1] for row in listed] == ["007", "A2", "A3", "A4", "A5"]
    assert [row[2][:22] for row in listed[:3]] == ["", "line 3: its text is em", "line 4: too many cells"]
    assert rows.any(1).tolist() == [True, False, False, False, True] and rows[0] @ rows[4] > 0.9995
    run("embed", "--texts", "t.csv", "--id-column", "ean", "-o", "other.npy", fails="ean")
    assert not list(Path().glob("*other*"))


def test_a_result_has_its_inputs_true_format(edit, put):
    put("in/a.jpg", format="PNG")
    content = encoded(Image.open("in/a.jpg"), "AVIF", subsampling="4:4:4")
    matrix = content.index(b"colrnclx") + 12  # A lossless file has none.
    Path("in/b.avif").write_bytes(content[:matrix] + bytes(2) + content[matrix + 2 :])
    edit("in", "freckles", "-o", "out")
    assert {path.name: Image.open(path).format for path in Path("out").glob("[!.]*")} == {
        "a.jpg": "PNG",
        "b.png": "PNG",
    }
