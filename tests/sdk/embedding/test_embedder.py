import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import open_clip
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image

from ppe_sdk import Embedder, InputError
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.clip.tokenizer import Tokenizer
from ppe_sdk.runtimes.parity import cosine

ARCHITECTURE = "ViT-B-32"
TEXTS = ["a", "Crème brûlée 😀", "  two\tspaces\n", "it's 3.14 &amp; more", "日本の猫", "word " * 75]


@pytest.fixture(scope="module")
def tokenizers(bundle):
    return Tokenizer.of(Bundle(bundle)), open_clip.get_tokenizer(ARCHITECTURE, context_length=1000)


@given(
    text=st.text(
        st.sampled_from("aAzé É\u0301ñß'’s😀👩‍👧\t\n\u00a0\u200b.,!&;#<>0９猫ﬁİ-_")
        | st.characters(max_codepoint=0x2FF),
        max_size=20,
    )
)
@example(text="I'LL  have a  CAFÉ’s naïve &lt;b&gt; 🧑🏽‍🦳")
def test_tokens_are_open_clips(tokenizers, text):
    ours, theirs = tokenizers
    expected = theirs([text])[0]
    expected = expected[: int(expected.argmax()) + 1].tolist()
    if 2 < len(expected) <= 77:
        assert ours.encode(text) == expected
    else:
        with pytest.raises(InputError):
            ours.encode(text)


def test_texts(embedder, reference_clip):
    expected = reference_clip.encode_text(open_clip.get_tokenizer(ARCHITECTURE)(TEXTS), True).numpy()
    assert cosine(embedder.embed_texts(TEXTS), expected) >= 0.999
    with ThreadPoolExecutor(3) as pool:
        assert cosine(np.vstack(list(pool.map(embedder.embed_texts, TEXTS))), expected) >= 0.999


def test_photos_of_any_shape(bundle, reference_clip, shared):
    embedder = Embedder(bundle, filter="none", precision="fp32")
    paths = sorted((shared / "data" / "train-imagenet-1000").rglob("*.jpg"))[:9]
    sizes = [(224, 224), (225, 333), (31, 17), (2000, 1501), (1500, 90), (90, 1001)]
    photos = [Image.open(path).convert("RGB") for path in paths]
    photos[: len(sizes)] = [photo.resize(size) for photo, size in zip(photos, sizes, strict=False)]
    preprocess = open_clip.transform.image_transform_v2(open_clip.transform.PreprocessCfg(), is_train=False)
    expected = reference_clip.encode_image(torch.stack([preprocess(photo) for photo in photos]), True).numpy()
    forms = [*photos[:5], np.asarray(photos[5]), paths[6], str(paths[7]), paths[8].read_bytes()]
    assert cosine(embedder.embed_images(forms), expected) >= 0.999
    assert cosine(embedder.embed_images(forms[6]), expected[6:7]) >= 0.999


def test_an_iterator_may_reuse_its_buffer(embedder):
    def frames():
        frame = np.zeros((40, 40, 3), np.uint8)
        for channel in range(2):
            frame[..., channel] = 255
            yield frame

    assert (embedder.embed_images(frames()) @ embedder.embed_texts(["red", "yellow"]).T).argmax(1).tolist() == [0, 1]


def test_empty_and_bad_input(embedder, bundle):
    assert embedder.embed_images([]).shape == embedder.embed_texts([]).shape == (0, 512)
    with pytest.raises(InputError, match="not a picture"):
        embedder.embed_images([b"text"])
    with pytest.raises(InputError, match="a picture is a path"):
        embedder.embed_images([io.StringIO()])
    with pytest.raises(InputError, match="unknown filter"):
        Embedder(bundle, filter="best")
