import json
import multiprocessing
import os
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ppe_sdk import BackendError, BundleError, Editor, ModelError
from ppe_sdk.bundle import arrayfile
from ppe_sdk.bundle.layout import MANIFEST, TOKENIZER
from ppe_sdk.bundle.manifest import VERSION, read_manifest
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.bundle.writer import writing_bundle
from ppe_sdk.embedding.embedder import Embedder
from ppe_sdk.files import home
from ppe_sdk.runtimes.selection import open_engine
from support.bundles import linked_copy, overwrite, with_file


@pytest.fixture
def copy(tiny_bundle, tmp_path):
    return linked_copy(tiny_bundle, tmp_path / "bundle")


def test_a_missing_bundle(tmp_path):
    with pytest.raises(BundleError, match="make one with `ppe build --out"):
        Editor(tmp_path)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.unlink(), "is missing"),
        (lambda path: overwrite(path, path.read_bytes()[:-1]), "wrong size"),
        (lambda path: overwrite(path, path.read_bytes()[::-1]), "wrong SHA-256"),
    ],
)
def test_a_damaged_file(copy, damage, message):
    damage(Bundle(copy).file("edit.fp32.onnx"))
    with pytest.raises(BundleError, match=rf"edit\.fp32\.onnx.*{message}"):
        Editor(copy)


def test_a_newer_bundle(copy):
    overwrite(
        copy / MANIFEST, json.dumps(json.loads((copy / MANIFEST).read_text()) | {"version": VERSION + 1}).encode()
    )
    with pytest.raises(BundleError, match=r"newer.*upgrade"):
        Editor(copy)


@given(share=st.floats(0, 0.999), byte=st.integers(0, 255))
def test_a_changed_manifest_is_refused_or_means_the_same(tiny_bundle, share, byte):
    content = bytearray((tiny_bundle / MANIFEST).read_bytes())
    content[int(share * len(content))] = byte
    (path := tiny_bundle.parent / "changed.json").write_bytes(content)
    try:
        assert read_manifest(path) == Bundle(tiny_bundle).manifest
    except BundleError as error:
        assert "damaged" in str(error) or "newer" in str(error)


@given(share=st.floats(0, 0.999), flip=st.integers(1, 255))
def test_a_changed_array_file_is_refused_or_means_the_same(share, flip):
    content = bytearray(arrayfile.encode("direction", {"values": np.arange(50)}, {"text": "pale"}))
    content[int(share * len(content))] ^= flip
    (path := home() / "changed").write_bytes(content)
    try:
        arrays, details = arrayfile.read(path, "direction")
        assert (arrays["values"].tolist(), details) == (list(range(50)), {"text": "pale"})
    except ModelError as error:
        assert str(path) in str(error)


def test_every_engine_of_the_default_bundle_passes_its_probes_at_the_first_try(editor, embedder, portraits):
    editor.edit(portraits[0], "smiling")
    reports = [*editor.engines, *embedder.engines]
    assert {"compare", "parse", "image"} <= {report.graph for report in reports}
    assert [reason for report in reports for reason in report.passed_over.values() if "probes" in reason] == []


def test_an_engine_that_misses_its_probes_is_not_used(tiny_bundle, tmp_path):
    probes = Bundle(tiny_bundle).graph("edit").probes()
    probes["pixels"][1] ^= 4
    changed = with_file(tiny_bundle, tmp_path / "bundle", "edit.probes.safetensors", arrayfile.encode("probes", probes))
    with pytest.raises(BackendError, match=r"openvino fp32: it does not reproduce.*onnxruntime fp32: it does not"):
        Editor(changed.folder)


def test_a_damaged_cached_engine_is_compiled_again(tiny_bundle, tmp_path, monkeypatch):
    def picture():
        with Editor(tiny_bundle, "openvino") as editor:
            return editor.render(editor.sample(1))

    monkeypatch.setenv("PPE_HOME", str(tmp_path))
    compiled, cached = picture(), picture()
    engine = next(tmp_path.glob("engines/edit-*"))
    overwrite(engine, engine.read_bytes()[:1000])
    np.testing.assert_array_equal(cached, compiled)
    np.testing.assert_array_equal(picture(), compiled)


