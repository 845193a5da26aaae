import json

import numpy as np
import pytest
from PIL import Image

from ppe_sdk import Editor, InputError
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.editing.instant.hierarchy import read_hierarchy
from ppe_sdk.runtimes.parity import cosine
from ppe_training.attribute_vocabulary import default_hierarchy, read_image_set
from ppe_training.attributes import propose_attributes


def test_latents_photos_and_embeddings_give_one_image_set(tiny_bundle, tmp_path):
    with Editor(tiny_bundle) as editor:
        np.save(tmp_path / "latents.npy", latents := editor.sample(16))
        (tmp_path / "photos").mkdir()
        for i, picture in enumerate(editor.render(latents)):
            Image.fromarray(picture).save(tmp_path / "photos" / f"{i:02}.PNG")
    (tmp_path / "photos" / "._00.png").write_bytes(b"resource fork")
    bundle = Bundle(tiny_bundle)
    np.save(tmp_path / "embeddings.npy", expected := read_image_set(tmp_path / "latents.npy", bundle))
    for name in ("photos", "embeddings.npy"):
        assert cosine(read_image_set(tmp_path / name, bundle), expected) > 0.9999

    for content, message in [(3 * expected, "not of length 1"), (expected[:3], "at least 16"), (latents[0], "rows of")]:
        np.save(tmp_path / "bad.npy", content)
        with pytest.raises(InputError, match=message):
            read_image_set(tmp_path / "bad.npy", bundle)


def test_bert_extends_the_users_hierarchy(ppe, tmp_path):
    (tmp_path / "mine.json").write_text(json.dumps({"hats": ["with a hat"], "colour": ["blue eyes"]}))
    assert {"blue eyes", "brown eyes"} <= set(ppe("train", "attributes", "Eyes", "-o", "mine.json").out.splitlines())
    hierarchy = read_hierarchy(tmp_path / "mine.json")
    assert list(hierarchy) == ["hats", "colour", "eyes"] and "brown eyes" in hierarchy["eyes"]


def test_skin_is_named_by_tone():
    named = " ".join([*propose_attributes("skin", 100), *default_hierarchy()["skin tone"]]).split()
    assert {"pale", "dark", "olive"} <= set(named)
    assert not {"white", "black", "yellow", "red", "asian", "african", "caucasian"} & set(named)
