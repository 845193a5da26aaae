"""An argument of `ppe edit` is an input or a text whatever exists on disk."""

import shutil
from pathlib import Path

import pytest


@pytest.fixture
def edit(ppe, version_1, small_bundle):
    shutil.copytree(version_1 / "photos/a", "photos", ignore=shutil.ignore_patterns("0[2-9]*", "1*"))

    def run(*arguments, **expectations):
        return ppe("edit", *arguments, "--aligned", "--bundle", small_bundle, **expectations)

    return run


def edits_in(out):
    return [line.split(":")[0] for line in out.splitlines() if "at strength" in line]


@pytest.mark.parametrize("mistyped", ["phone-fotos", "my fotos", "fotos/", "2026"])
def test_a_mistyped_folder_is_not_an_edit(edit, mistyped):
    edit("photos", mistyped, "freckles", "-o", "out", fails="there is no file or folder")
    edit(mistyped, "freckles", "-o", "out", fails="there is no file or folder")
    assert not Path("out").exists()


def test_a_job_prints_its_edits(edit):
    shutil.copytree("photos", "phone photos")
    result = edit("photos", "phone photos", "freckles", "-o", "out")
    assert edits_in(result.out) == ["freckles"] and "2 done" in result.err


def test_an_output_folder_with_the_name_of_an_edit_changes_nothing(edit):
    for again in ((), (), ("--restart",)):
        assert edits_in(edit("photos", "freckles", "afro", "-o", "freckles", *again).out) == ["freckles", "afro"]
    assert [path.name for path in Path("freckles").rglob("*.jpg")] == ["00.jpg"]


def test_folders_with_the_names_of_texts_change_nothing(edit):
    for name in ("freckles", "afro", "a hat"):
        shutil.copytree("photos", name)
    assert edits_in(edit("photos/00.jpg", "a hat", "afro", "-o", "out.jpg").out) == ["hat", "afro"]
    assert edits_in(edit("photos", "-t", "a hat", "--text", "afro", "-o", "flagged").out) == ["hat", "afro"]
    assert "2 done" in edit("photos", "freckles/", "afro", "-o", "both").err


def test_a_generated_face_takes_only_texts(ppe, small_bundle):
    Path("freckles").mkdir()
    out = ppe("edit", "--seed", 1, "freckles", "afro", "-o", "out.png", "--bundle", small_bundle).out
    assert edits_in(out) == ["freckles", "afro"]


def test_a_forgotten_text_is_not_taken_from_the_inputs(edit):
    shutil.copytree("photos", "more")
    Path("photos/readme.txt").touch()
    for arguments in (("photos", "more"), ("photos", "freckles", "more"), ("photos/00.jpg", "photos/readme.txt")):
        edit(*arguments, "-o", "out", fails="stands where an edit goes")
    for _ in range(2):
        assert edits_in(edit("photos", "tired", "-o", "tired").out) == ["tired"]


@pytest.mark.parametrize("other", ["add freckles but keep the hair", "give the man on the left freckles"])
def test_what_a_text_keeps_or_whom_it_names_makes_another_job(edit, other):
    edit("photos", "freckles", "-o", "out")
    edit("photos", "add freckles", "-o", "out")
    edit("photos", other, "-o", "out", fails="--restart")