@pytest.mark.parametrize("change", ["rebuilt", "deleted"])
def test_an_open_bundle_keeps_working(small_bundle, version_1, tmp_path, change):
    folder, photo = linked_copy(small_bundle, tmp_path / "bundle"), version_1 / "photos/a/00.jpg"

    def first_uses(editor, embedder):
        return editor.invert(photo, aligned=True).latents, embedder.embed_images(photo, filter="mine")

    with Editor(folder) as editor, Embedder(folder) as embedder:
        if change == "deleted":
            shutil.rmtree(folder)
        else:
            with writing_bundle(folder, lambda previous: previous) as writer:
                for name in list(writer.manifest.files):
                    writer.add(name, "test", b"other")
        found = first_uses(editor, embedder)
        assert list(Path(tempfile.gettempdir()).glob("ppe-*/*-invert.*"))
        editor.check()
    with Editor(small_bundle) as editor, Embedder(small_bundle) as embedder:
        np.testing.assert_equal(found, first_uses(editor, embedder))
    assert not list(Path(tempfile.gettempdir()).glob("ppe-*/*-invert.*"))


def test_a_changed_workaround_is_compiled_again(small_bundle, tmp_path, monkeypatch):
    monkeypatch.setenv("PPE_HOME", str(tmp_path))
    for comment in ("", "", "# Changed."):
        (tmp_path / "changed.py").write_text(comment)
        monkeypatch.setattr("ppe_sdk.runtimes.openvino.workarounds.__file__", str(tmp_path / "changed.py"))
        Embedder(small_bundle, backend="openvino").close()
    assert len(list(tmp_path.glob("engines/image-*"))) == 2


@pytest.mark.parametrize("gone", ["edit.fp32.onnx", "edit.weights"])
def test_a_graph_and_its_weights_stay_together(copy, gone):
    with closing(Bundle(copy)) as bundle:
        bundle.file(gone).unlink()
        with closing(open_engine(bundle.graph("edit"), "onnxruntime")) as engine:
            assert bundle.graph("edit").file("fp32").parent != copy / "files" and "PSNR" in engine.report.parity


def test_a_bundle_of_symbolic_links(bundle, tmp_path, monkeypatch):
    monkeypatch.setenv("PPE_HOME", str(tmp_path))
    with closing(Bundle(shutil.copytree(bundle, tmp_path / "links", copy_function=os.symlink))) as links:
        assert open_engine(links.graph("restore"), "openvino").report.backend == "openvino"


def test_damaged_weights_are_refused(bundle, tmp_path):
    weights = Bundle(copy := linked_copy(bundle, tmp_path / "bundle")).file("restore.weights")
    overwrite(weights, weights.read_bytes()[::-1])
    with pytest.raises(BundleError, match=r"restore\.weights has the wrong SHA-256"):
        open_engine(Bundle(copy).graph("restore"), "onnxruntime")


def test_weights_are_stored_once_and_noise_is_not_spread_over_channels(bundle, tmp_path, monkeypatch):
    monkeypatch.setenv("PPE_HOME", str(tmp_path))
    opened = Bundle(bundle)
    open_engine(opened.graph("edit"), "openvino").close()
    (engine,) = tmp_path.glob("engines/edit-*")
    assert engine.stat().st_size < 50e6 and sum(file.bytes for file in opened.manifest.files.values()) < 790e6


def test_forked_workers_share_a_bundle_that_is_gone(small_bundle, tmp_path):
    def read_all():
        start.wait()
        for name in bundle.manifest.files:
            bundle.file(name)

    bundle, forking = Bundle(linked_copy(small_bundle, tmp_path / "bundle")), multiprocessing.get_context("fork")
    shutil.rmtree(bundle.folder)
    start, workers = forking.Barrier(3), [forking.Process(target=read_all) for _ in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join(60)
    copies = bundle.file(TOKENIZER).parent
    bundle.close()
    assert [worker.exitcode for worker in workers] == [0] * 3 and not copies.exists()
