"""The functions behind the commands, as a program calls them: with strings for paths, and for their results."""

from pathlib import Path

import numpy as np
import pytest

import ppe_training
from ppe_sdk import InputError


def test_every_listed_name_exists():
    assert [name for name in ppe_training.__all__ if not hasattr(ppe_training, name)] == []


def test_training_and_measuring_an_edit(tiny_bundle, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    recipe, bundle = ppe_training.MAPPER.changed(steps=2), str(tiny_bundle)
    np.save("set.npy", np.eye(16, 512, dtype=np.float32))
    (mapper,) = ppe_training.train_edits("Blue hair", recipe, out="made", faces=1, image_set="set.npy", bundle=bundle)
    assert (mapper.text, mapper.path, mapper.installed) == (
        "blue hair",
        Path("made/blue-hair.mapper.safetensors"),
        False,
    )
    report = ppe_training.evaluate_edits(files=[str(mapper.path)], faces=1, image_set="set.npy", bundle=bundle)
    assert report.results[0].measures.effect == pytest.approx(mapper.result.measures.effect)
    assert mapper.sheet.is_file() and report.sheet.is_file() and capsys.readouterr().out == ""
    with pytest.raises(InputError, match="not for mappers"):
        recipe.changed(colour="blue")


def test_predicting(bundle):
    (target,) = ppe_training.predict_entanglements("give her grey hair", 4, bundle=str(bundle))
    assert (target.attribute, target.prediction.categories, len(target.prediction.names)) == (
        "grey hair",
        ["hair colour"],
        4,
    )
