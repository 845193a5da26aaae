import errno
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pyarrow import parquet

from ppe_sdk.runtimes.parity import cosine
from support.pictures import labelled
from support.tables import table


@pytest.fixture
def album(ppe, portraits):
    Path("album/trip").mkdir(parents=True)
    for name, portrait in zip(["a.HEIC", "a.jpg", "trip/=私.png"], portraits, strict=True):
        Image.fromarray(portrait[::4, ::4]).save(f"album/{name}")
    for name in ("._a.jpg", "notes.txt", "b.jpg"):
        Path("album", name).write_text("junk")
    return Path("album")


def test_editing_a_folder(ppe, album, bundle, editor):
    command = ("edit", album, "smiling", "-o", "album/out", "--bundle", bundle)
    err = ppe(*command, status=1).err
    assert "3 done" in err and "1 failed" in err and "1 outputs got a number" in err
    assert sorted(str(path) for path in Path("album/out").rglob("[!.]*.*")) == [
        f"album/out/{name}" for name in ("a-2.jpg", "a.jpg", "ppe-failures.csv", "trip/=私.png")
    ]
    assert table("album/out/ppe-failures.csv")[1][0] == "album/b.jpg"
    np.testing.assert_array_equal(
        Image.open("album/out/trip/=私.png"), editor.edit("album/trip/=私.png", "smiling").image
    )

    (album / "b.jpg").unlink()
    Path("album/out/a.jpg").unlink()
    os.utime(album / "a.jpg", (0, 0))
    assert "2 done" in ppe(*command).err and not Path("album/out/ppe-failures.csv").exists()
    ppe(*command, "--strength", 2, fails="other settings (edits)")
    assert "3 already done" in ppe(*command).err


def test_no_input_is_overwritten(ppe, album, bundle):
    before = (album / "a.jpg").read_bytes()
    Path("link.jpg").symlink_to("album/a.jpg")
    ppe("edit", "link.jpg", "smiling", "-o", "album/../album/a.jpg", "--bundle", bundle, fails="it is an input")
    ppe("edit", "album/*.jpg", "smiling", "-o", album, "--bundle", bundle, fails="this job did not write it")
    ppe("edit", "album/a.jpg", "album/b.jpg", "smiling", "-o", "one.jpg", fails="must be a folder")
    ppe("edit", "album/a.jpg", "album/b.jpg", "-o", "out", fails="say what to change")
    assert (album / "a.jpg").read_bytes() == before


def test_a_saved_face_is_edited(ppe, album, bundle, editor):
    ppe("invert", "album/a.jpg", "-o", "a.face", "--bundle", bundle)
    ppe("edit", "a.face", "older", "glasses", "-o", "out.png", "--bundle", bundle)
    np.testing.assert_array_equal(Image.open("out.png"), editor.edit("album/a.jpg", {"older": 1, "glasses": 1}).image)


def test_a_bad_file_shifts_no_row(ppe, album, bundle, embedder):
    expected = embedder.embed_images([album / name for name in ("a.HEIC", "a.jpg", "trip/=私.png")])
    for out in ("e.npy", "e.parquet"):
        ppe("embed", album, "-o", out, "--filter", "none", "--bundle", bundle, status=1)
    rows, stored = np.load("e.npy"), parquet.read_table("e.parquet").to_pydict()
    assert not rows[2].any() and cosine(rows[[0, 1, 3]], expected) > 0.9995
    assert [row[1] for row in table("e.ids.csv")[1:]] == stored["id"] and stored["id"][2] == "album/b.jpg"
    assert stored["embedding"][2] is None and np.array_equal(stored["embedding"][3], rows[3])


def test_texts_follow_their_file(ppe, other_clip_bundle):
    command = ("embed", "--texts", "t.txt", "-o", "t.npy", "--filter", "none", "--bundle", other_clip_bundle)
    Path("t.txt").write_text("cat\n=dog\n\ncat\n")
    ppe(*command)
    first = np.load("t.npy")
    Path("t.txt").write_text("=dog\n=dog\n")
    assert "1 already done" in ppe(*command).err and table("t.ids.csv")[1] == ["0", "'=dog", ""]
    assert cosine(np.load("t.npy"), first[[1, 1]]) > 0.9995 > cosine(first[:1], first[1:2]) and len(first) == 3


def test_tables(ppe, bundle, portraits):
    labelled(portraits[0], "banana").save("=a.png")
    Image.fromarray(portraits[0]).save("b.png")
    Path("labels.csv").write_bytes(b"\xef\xbb\xbfMy labels;\r\nLabel;Note\r\nbanana;x\r\n;\r\n=person;\r\n")
    ppe("classify", "*.png", "--labels", "labels.csv", "-o", "c.csv", "--bundle", bundle)
    assert [row[:2] for row in table("c.csv")] == [["file", "label"], ["'=a.png", "'=person"], ["b.png", "'=person"]]
    ppe("classify", "*.png", "--labels", "labels.csv", "-o", "labels.csv", fails="it is an input")
    lines = ppe("find-writing", ".", "--bundle", bundle).out.splitlines()
    assert [line.split(",")[1] for line in lines] == ["has_writing", "yes", "no"]


def test_a_full_disk_ends_the_job_and_leaves_nothing_half_written(ppe, album, bundle, monkeypatch):
    def fill(path, content):
        with path.open("wb") as stream:
            stream.write(content[:10])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill)
        ppe("edit", album / "trip", "smiling", "-o", "out", "--bundle", bundle, fails="No space left")
    assert [path.name for path in Path("out").iterdir()] == [".ppe-job"]
    assert "1 done" in ppe("edit", album / "trip", "smiling", "-o", "out", "--bundle", bundle).err
