"""What a catalogue needs: both vectors, long texts, prompt ensembles, and an index that can be searched."""

import csv
import io
import json

import httpx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pyarrow import parquet

from ppe_sdk import Client, Embedder, InputError, jobs, search
from ppe_sdk.clip.text_encoder import l2_normalise
from ppe_sdk.runtimes.parity import cosine
from support.pictures import labelled

TEMPLATES = ["a photo of a {}.", "a drawing of a {}."]


@pytest.fixture(scope="module", params=["here", "on a server"])
def either(request, embedder):
    if request.param == "here":
        yield embedder
    else:
        with Client(request.getfixturevalue("server").address, "none") as client:
            yield client


@pytest.fixture(scope="module")
def index(bundle, portraits, tmp_path_factory):
    folder = tmp_path_factory.mktemp("catalogue")
    Image.fromarray(np.asarray(labelled(portraits[0], "banana"))).save(folder / "=written.png")
    Image.fromarray(portraits[1]).save(folder / "face.jpg")
    Image.new("RGB", (99, 99), "yellow").save(folder / "yellow.png")
    (folder / "broken.jpg").write_bytes(b"")
    jobs.embed_pictures(
        folder, out := folder / "i.parquet", filter=["none", "robust"], connection=jobs.Connection(bundle)
    )
    return out


def names(matches):
    return [match.id.rpartition("/")[2] for match in matches]


@pytest.mark.parametrize(
    "filters", [["robust", "none"], ["learn-to-spell", "robust", None], ["none", "learn-to-spell"]]
)
def test_several_filters_give_what_each_gives_alone(either, portraits, filters):
    pictures = [labelled(portraits[0], "banana"), portraits[1]]
    for name, rows in zip(filters, either.embed_images_per_filter(pictures, filters), strict=True):
        assert cosine(rows, either.embed_images(pictures, filter=name)) > 0.999
    assert [rows.shape for rows in either.embed_images_per_filter([], ["none", "learn-to-spell"])] == [
        (0, 512),
        (0, 64),
    ]
    with pytest.raises(InputError, match="a list of 1 to 8 filters"):
        either.embed_images_per_filter(pictures, "none")


def test_a_bundle_of_version_1_gives_both_too(small_bundle, portraits):
    with Embedder(small_bundle) as old:
        for name, rows in zip(both := ["none", "robust"], old.embed_images_per_filter(portraits, both), strict=True):
            np.testing.assert_array_equal(rows, old.embed_images(portraits, filter=name))


def test_a_long_text_is_cut_only_on_request(either):
    with pytest.raises(InputError, match="78 tokens"):
        either.embed_texts("word " * 76)
    long = ["word " * 76, "word " * 50_000, " " * 20_000 + "word " * 80 + "é"]
    assert cosine(either.embed_texts(long, truncate=True), either.embed_texts(["word " * 75] * 3)) > 0.9995


def test_an_ensemble_averages_its_prompts(either, portraits):
    labels = ["man", "woman", "child"]
    prompts = l2_normalise(sum(either.embed_texts(map(one.format, labels)) for one in TEMPLATES))
    odds = np.exp(100 * (either.embed_images(portraits[:1]) @ prompts.T)[0].astype(float))
    found = either.classify(portraits[:1], labels, template=TEMPLATES)[0].probabilities
    np.testing.assert_allclose(found, odds / odds.sum(), atol=0.02)
    assert not np.array_equal(found, either.classify(portraits[:1], labels)[0].probabilities)
    for wrong in ([], ["{}", "none"], [3]):
        with pytest.raises(InputError, match="a template is"):
            either.classify([], labels, template=wrong)


def test_over_http(server):
    def post(path, **body):
        return httpx.post(f"{server.url}/v1/{path}", json=body, timeout=60, trust_env=False)

    assert post("embeddings", input="word " * 99).status_code == 400
    assert post("embeddings", input="word " * 99, truncate=True).json()["usage"]["total_tokens"] == 77
    assert "a template is" in post("classify", images=[], labels=["a"], template=["{}", "b"]).text


def test_the_index_records_its_model_and_filters(index):
    table = parquet.read_table(index)
    record = json.loads(table.schema.metadata[b"ppe"])
    assert table.column_names == ["id", "embedding_none", "embedding_robust", "error"]
    assert record["model"] == "ViT-B-32/openai" and [one["filter"] for one in record["columns"]] == ["none", "robust"]
    assert table["embedding_none"].null_count == table["embedding_robust"].null_count == 1


def test_only_the_plain_vectors_find_a_word(either, index, portraits):
    assert names(search(either, index, "a banana", filter="none"))[:2] == ["=written.png", "yellow.png"]
    assert names(search(either, index, "a banana", top=1)) == ["yellow.png"]
    assert names(search(either, index, like=portraits[1])) == ["face.jpg", "=written.png", "yellow.png"]


def test_an_index_that_does_not_fit_is_refused(ppe, index, bundle, other_clip_bundle):
    ppe("search", index, "a", "--bundle", other_clip_bundle, fails="was made by ViT-B-32/openai, not by")
    parquet.write_table(parquet.read_table(index).replace_schema_metadata(), "bare.parquet")
    ppe("search", "bare.parquet", "a", "--bundle", other_clip_bundle, fails="does not record the model")
    ppe("search", index, "a", "--filter", "x", "--bundle", other_clip_bundle, fails="only of none, robust")


def test_from_the_command_line(ppe, small_bundle, tmp_path):
    here, both = ("--bundle", small_bundle), ("--filter", "robust", "--filter", "none")
    (tmp_path / "t.txt").write_text(f"=a kettle\n{'word ' * 99}\n")
    ppe("embed", "--texts", "t.txt", "-o", "t.npy", *both, *here, fails="write a .parquet file")
    ppe("embed", "--texts", "t.txt", "-o", "t.parquet", "--truncate", *both, *here)
    header, best, _ = csv.reader(io.StringIO(ppe("search", "t.parquet", "=a kettle", *here).out))
    assert header == ["id", "score"] and best[0] == "'=a kettle" and float(best[1]) > 0.999
    Image.new("RGB", (9, 9)).save("a.png")
    assert (
        "a.png" in ppe("classify", "a.png", "-l", "a", "-l", "b", "--template", "{}", "--template", "a {}", *here).out
    )


@settings(max_examples=60)
@given(share=st.floats(0, 0.999), flip=st.integers(1, 255))
def test_a_damaged_index_is_refused_or_means_the_same(embedder, index, share, flip):
    content = bytearray(index.read_bytes())
    content[int(share * len(content))] ^= flip
    (changed := index.with_name("changed.parquet")).write_bytes(content)
    try:
        assert search(embedder, changed, "a") == search(embedder, index, "a")
    except InputError as error:
        assert "changed.parquet" in str(error)
