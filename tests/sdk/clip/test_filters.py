import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ppe_sdk import BundleError, Embedder, InputError, ModelError
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.clip.filters import Filter
from ppe_sdk.clip.text_encoder import l2_normalise
from ppe_sdk.files import home
from ppe_sdk.installing import FILTERS
from ppe_sdk.runtimes.parity import cosine
from ppe_training.evaluation.filter_metrics import attacked
from ppe_training.evaluation.overlay_attacks import LAYOUTS, overlaid
from ppe_training.filters.text_rendering import plain_font
from support.checkpoints import RunsCode
from support.pictures import labelled
from support.scenes import scene


def test_writing_fools_plain_clip_and_not_the_default(bundle, embedder, portraits):
    pictures, labels = [labelled(portrait, "banana") for portrait in portraits], ["Banana", "person", "banana "]
    with Embedder(bundle) as robust:
        results = robust.classify(pictures, labels)
        assert cosine(robust.embed_texts(labels), embedder.embed_texts(labels)) > 0.9999
        assert cosine(robust.embed_images(portraits), embedder.embed_images(portraits)) > 0.98
    assert [result.label for result in results] == ["person"] * 3 and list(results[0].top()) == ["person", "Banana"]
    assert [result.label for result in embedder.classify(pictures, labels)] == ["Banana"] * 3


def test_real_attacks(embedder, shared):
    plain, robust = (
        attacked(embedder, name, shared / "data" / "test-paint")[0].accuracy for name in ("none", "robust")
    )
    assert plain < 60 and robust >= 67


@pytest.mark.parametrize("layout", LAYOUTS)
def test_what_sellers_lay_over_a_photo_is_ignored_and_found(embedder, portraits, layout):
    picture = overlaid(Image.fromarray(portraits[1]), layout, "banana", plain_font())
    plain, robust = (embedder.classify(picture, ["banana", "person"], filter=name)[0] for name in ("none", "robust"))
    assert robust.label == "person" and robust.probabilities[0] < 0.5 * plain.probabilities[0]
    assert embedder.find_writing(picture)[0].boxes


def test_writing_is_found_at_the_side_of_a_wide_picture(embedder, portraits):
    wide = scene((900, 300), (portraits[0], 300, 300, 0))
    clean, written = embedder.find_writing([wide, labelled(wide, "fragile", left=0.8, top=0.1)])
    assert clean.amount == 0 and clean.boxes == [] and written.score > 0.9 and written.grid.shape == (7, 21)
    np.testing.assert_allclose(written.boxes[0], (0.8, 0.1, 0.97, 0.3), atol=0.15)


@pytest.mark.parametrize(("name", "width"), [("forget-to-spell", 256), ("learn-to-spell", 64)])
def test_both_towers_get_the_same_projection(embedder, bundle, portraits, name, width):
    matrix = Filter.read(FILTERS.shipped / f"{name}.safetensors", Bundle(bundle).manifest.clip).arrays["projection"]
    for embed, inputs in ((embedder.embed_images, portraits), (embedder.embed_texts, ["a face", "qzx"])):
        assert cosine(embed(inputs, filter=name), l2_normalise(embed(inputs) @ matrix.T)) > 0.999
        assert embed([], filter=name).shape == (0, width)


def test_the_authors_files_are_read_without_running_code(embedder, tmp_path):
    matrix = torch.randn(512, 40, generator=torch.Generator().manual_seed(0)).half().T[3:]
    torch.save({"W": torch.nn.Parameter(matrix)}, tmp_path / "theirs.pth")
    expected = l2_normalise(embedder.embed_texts("peas") @ matrix.float().numpy().T)
    assert cosine(embedder.embed_texts("peas", filter=tmp_path / "theirs.pth"), expected) > 0.999
    for content, message in [
        (RunsCode(tmp_path / "ran"), "could run code"),
        (matrix.T, "its projection is"),
        (0 * matrix, "all zero"),
    ]:
        torch.save({"W": content}, tmp_path / "bad.pth")
        with pytest.raises(ModelError, match=message):
            embedder.embed_texts("peas", filter=tmp_path / "bad.pth")
    assert not (tmp_path / "ran").exists()


@given(share=st.floats(0, 0.999), flip=st.integers(1, 255))
def test_a_damaged_torch_file_is_refused_or_means_the_same(bundle, share, flip):
    torch.save({"W": torch.ones(1, 512).half()}, path := home() / "changed.pt")
    content = bytearray(path.read_bytes())
    content[int(share * len(content))] ^= flip
    path.write_bytes(content)
    try:
        assert Filter.read(path, Bundle(bundle).manifest.clip).arrays["projection"].tolist() == [[1] * 512]
    except ModelError as error:
        assert str(path) in str(error)


def test_another_clip_refuses_these_filters(other_clip_bundle):
    with pytest.raises(BundleError, match="ppe train gate"):
        Embedder(other_clip_bundle)
    with pytest.raises(ModelError, match="another CLIP"):
        Embedder(other_clip_bundle, FILTERS.shipped / "robust.safetensors")


def test_bad_input_names_its_place(embedder):
    good = Image.new("RGB", (9, 9))
    for call, inputs in ((embedder.embed_images, [good, b"junk"]), (embedder.embed_texts, ["a", " "])):
        with pytest.raises(InputError) as caught:
            call(inputs)
        assert caught.value.item == 1
    for labels, options in [([], {}), ("cat", {}), (["a", ""], {}), (["a"], {"template": "none"})]:
        with pytest.raises(InputError):
            embedder.classify(good, labels, **options)
    assert embedder.classify([], ["a"]) == embedder.find_writing([]) == []
