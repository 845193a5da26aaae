import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from ppe_models.checkpoints.generators import load_generator
from ppe_models.networks.generator import to_bytes
from ppe_sdk import BackendError, BundleError, Editor, InputError, ModelError, Step
from ppe_sdk.installing import DIRECTIONS
from ppe_sdk.runtimes.parity import psnr
from ppe_training.evaluation.edit_metrics import PAPER_COMMANDS


@pytest.fixture(scope="module")
def latents(editor):
    return editor.sample(3, seed=4)


@pytest.fixture(scope="module")
def originals(editor, latents):
    return editor.render(latents)


def test_engines_match_the_network(latents, originals):
    network = load_generator("mobile").network()
    np.testing.assert_allclose(latents, network.sample(3, 4), atol=1e-4)
    assert psnr(originals, to_bytes(network.pixels(network.styles(network.sample(3, 4)))).numpy()) >= 42
    assert (originals.shape, originals.dtype) == ((3, 1024, 1024, 3), np.uint8)


def test_onnx_runtime_agrees(tiny_bundle):
    with Editor(tiny_bundle, "onnxruntime") as plain, Editor(tiny_bundle, "openvino") as fast:
        assert psnr(plain.render(plain.sample(20)), fast.render(fast.sample(20))) >= 42


def test_strength_zero_is_the_unedited_picture(editor, latents, originals):
    for edits, strength in [("a hat", 0), ({"smiling": 1, " Smiling": -1}, 1)]:
        np.testing.assert_array_equal(editor.edit(latents[0], edits, strength).image, originals[0])


def test_rows_do_not_depend_on_their_batch_or_thread(editor, latents, originals):
    edits, strengths = ["grey hair", {"smiling": 1, "a purple wig": 0.5}, "freckled cheeks"], [1, -1, 2]
    together = np.stack([edit.image for edit in editor.edit_batch(latents, edits, strengths)])
    with ThreadPoolExecutor(3) as pool:
        alone = np.stack([edit.image for edit in pool.map(editor.edit, latents, edits, strengths)])
    assert psnr(together, alone) >= 50
    assert all(psnr(edited[None], original[None]) < 38 for edited, original in zip(alone, originals, strict=True))
    np.testing.assert_allclose(editor.sample(300, seed=4)[:3], latents, atol=1e-5)


def test_the_result_says_what_was_done(editor, latents, tmp_path):
    edit = editor.edit(latents[0], "Give her GRAY   hair and a hat, but no glasses.")
    assert edit.steps == (
        Step("grey hair", "trained", 1),
        Step("hat", "instant", 1),
        Step("with glasses", "trained", -1),
    )
    assert edit.kind == "mixed" and len(edit.protected) >= 10
    assert not {"with glasses", "grey hair", "black hair"} & set(edit.protected)
    edit.save(tmp_path / "new" / "face.png")
    np.testing.assert_array_equal(Image.open(tmp_path / "new" / "face.png"), edit.image)


def test_shipped_directions(editor, latents):
    assert set(PAPER_COMMANDS) <= set(editor.trained) and len(editor.trained) >= 31
    by_name = editor.edit(latents[0], "With  BANGS")
    by_file = editor.edit(latents[0], DIRECTIONS.shipped / "with-bangs.edit.safetensors")
    np.testing.assert_array_equal(by_name.image, by_file.image)
    assert (by_name.kind, len(by_name.protected)) == ("trained", 10)
    assert editor.edit(latents[0], "with bangs", instant=True).kind == "instant"


def test_a_users_own_hierarchy(bundle, latents):
    with Editor(bundle, attributes={"hat": ["with a hat"], "mood": ["happy", "sad"], "hair": ["grey hair"]}) as editor:
        protected = editor.edit(latents[0], "grey hair", instant=True).protected
    assert len(protected) == 2 and "with a hat" in protected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda editor, w: editor.edit(w[0], " \n"), "empty"),
        (lambda editor, w: editor.edit(w[0], "very " * 80 + "old"), "at most 77"),
        (lambda editor, w: editor.edit(w[0], None), "an edit is a text"),
        (lambda editor, w: editor.edit(w[0], {}), "1 to 32 texts"),
        (lambda editor, w: editor.edit(w[0], "old", float("nan")), "strength"),
        (lambda editor, w: editor.edit(w[0], {"old": 6}, 2), "strength"),
        (lambda editor, w: editor.edit(w, "old"), r"shape \[18, 512\], not \[3, 18, 512\]"),
        (lambda editor, w: editor.render(w[:, :14]), "shape"),
        (lambda editor, w: editor.render(w.astype(int)), "float array"),
        (lambda editor, w: editor.render(w * np.array([1, np.inf, 1])[:, None, None]), "latent 1 .* not finite"),
        (lambda editor, w: editor.edit_batch(w, ["old", "young"]), "3 faces but 2 edits"),
        (lambda editor, w: editor.sample(-1), "number of faces"),
    ],
)
def test_bad_input(editor, latents, call, message):
    with pytest.raises(InputError, match=message):
        call(editor, latents)


def test_empty_batches(editor):
    assert editor.render(editor.sample(0)).shape == (0, 1024, 1024, 3) and editor.edit_batch([], "old") == []


def test_a_generator_with_no_atlas(tiny_bundle):
    with Editor(tiny_bundle) as editor:
        latent = editor.sample(1)[0]
        with pytest.raises(BundleError, match="ppe train atlas --bundle"):
            editor.edit(latent, "smiling")
        with pytest.raises(ModelError, match=r"pale\.edit\.safetensors was made for another generator: mobile"):
            editor.edit(latent, DIRECTIONS.shipped / "pale.edit.safetensors")
    with pytest.raises(BackendError, match="closed"):
        editor.sample(1)


def test_the_sdk_and_its_commands_need_no_torch(bundle, tmp_path):
    program = f"""
import sys
from ppe_sdk import Editor, Embedder
from ppe_cli.main import app
editor = Editor({str(bundle)!r})
Embedder({str(bundle)!r}).embed_images(editor.edit(editor.sample(1)[0], "a hat").image)
for command in (["predict", "old"], ["edit", "old", "--seed", "1", "-o", "a.jpg"]):
    app([*command, "--bundle", {str(bundle)!r}], standalone_mode=False)
print("loaded:", sorted({{"torch", "tensorrt_rtx", "onnx"}} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, cwd=tmp_path, check=True)
    assert done.stdout.endswith("loaded: []\n") and not done.stderr


def test_removing_glasses_leaves_a_face_without_them_alone(editor):
    latents = editor.sample(5, seed=100)[[0, 4]]
    bare, wearing = (
        psnr(edit.image[None], editor.render(w[None]))
        for w, edit in zip(latents, editor.edit_batch(latents, "no glasses"), strict=True)
    )
    assert bare > 45 and wearing < 30
