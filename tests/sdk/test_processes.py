"""The SDK as a guest in another's process: it is freed when dropped, pickles, and never hangs after a fork."""

import gc
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import weakref
from importlib.metadata import requires, version
from pathlib import Path

import numpy as np
import psutil
import pytest
from packaging.requirements import Requirement
from PIL import Image

from ppe_sdk import BackendError, BundleError, Client, Editor, Embedder, InputError, ServerError
from ppe_sdk.runtimes.engine import Engine
from ppe_sdk.runtimes.parity import cosine
from support.bundles import linked_copy
from support.scenes import scene

PHOTO = scene((96, 96))
IDLE_TIMEOUT = 120


def in_child(method, work, *arguments):
    with multiprocessing.get_context(method).Pool(1) as pool:
        return pool.apply_async(work, arguments).get(IDLE_TIMEOUT)


def use_editor(editor):
    editor.edit(editor.invert(PHOTO, aligned=True), "a hat and freckles")
    with pytest.raises(InputError):
        editor.edit_batch([PHOTO, b"junk"], "freckles", aligned=True)


def use_embedder(embedder):
    embedder.classify(PHOTO, ["a", "b"], filter="mine")
    embedder.find_writing(PHOTO)
    with pytest.raises(InputError):
        embedder.embed_images([PHOTO, b"junk"])


@pytest.mark.parametrize(("kind", "use"), [(Editor, use_editor), (Embedder, use_embedder)])
def test_it_is_freed_when_dropped(small_bundle, kind, use):
    def engines():
        return weakref.WeakSet(one for one in gc.get_objects() if type(one) is Engine)

    kind(small_bundle).close()  # What the runtimes open once is then open.
    gc.collect()
    before, descriptors = engines(), psutil.Process().num_fds()
    gc.disable()
    try:
        use(owner := kind(small_bundle))
        own = engines() - before
        assert len(own) >= 2
        del owner
        assert len(own) == 0 and psutil.Process().num_fds() <= descriptors
    finally:
        gc.enable()


def test_a_spawned_worker_opens_it_again(small_editor, small_bundle, tmp_path, monkeypatch, version_1):
    latent = small_editor.sample(1)[0]
    edit = in_child("spawn", small_editor.edit, latent, "afro")
    np.testing.assert_array_equal(edit.image, small_editor.edit(latent, "afro").image)
    monkeypatch.chdir(version_1)
    with Embedder("bundle", Path("mine.safetensors"), precision="fp32") as embedder:
        monkeypatch.chdir(tmp_path)
        copy = pickle.loads(content := pickle.dumps(embedder))
        np.testing.assert_array_equal(copy.embed_texts("a"), embedder.embed_texts("a"))
    assert len(content) < 2000 and {report.precision for report in copy.engines} == {"fp32"}


def test_a_worker_that_cannot_open_it_raises_from_the_call(small_bundle, tmp_path):
    with Embedder(linked_copy(small_bundle, tmp_path / "bundle")) as embedder:
        (tmp_path / "bundle").rename(tmp_path / "moved")
        with pytest.raises(BundleError, match="no bundle"):
            in_child("fork", embedder.embed_texts, "a")


def test_a_client_pickles(server):
    with Client(server.address, "learn-to-spell") as client:
        expected = client.embed_texts("a")
        assert cosine(in_child("spawn", client.embed_texts, "a"), expected) > 0.9999
        with pytest.raises(ServerError, match="spawn"):
            in_child("fork", client.embed_texts, "a")


FORKING = """
import multiprocessing, os, sys
import numpy as np
from ppe_sdk import Editor

bundle, backend, photo = sys.argv[1:]
editor = Editor(bundle, backend)
expected = editor.edit(photo, "smiling").image

def inherited():
    return editor.edit(photo, "smiling").image

def passed(copy):
    return copy.edit(photo, "smiling").image

def closed():
    editor.close()
    return expected

with multiprocessing.get_context("fork").Pool(1) as pool:
    for work, arguments in ((inherited, ()), (passed, (editor,)), (closed, ())):
        assert np.array_equal(pool.apply(work, arguments), expected)
if (child := os.fork()) == 0:
    sys.exit(7)  # Unlike a pool's worker, it frees all that it has.
assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
assert np.array_equal(inherited(), expected)
"""


@pytest.mark.parametrize("backend", ["openvino", "onnxruntime"])
def test_a_forked_child_edits_photos(bundle, portraits, tmp_path, backend):
    Image.fromarray(portraits[0][::2, ::2]).save(tmp_path / "me.png")
    command = [sys.executable, "-c", FORKING, bundle, backend, tmp_path / "me.png"]
    with subprocess.Popen(command, start_new_session=True) as program:
        try:
            assert program.wait(IDLE_TIMEOUT) == 0
        except subprocess.TimeoutExpired:
            os.killpg(program.pid, signal.SIGKILL)
            raise


def test_a_fork_while_an_engine_runs_raises_at_once(small_editor, monkeypatch):
    running, forked = threading.Event(), threading.Event()
    monkeypatch.setattr(
        "ppe_sdk.runtimes.openvino.backend._Runner.run",
        lambda *_: (running.set(), forked.wait(), {"w": np.ones((1, 24))})[2],
    )
    (thread := threading.Thread(target=small_editor.sample, args=[1])).start()
    try:
        running.wait()
        with pytest.raises(BackendError, match="forked while another thread"):
            in_child("fork", small_editor.sample, 1)
    finally:
        forked.set()
        thread.join()


def test_transformers_fits_beside_it():
    """It is installed here, and works in the test of `ppe train attributes`."""

    def needs(package):
        listed = map(Requirement, requires(package))
        return {one.name: one.specifier for one in listed if not one.marker or one.marker.evaluate({"extra": ""})}

    ours, theirs = needs("ppe-sdk"), needs("transformers")
    assert "tokenizers" in ours.keys() & theirs.keys()
    assert all(version(name) in ours[name] & theirs[name] for name in ours.keys() & theirs.keys())


SIGNALLED = """
import gc, signal, sys
from ppe_sdk import Editor

editors = [Editor(*sys.argv[1:]) for _ in range(2)]
while editors:
    editors.pop(0).close()
    gc.collect()
signal.signal(signal.SIGINT, lambda *_: sys.exit(7))
signal.raise_signal(signal.SIGINT)
"""


@pytest.mark.parametrize("backend", ["openvino", "onnxruntime"])
def test_signals_are_heard_after_editors_close_oldest_first(small_bundle, backend):
    assert subprocess.run([sys.executable, "-c", SIGNALLED, small_bundle, backend], check=False).returncode == 7
