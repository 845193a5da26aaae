"""What users stored with the first release opens whole. `write_version_1.py` made the files, with that release."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

from ppe_sdk import BundleError, Editor, Embedder, Face
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.runtimes.parity import cosine, psnr
from support.bundles import linked_copy, unpack_version_1
from support.tables import table

FILTERS = ["none", "mine", "robust"]
TEXT = "A café's 2 crêpes, 猫!"
EDIT_JOB = ("edit", "photos", "freckles", "--aligned", "-o", "edited", "--bundle", "bundle")
EMBED_JOB = ("embed", "photos", "-o", "photos.npy", "--bundle", "bundle", "--precision", "fp32")


@pytest.fixture(scope="module")
def expected(version_1):
    return dict(np.load(version_1 / "expected.npz"))


@pytest.fixture
def own_copy(ppe, tmp_path):
    unpack_version_1(tmp_path)


@pytest.fixture
def with_parser(own_copy, small_bundle):
    shutil.rmtree("bundle")
    linked_copy(small_bundle, Path("bundle"))


def check_edits(bundle, expected):
    with Editor(bundle, precision="fp32") as editor:
        assert editor.trained == {"freckles": "trained", "afro": "mapper"}
        np.testing.assert_allclose(latents := editor.sample(1, seed=1), expected["latents"], atol=1e-4)
        assert psnr(editor.render(latents), expected["render"][None]) > 55
        for text, options in (("freckles", {}), ("afro", {}), ("smiling", {"instant": True})):
            assert psnr(expected[text][None], expected["render"][None]) < 45, "the edit is too faint to tell"
            assert psnr(editor.edit(latents[0], text, 3, **options).image[None], expected[text][None]) > 55, text


def check_embeddings(bundle, photo, expected):
    with Embedder(bundle, precision="fp32") as embedder:
        assert embedder.filters == FILTERS
        for name in FILTERS:
            assert cosine(embedder.embed_images(photo, filter=name), expected[f"image {name}"]) > 0.99999
            assert cosine(embedder.embed_texts(TEXT, filter=name), expected[f"text {name}"]) > 0.99999
        np.testing.assert_allclose(embedder.find_writing(photo)[0].grid, expected["writing"], atol=1e-3)


def test_a_bundle_gives_the_results_that_it_gave(version_1, expected):
    check_edits(version_1 / "bundle", expected)
    check_embeddings(version_1 / "bundle", version_1 / "photos/a/00.jpg", expected)


def test_its_encoder_finds_the_latent_that_it_found(version_1, expected):
    with Editor(version_1 / "bundle", precision="fp32") as editor:
        found = editor.invert(version_1 / "photos/a/00.jpg", aligned=True).latents
    assert np.linalg.norm(found - expected["face latents"]) < 0.05 * np.linalg.norm(expected["face latents"])


def test_a_rebuild_keeps_all_that_it_held(ppe, own_copy, rebuilt_version_1, expected, quick_builds):
    ppe("build", "--bundle", "bundle", fails="give its folder as --clip")
    with (
        Editor("bundle") as editor,
        pytest.raises(BundleError, match=r"`ppe build --bundle .*bundle` adds it in place"),
    ):
        editor.edit("photos/a/00.jpg", "freckles", aligned=True)
    shutil.rmtree("bundle")
    linked_copy(rebuilt_version_1.folder, Path("bundle"))
    with Editor("bundle") as editor:
        assert editor.edit(Face.load("mobile.face").photo, "pink hair", aligned=True).mask.mean() > 20
    check_edits("bundle", expected)
    check_embeddings("bundle", "photos/a/00.jpg", expected)
    assert "encoder: small encoder" in ppe("info", "--bundle", "bundle").out and not Path("bundle/set-aside").exists()


def test_trained_files(version_1, expected):
    with Editor(version_1 / "bundle", precision="fp32") as editor:
        edit = editor.edit(expected["latents"][0], version_1 / "freckles.edit.safetensors", 3)
    assert psnr(edit.image[None], expected["freckles"][None]) > 55 and len(edit.protected) == 10
    with Embedder(version_1 / "bundle", version_1 / "mine.safetensors", precision="fp32") as embedder:
        assert cosine(embedder.embed_texts(TEXT), expected["text mine"]) > 0.99999


def test_faces(version_1, expected, small_editor, editor, tmp_path):
    face = Face.load(version_1 / "tiny.face")
    np.testing.assert_array_equal(face.latents, expected["face latents"])
    edit = small_editor.edit(face, "freckles", 0)
    np.testing.assert_array_equal(edit.image, expected["face photo"])
    edit.save(tmp_path / "out.jpg")
    assert Image.open(tmp_path / "out.jpg").getexif()[ExifTags.Base.Artist] == "The Studio"

    face = Face.load(version_1 / "mobile.face")
    changed = np.abs(editor.edit(face, "with lipstick").image.astype(int) - face.photo.pixels).max(2) > 20
    assert changed[105:135, 55:105].sum() > 50 and not changed[:90].any()


def test_a_killed_job_goes_on(ppe, with_parser, version_1, monkeypatch):
    """Its folders have moved, too, since the record holds the paths of the machine that made it."""
    ppe(*EDIT_JOB, fails="other settings (bundle)")
    monkeypatch.setattr(Bundle, "id", Bundle(version_1 / "bundle").id)
    before = {path: path.read_bytes() for path in Path("edited").rglob("*.jpg")}
    ppe(*EDIT_JOB, "--strength", 2, fails="other settings (edits)")
    summary = ppe(*EDIT_JOB).err.splitlines()[-1].split()
    done, skipped = int(summary[0]), int(summary[summary.index("already") - 1])
    assert done + skipped == 18 and 3 <= skipped <= len(before)
    assert sum(path.read_bytes() == content for path, content in before.items()) >= skipped
    assert {path.relative_to("edited") for path in Path("edited").rglob("*.jpg")} == {
        path.relative_to("photos") for path in Path("photos").rglob("*.jpg")
    }
    assert "18 done" in ppe(*EDIT_JOB, "--strength", 2, "--restart").err


def test_a_file_put_among_its_results_is_not_taken_for_one(ppe, with_parser):
    shutil.copy2("photos/a/00.jpg", "edited/a/00.jpg")
    assert "17 done" in ppe(*EDIT_JOB, "--restart", status=1).err
    assert Path("edited/a/00.jpg").read_bytes() == Path("photos/a/00.jpg").read_bytes()


def test_an_embedding_job_keeps_its_rows(ppe, own_copy):
    before = np.load("photos.npy")[:18]
    shutil.copy("photos/a/00.jpg", "photos/b/new.jpg")
    err = ppe(*EMBED_JOB).err
    assert "1 done" in err and "18 already done" in err and not Path("photos.failures.csv").exists()
    np.testing.assert_array_equal(np.load("photos.npy")[:18], before)
    assert table("photos.ids.csv")[-1] == ["18", "photos/b/new.jpg", ""]


def test_a_result_that_was_retouched_is_never_lost(ppe, with_parser):
    """The record of that release does not say what it wrote. One change shows in the file's time, and one does not."""
    retouched = {name: Path("edited", name).read_bytes() + b"retouched" for name in ("a/00.jpg", "a/02.jpg")}
    for name, content in retouched.items():
        Path("edited", name).write_bytes(content)
    os.utime("edited/a/02.jpg", (0, 0))
    ppe(*EDIT_JOB, "--strength", 2, fails="other settings")
    assert "17 done" in ppe(*EDIT_JOB, "--strength", 2, "--restart", status=1).err
    assert Path("edited/a/00.jpg").read_bytes() == retouched["a/00.jpg"]
    assert Path("edited/.ppe-job-replaced/a/02.jpg").read_bytes() == retouched["a/02.jpg"]
