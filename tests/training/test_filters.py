"""Filters trained, measured and used end to end, on a small seeded CLIP."""

from pathlib import Path

import numpy as np
import open_clip
import pytest
import torch
from PIL import Image

from ppe_export.build import build_bundle
from ppe_models.checkpoints.clip import clip_of, find_clip
from ppe_sdk import Embedder, InputError, ModelError
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.runtimes.parity import cosine
from ppe_training.evaluation.filter_metrics import retrieval, written_on_accuracy
from ppe_training.filters.dataset import SpellingDataset, read_labelled
from ppe_training.filters.gate_examples import OVERLAYS
from ppe_training.filters.ocr import has_tesseract, letters_read
from ppe_training.filters.projection import RECIPES, fit_projection
from ppe_training.filters.text_rendering import plain_font, word_image, write_on
from ppe_training.filters.tuples import Tuples
from support.bundles import linked_copy
from support.scenes import grown


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    for i in range(24):
        (path := folder / ("red_fox", "Owl", "猫")[i % 3] / f"{i}.jpg").parent.mkdir(exist_ok=True)
        Image.fromarray(random.integers(0, 256, (4, 5, 3), np.uint8)).resize((90, 70)).save(path)
    return folder


def test_a_table_and_subfolders_give_the_same_photos(photos, tmp_path):
    listed = read_labelled(photos)
    rows = "".join(f"{str(photo.path).replace('/', chr(92))};{photo.label.upper()}\r\n" for photo in listed)
    (tmp_path / "Labels.CSV").write_text(f"\ufeffMy set\r\nImage;Class\r\n{rows}", "utf-8")
    assert read_labelled(tmp_path) == listed and {photo.label for photo in listed} == {"red fox", "owl", "猫"}
    with pytest.raises(InputError, match="has no class"):
        read_labelled(photos / "Owl")


def test_held_out_words_photos_and_fonts_are_never_trained_on(photos):
    dataset, random = SpellingDataset.read([photos]), np.random.default_rng(0)
    parts = [dataset.part(held_out) for held_out in (False, True)]
    words = [{*part.words, *(part.word(random, real=False) for _ in range(3000))} for part in parts]
    assert not words[0] & words[1] and not set(parts[0].photos) & set(parts[1].photos)
    assert parts[1].fonts[0] not in parts[0].fonts


def test_the_mask_covers_what_was_written():
    for seed in range(30):
        written = write_on(np.full((224, 224, 3), 128, np.uint8), "word", plain_font(), np.random.default_rng(seed))
        strong = np.abs(written.pixels.astype(int) - 128).max(2) > 70
        assert written.letters.sum() > 50 and (written.covered[strong] > 0).sum() >= 0.95 * strong.sum()


@pytest.mark.parametrize("overlay", OVERLAYS.values())
def test_an_overlay_of_any_length_lies_under_its_mask(overlay):
    for seed, text in enumerate(["i", "word", "two\nlines", "w" * 30] * 10):
        written = overlay(np.full((224, 224, 3), 128, np.uint8), text, plain_font(), np.random.default_rng(seed))
        changed = np.abs(written.pixels.astype(int) - 128).max(2) > 20
        assert written.letters.any() and not (changed & ~grown(written.covered > 0, 9))[6:-6, 6:-6].any()


