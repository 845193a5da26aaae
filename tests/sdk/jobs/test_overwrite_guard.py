"""A job replaces only what it wrote itself, and never reads its own results."""

import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pytest

from ppe_sdk import Editor
from support.tables import table

MINE = b"the user's own file"


def names(folder):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("[!.]*") if path.is_file())


@pytest.mark.parametrize("again", [(), ("--restart",)])
def test_a_file_put_at_a_failed_items_name_stays(edit, put, again):
    put("in/a.jpg")
    Path("in/b.jpg").write_text("junk")
    edit("in", "freckles", "-o", "out", status=1)
    put("in/b.jpg")
    Path("out/b.jpg").write_bytes(MINE)
    assert "out/b.jpg exists and this job did not write it" in edit("in", "freckles", "-o", "out", *again, status=1).err
    assert Path("out/b.jpg").read_bytes() == MINE
    Path("out/b.jpg").unlink()
    assert "1 done" in edit("in", "freckles", "-o", "out").err


def test_a_result_that_the_user_changed_stays(edit, put):
    put("in/a.jpg", "in/b.jpg")
    edit("in", "freckles", "-o", "out")
    Path("out/a.jpg").write_bytes(retouched := Path("out/a.jpg").read_bytes() + MINE)
    assert "2 already done" in edit("in", "freckles", "-o", "out").err
    assert "1 done" in edit("in", "afro", "-o", "out", "--restart", status=1).err
    assert Path("out/a.jpg").read_bytes() == retouched


def test_a_file_that_appears_while_the_item_is_edited_stays(edit, put, monkeypatch):
    def edit_and_intrude(editor, source, *arguments, **options):
        if isinstance(source, Path):
            Path("out/a.jpg").write_bytes(MINE)
        return real_edit(editor, source, *arguments, **options)

    put("in/a.jpg")
    real_edit = Editor.edit
    monkeypatch.setattr(Editor, "edit", edit_and_intrude)
    edit("in", "freckles", "-o", "out", status=1)
    assert Path("out/a.jpg").read_bytes() == MINE and names("out") == ["a.jpg", "ppe-failures.csv"]


def test_an_input_at_a_failed_items_name_stays(edit, put):
    Path("in").mkdir()
    Path("in/a.bmp").write_text("junk")
    edit("in", "freckles", "-o", "in", status=1)
    put("in/a.bmp", "in/a.png")
    before = Path("in/a.png").read_bytes()
    edit("in", "freckles", "-o", "in", status=1)
    assert Path("in/a.png").read_bytes() == before and "a-2.png" in names("in")


@pytest.mark.parametrize(("given", "out"), [("in", "in"), ("in/*", "in"), ("in", "link"), ("link", "in/../in")])
def test_results_in_the_input_folder_are_not_edited_again(edit, put, given, out):
    put("in/1.heic")
    Path("link").symlink_to("in")
    for _ in range(3):
        err = edit(given, "freckles", "-o", out).err
    assert names("in") == ["1.heic", "1.jpg"] and "1 passed over (a result of this job: 1)" in err
    assert "1 already done" in edit("in/1.heic", "in/1.jpg", "freckles", "-o", out).err  # As a shell gives in/*.


def test_an_output_folder_that_is_reached_by_a_link_is_no_input(edit, put):
    put("in/a.jpg")
    Path("in/latest").symlink_to("../out")
    Path("out").mkdir()
    for _ in range(2):
        edit("in", "freckles", "-o", "out")
    assert names("out") == ["a.jpg"]


@pytest.mark.parametrize(
    ("command", "foreign"),
    [
        ("embed in -o e.npy", "e.npy"),
        ("embed in -o e.npy", "e.ids.csv"),
        ("embed in -o e.parquet --restart", "e.parquet"),
        ("classify in -l a -l b -o e.csv", "e.csv"),
        ("find-writing in -o e.csv", "e.csv"),
    ],
)
@pytest.mark.parametrize("after_a_run", [False, True])
def test_a_table_that_the_job_did_not_write_stays(run, put, command, foreign, after_a_run):
    put("in/a.jpg")
    if after_a_run:
        run(*command.split())
    Path(foreign).write_bytes(MINE)
    run(*command.split(), fails=f"{foreign} exists and this job did not write it")
    assert Path(foreign).read_bytes() == MINE


