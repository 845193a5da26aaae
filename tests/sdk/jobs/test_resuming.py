"""A job's identity covers exactly what its results depend on, and its items are known wherever they move."""

import os
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from ppe_sdk import Embedder
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.clip.filters import Filter
from ppe_sdk.editing.direction import TrainedDirection
from ppe_sdk.installing import install_direction, install_filter
from support.bundles import linked_copy
from support.servers import serving
from support.tables import table


@pytest.fixture
def own_bundle(ppe, small_bundle):
    return linked_copy(small_bundle, Path("bundle"))


def train_edit(bundle, version_1, text, scale):
    opened = Bundle(bundle)
    old = TrainedDirection.read(version_1 / "freckles.edit.safetensors", opened.generator)
    old.direction.offsets[:] *= scale
    Path("new.safetensors").write_bytes(TrainedDirection(text, old.direction, ()).encode(opened.generator))
    install_direction(opened, Path("new.safetensors"))


def train_filter(bundle, name):
    install_filter(Bundle(bundle), Filter(name, {"projection": np.eye(8, 16, 2, np.float32)}))


def test_another_precision_is_refused(ppe, put, int8_bundle):
    put("in/a.jpg")
    embed = partial(ppe, "embed", "in", "-o", "e.npy", "--filter", "none", "--bundle", int8_bundle)
    embed("--precision", "fp32")
    embed("--precision", "int8", fails="other settings (precision)")
    assert "1 already done" in embed("--backend", "onnxruntime", "--precision", "fp32").err


def test_the_precision_that_auto_chose_may_be_named(run, put, small_bundle):
    put("in/a.jpg")
    run("embed", "in", "-o", "e.npy", "--backend", "openvino")
    chosen = Embedder(small_bundle, backend="openvino").engines[0].precision
    assert "1 already done" in run("embed", "in", "-o", "e.npy", "--precision", chosen).err


def test_only_what_a_job_uses_forces_a_restart(run, put, own_bundle, version_1):
    put("in/a.jpg")
    editing = ("edit", "in", "freckles", "--aligned", "-o", "out", "--bundle", own_bundle)
    embedding = ("embed", "in", "-o", "e.npy", "--filter", "mine", "--bundle", own_bundle)
    for command in (editing, embedding):
        run(*command)
    train_edit(own_bundle, version_1, "unrelated", 2)
    train_filter(own_bundle, "unrelated")
    for command in (editing, embedding):
        assert "1 already done" in run(*command).err
    train_edit(own_bundle, version_1, "freckles", 2)
    train_filter(own_bundle, "mine")
    run(*editing, fails="other settings (edits)")
    run(*embedding, fails="other settings (filter)")


def test_settings_that_mean_the_same_are_the_same(run, edit, put, version_1):
    put("in/a.jpg")
    edit("in", "freckles", "afro", "-o", "out")
    assert "1 already done" in edit("in", "Afro", "add freckles", "-o", "out").err
    run("embed", "in", "-o", "e.npy", "--filter", "mine")
    assert "1 already done" in run("embed", "in", "-o", "e.npy", "--filter", version_1 / "mine.safetensors").err
    Path("t.txt").write_text("a cat\n")
    run("embed", "--texts", "t.txt", "-o", "t.npy", "--filter", "robust")
    assert "1 already done" in run("embed", "--texts", "t.txt", "-o", "t.npy", "--filter", "none").err


def test_a_servers_precision_counts_too(ppe, put, int8_bundle):
    put("in/a.jpg")
    ppe = partial(ppe, "embed", "in", "--filter", "none")
    ppe("-o", "same.npy", "--precision", "fp32", "--bundle", int8_bundle)
    ppe("-o", "other.npy", "--precision", "int8", "--bundle", int8_bundle)
    with serving(int8_bundle, "--precision", "fp32", "--filter", "none") as server:
        assert "1 already done" in ppe("-o", "same.npy", "--server", server.address).err
        ppe("-o", "other.npy", "--server", server.address, fails="other settings (precision)")


@pytest.mark.parametrize("move", [os.rename, lambda old, new: shutil.copytree(old, new, copy_function=shutil.copy)])
def test_a_renamed_or_copied_folder_is_recognised(run, edit, put, move):
    put("in/a.jpg", "in/sub/a.jpg")
    Path("in/b.jpg").write_text("junk")
    edit("in", "freckles", "-o", "out", status=1)
    run("embed", "in", "-o", "e.npy", status=1)
    move("in", "renamed")
    put("renamed/b.jpg")
    for err in (edit("renamed", "freckles", "-o", "out").err, run("embed", "renamed", "-o", "e.npy").err):
        assert "1 done" in err and "2 already done" in err
    assert sorted(map(str, Path("out").rglob("*.jpg"))) == ["out/a.jpg", "out/b.jpg", "out/sub/a.jpg"]
    assert table("e.ids.csv")[1] == ["0", "renamed/a.jpg", ""]


def test_another_picture_with_the_same_name_size_and_time_is_not(edit, put):
    put("first/a.bmp", "second/a.bmp")
    for folder in ("first", "second"):
        os.utime(f"{folder}/a.bmp", (0, 0))
        assert "1 done" in edit(folder, "freckles", "-o", "out").err
        shutil.rmtree(folder)
    assert Path("out/a.png").read_bytes() != Path("out/a-2.png").read_bytes()


def test_a_change_that_keeps_the_size_and_the_time_is_seen(run, put):
    def embed_after(*changed):
        put(*changed)
        for name in ("in/a.bmp", "in/b.bmp"):
            os.utime(name, (0, 0))
        return run("embed", "in", "-o", "e.npy").err

    embed_after("in/a.bmp", "in/b.bmp")
    assert embed_after("in/a.bmp").startswith("1 done") and "2 already done" in embed_after()