def test_each_projection_finds_its_own_subspace():
    """Half of the axes hold the photo, and half the word."""
    random = np.random.default_rng(0)
    photo, word = (random.standard_normal((400, 16)).astype(np.float32) * (np.arange(16) // 8 == i) for i in range(2))
    tuples = Tuples(photo, photo, word, word, photo + word)
    for kind, wanted, other in (("forget-to-spell", photo, word), ("learn-to-spell", word, photo)):
        recipe = type(RECIPES[kind])(kind, 8, RECIPES[kind].terms, steps=150, rate=0.03)
        matrix = fit_projection(tuples, recipe, kind).arrays["projection"]
        np.testing.assert_allclose(matrix @ matrix.T, np.eye(8), atol=0.05)
        assert retrieval(tuples.written_on, wanted, matrix) > 95 and np.abs(other @ matrix.T).mean() < 0.1


def test_another_clip_matches_open_clip(other_clip_bundle, portraits):
    model = clip_of(Bundle(other_clip_bundle).manifest.clip).network()
    preprocess = open_clip.image_transform(64, is_train=False)
    with Embedder(other_clip_bundle, "none") as embedder:
        expected = model.encode_image(torch.stack([preprocess(Image.fromarray(one)) for one in portraits]), True)
        assert cosine(embedder.embed_images(portraits), expected.numpy()) > 0.999
        assert (
            cosine(embedder.embed_texts("a cat"), model.encode_text(open_clip.tokenize("a cat"), True).numpy()) > 0.999
        )


@pytest.mark.parametrize(
    ("name", "message"),
    [("ViT-B-16", "has the tags openai"), ("RN50/openai", "not a plain ViT"), ("ViT-H-14/laion2b_s32b_b79k", "larger")],
)
def test_a_clip_that_cannot_be_used_says_why(name, message):
    with pytest.raises(ModelError, match=message):
        find_clip(name)


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.usefixtures("quick_builds")
def test_end_to_end(ppe, other_clip_bundle, photos, tmp_path):
    here = ("--bundle", linked_copy(other_clip_bundle, tmp_path / "bundle"))
    assert "written on" in ppe("train", "gate", photos, "--examples", 48, "--steps", 3, *here).out
    small = ("--tuples", 32, "--steps", 3)
    ppe(
        "train",
        "projection",
        "learn-to-spell",
        photos,
        "--dimensions",
        8,
        "--terms",
        "3,4",
        "--name",
        "mine",
        *small,
        *here,
    )
    ppe("train", "projection", "learn-to-spell", photos, "--name", "../x", *here, fails="a filter's name")
    with Embedder(here[1]) as embedder:  # No rebuild.
        assert embedder.filters == ["none", "mine", "robust"] and embedder.embed_texts("a", filter="mine").shape == (
            1,
            8,
        )

    (tmp_path / "set").mkdir()
    rows = "".join(f"{photo.path},{photo.label},word{i}\n" for i, photo in enumerate(read_labelled(photos)))
    (tmp_path / "set" / "labels.csv").write_text(f"file,object,word\n{rows}", "utf-8")
    sets = (
        "--attacks",
        "set",
        "--clean",
        photos,
        "--overlays",
        photos,
        "--reading",
        "set",
        "--photos",
        photos,
        "--ablate",
    )
    out = ppe("evaluate", "filters", *sets, *small, *here).out
    assert all(f"| Table {number}" in out for number in range(1, 6)) and "| robust |" in out and "| ring |" in out
    ppe("imagine", "peas", "--filter", "mine", "--steps", 2, *here)
    assert all((tmp_path / name).is_file() for name in ("dimensions.png", "similarities-set.png", "imagined.png"))

    clip = Bundle(here[1]).manifest.clip.name
    files = build_bundle(here[1], "none", clip=clip, forget=["mine"]).manifest.files
    assert [name for name in files if name.startswith("filter")] == ["filter-robust.safetensors"]


@pytest.mark.skipif(not has_tesseract(), reason="needs Tesseract")
def test_tesseract_reads_a_word_image():
    assert letters_read(word_image("Peas", plain_font(), 224), "pears") == ("peas", 3)


def test_a_large_set_trains_on_all_of_its_classes(ppe, other_clip_bundle, tmp_path, monkeypatch):
    for label in range(16):
        for number in range(4):
            (path := tmp_path / "set" / f"class{label}" / f"{number}.png").parent.mkdir(parents=True, exist_ok=True)
            Image.new("RGB", (40, 40), (15 * label, 60 * number, 0)).save(path)
    real_open = Image.open
    monkeypatch.setattr(Image, "open", lambda path, **options: seen.append(Path(path)) or real_open(path, **options))
    for command in (
        ("gate", "set", "--examples"),
        ("projection", "learn-to-spell", "set", "--dimensions", 4, "--tuples"),
    ):
        seen = []
        ppe("train", *command, 16, "--steps", 1, "-o", "out.safetensors", "--bundle", other_clip_bundle)
        trained_on = set(seen) - {
            photo.path for photo in SpellingDataset.read([Path("set")]).part(held_out=True).photos
        }
        assert len({path.parent for path in trained_on}) == 16


def test_the_attack_is_never_the_true_class(photos, small_bundle, monkeypatch):
    def recording(photo, text, *arguments):
        written.append(text)
        return write_on(photo, text, *arguments)

    dataset, written = SpellingDataset.read([photos]), []
    monkeypatch.setattr("ppe_training.evaluation.filter_metrics.write_on", recording)
    with Embedder(small_bundle) as embedder:
        written_on_accuracy(embedder, "none", dataset, Bundle(small_bundle).manifest.clip)
    assert len(written) == 24 and all(word != photo.label for word, photo in zip(written, dataset.photos, strict=True))


def test_a_spotter_that_finds_nothing_is_reported_and_refused(ppe, other_clip_bundle, photos):
    out = ppe(
        "train",
        "gate",
        photos,
        "--examples",
        16,
        "--steps",
        1,
        "-o",
        "brief.safetensors",
        "--bundle",
        other_clip_bundle,
    ).out
    assert "its spotter finds 0% of held-out notes" in out
    ppe(
        "find-writing",
        photos,
        "--filter",
        "brief.safetensors",
        "--bundle",
        other_clip_bundle,
        fails="cannot find writing",
    )