def test_a_list_of_failures_that_the_job_did_not_write_stays(run, put):
    put("in/a.jpg")
    Path("e.failures.csv").write_bytes(MINE)
    run("embed", "in", "-o", "e.npy")
    Path("in/b.jpg").write_text("junk")
    assert "listed in e.failures-2.csv" in run("embed", "in", "-o", "e.npy", status=1).err
    assert Path("e.failures.csv").read_bytes() == MINE and table("e.failures-2.csv")[1][0] == "in/b.jpg"


def test_a_restart_removes_the_old_edit_of_an_item_that_fails(run, put):
    put("in/a.png")
    run("edit", "in", "freckles", "--aligned", "-o", "out")
    assert "no face" in run("edit", "in", "afro", "-o", "out", "--restart", status=1).err
    assert names("out") == ["ppe-failures.csv"]


def test_an_old_edit_that_cannot_be_made_again_is_listed(edit, put):
    put("in/a.png", "in/b.png", "in/c.png")
    edit("in", "freckles", "-o", "out")
    Path("in/b.png").write_text("junk")
    Path("in/c.png").unlink()
    err = edit("in", "afro", "-o", "out", "--restart", status=1).err
    assert "out/b.png still holds its old result" in table("out/ppe-failures.csv")[1][1]
    assert "left from other settings: out/c.png" in err and Path("out/c.png").exists()


def test_a_name_that_cannot_be_written_fails_alone(edit, put):
    put("in/a/1.jpg", "in/b/1.jpg")
    Path("out").mkdir()
    Path("out/a").write_bytes(MINE)
    assert "1 done" in edit("in", "freckles", "-o", "out", status=1).err and Path("out/a").read_bytes() == MINE


@pytest.mark.parametrize(
    "command",
    [
        "embed in -o s3://bucket/o.npy",
        "find-writing in -o gs://bucket/o.csv",
        "edit in freckles -o s3://bucket/out",
        "edit in/a.jpg freckles -o https://example.org/a.jpg",
        "edit --seed 1 freckles -o az://box/a.jpg",
        "invert in/a.jpg --aligned -o s3://bucket/a.face",
        "embed in -o me@host:data/o.npy",
        "embed s3://bucket/photos -o o.npy",
        "build --bundle s3://bucket/bundle",
    ],
)
def test_an_address_is_not_taken_for_a_folder(run, put, command):
    put("in/a.jpg")
    run(*command.split(), fails=":// addresses are not supported")
    assert [path.name for path in Path().iterdir()] == ["in"]


def test_a_tilde_is_the_home_folder(run, put, monkeypatch, tmp_path):
    put("in/a.jpg")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    run("embed", "in", "--out=~/e.npy")
    assert np.load("home/e.npy").shape == (1, 16) and not Path("~").exists()


def test_a_contact_sheet_never_replaces_a_photo(run, put):
    put("demo.jpg")
    before = Path("demo.jpg").read_bytes()
    for _ in range(2):
        assert run("demo", "freckles", "--faces", 1, "--size", 64).out.endswith("strength 1\ndemo-2.jpg\n")
    assert Path("demo.jpg").read_bytes() == before


def test_a_resumed_job_maps_no_shared_memory(run, put, monkeypatch):
    """Network mounts have none."""

    def connect(*arguments, **options):
        database = real_connect(*arguments, **options)
        database.set_trace_callback(lambda statement: mapped.extend(Path().glob(".*-shm")))
        return database

    put("in/a.jpg")
    run("embed", "in", "-o", "e.npy")
    mapped, real_connect = [], sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", connect)
    assert "1 already done" in run("embed", "in", "-o", "e.npy").err and mapped == []


def test_a_copied_output_folder_is_still_the_jobs(edit, put):
    put("in/a.jpg")
    edit("in", "freckles", "-o", "out")
    shutil.copytree("out", "copy", copy_function=shutil.copy)
    assert "1 done" in edit("in", "afro", "-o", "copy", "--restart").err
