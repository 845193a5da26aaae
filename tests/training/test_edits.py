"""Atlas, direction, mapper, build and edit, end to end, on a small seeded StyleGAN2."""

from dataclasses import asdict
from functools import partial

import numpy as np
import pytest
import torch

from ppe_export.build import build_bundle
from ppe_models.checkpoints.mappers import read_mapper
from ppe_sdk import Editor, InputError, ModelError
from ppe_sdk.bundle import arrayfile
from ppe_sdk.bundle.arrayfile import details_of
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.files import home
from ppe_sdk.installing import DIRECTIONS
from ppe_sdk.runtimes.parity import psnr
from ppe_training.atlas import fit
from ppe_training.attribute_vocabulary import Vocabulary, choose_vocabulary, default_hierarchy
from ppe_training.edits import standard
from ppe_training.edits import trainer as training
from ppe_training.edits.loss import Coefficients, Features, Loss
from ppe_training.edits.recipe import MAPPER
from ppe_training.edits.standard import standard_recipes
from ppe_training.frozen_models import FrozenModels
from support.bundles import linked_copy

SMALL = fit.AtlasSettings(faces=6, components=4, images=16)


@pytest.fixture(scope="module")
def models(tiny_bundle):
    return FrozenModels(Bundle(tiny_bundle), "cpu")


@pytest.fixture(scope="module")
def vocabulary(bundle):
    return Vocabulary(default_hierarchy(), choose_vocabulary(Bundle(bundle)).images)


def interrupt(monkeypatch, module, name, at):
    """The `at`th call of this function is Ctrl-C. Returns the list of calls."""
    function, calls = getattr(module, name), []

    def counted(*arguments):
        calls.append(arguments)
        if len(calls) == at:
            raise KeyboardInterrupt
        return function(*arguments)

    monkeypatch.setattr(module, name, counted)
    return calls


def test_every_shipped_edit_has_the_settings_that_made_it():
    shipped = [details_of(path) for path in DIRECTIONS.shipped.glob("*.safetensors")]
    recipes = standard_recipes()
    assert sorted(one["text"] for one in shipped) == sorted(recipes)
    for one in shipped:
        wanted = asdict(recipes[one["text"]])
        assert one["record"]["coefficients"] == wanted["coefficients"]
        made = {name: None if value == "auto" else value for name, value in one["record"].items()}
        assert all(made.get(name, wanted[name]) == wanted[name] for name in wanted), one["text"]


def test_one_command_gives_a_generator_the_standard_edits(ppe, tiny_bundle, tmp_path, monkeypatch):
    monkeypatch.setattr("ppe_sdk.installing.home", lambda: tmp_path)
    monkeypatch.setattr(standard, "train_atlas", partial(standard.train_atlas, faces=2, components=8, images=16))
    here = ("--steps", 1, "--bundle", folder := linked_copy(tiny_bundle, tmp_path / "bundle"))
    ppe("train", "all", "a tail", *here, fails="'a tail' is not a standard edit")
    assert "training the atlas\ntraining grey hair (1 of 1)" in ppe("train", "all", "Gray hair", *here).out
    assert ppe("train", "all", "grey hair", "glasses", *here).out.startswith("training with glasses (1 of 1)")
    assert ppe("train", "all", "glasses", *here).out == "no edit was missing\n"
    with Editor(folder) as editor:
        assert editor.trained == {"grey hair": "trained", "with glasses": "trained"}
        request = "grey hair and no glasses"
        assert [step.kind for step in editor.plan(request)] == ["colour", "retouch"]
        assert [step.kind for step in editor.plan(request, plain=True)] == ["trained", "trained"]


@pytest.mark.usefixtures("quick_builds")
def test_end_to_end(ppe, tiny_bundle, tiny_checkpoint, bundle, tmp_path, monkeypatch):
    monkeypatch.setattr("ppe_sdk.installing.home", lambda: tmp_path)
    folder = linked_copy(tiny_bundle, tmp_path / "bundle")
    here = ("--bundle", folder)
    ppe("train", "edit", "red", *here, fails="ppe train atlas")
    ppe("train", "atlas", "--faces", 2, "--components", 8, "--images", 16, *here)

    out = ppe("train", "edit", "Red", "--steps", 4, "--faces", 2, *here).out
    assert "effect  indicator  drift  identity  backdrop" in out and (tmp_path / "red.edit.jpg").is_file()
    with Editor(folder) as editor:  # No rebuild.
        latents = editor.sample(3)
        trained, instant = editor.edit(latents[0], " RED "), editor.edit(latents[0], "red", instant=True)
    assert (trained.kind, instant.kind) == ("trained", "instant") and (trained.image != instant.image).any()

    ppe("train", "mapper", "blue", "--steps", 8, "--faces", 0, "--protected", 3, *here)
    ppe("build", "--generator", tiny_checkpoint, "--mapper", "blue.mapper.safetensors", "--out", folder)
    change = read_mapper(tmp_path / "blue.mapper.safetensors").network()(torch.from_numpy(latents)).numpy()
    with Editor(folder) as editor:
        assert editor.trained == {"red": "trained", "blue": "mapper"}
        edits = editor.edit_batch(latents, ["red", "blue", {"blue": 1, "freckles": 1}], [1, -10, 0])
        assert [edit.kind for edit in edits] == ["trained", "mapper", "mixed"] and len(edits[1].protected) == 3
        expected = np.stack([trained.image, *editor.render(np.stack([latents[1] - 10 * change[1], latents[2]]))])
        assert psnr(np.stack([edit.image for edit in edits]), expected) > 42
        assert psnr(edits[1].image[None], editor.render(latents[1:2])) < 40

    files = ("--file", "blue.mapper.safetensors", "--sweep", "sweep.png", "--study", "study.png", "--study-steps", 1)
    out = ppe("evaluate", "edits", "blue", "--faces", 1, *files, *here).out
    reading, tables = out.split("\n", 1)
    assert reading == "blue: mapper, at strength 1" and tables.split()[:3] == ["blue", "mapper", "blue.mapper"]
    assert all((tmp_path / name).is_file() for name in ("edits.jpg", "sweep.png", "study.png"))

    with pytest.raises(ModelError, match=r"red\.edit\.safetensors was made for another generator: tiny\.pt"):
        build_bundle(linked_copy(bundle, tmp_path / "mobile"), directions=[tmp_path / "red.edit.safetensors"])
    ppe("build", "--generator", "mobile", "--mapper", "blue.mapper.safetensors", fails="another generator")


def test_a_killed_fit_goes_on_to_the_same_atlas(models, tmp_path, monkeypatch):
    monkeypatch.setattr("ppe_training.atlas.gradients.GRID", 3)
    monkeypatch.setattr(fit, "GRID", 3)
    monkeypatch.setattr("ppe_training.atlas.gradients.IDENTITY_PROBES", 1)
    fit.fit_atlas(models, SMALL, default_hierarchy(), None, tmp_path / "whole")
    calls = interrupt(monkeypatch, fit, "batch_gradients", at=2)
    with pytest.raises(KeyboardInterrupt):
        fit.fit_atlas(models, SMALL, default_hierarchy(), None, tmp_path / "resumed")
    assert not (tmp_path / "resumed").exists()
    fit.fit_atlas(models, SMALL, default_hierarchy(), None, tmp_path / "resumed")
    assert [number for *_, number in calls] == [0, 1, 1]
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "whole").read_bytes()


def test_killed_training_goes_on_to_the_same_mapper(models, vocabulary, tiny_bundle, tmp_path, monkeypatch):
    def train(name, **changes):
        trainer.train("red", MAPPER.changed(steps=4, batch=1, **changes), tmp_path / name)
        return np.concatenate([array.ravel() for array in arrayfile.read(tmp_path / name, "mapper")[0].values()])

    trainer = training.EditTrainer(Bundle(tiny_bundle), models, vocabulary)
    whole, others = train("whole"), set(home().glob("runs/*"))
    monkeypatch.setattr("ppe_training.optimisation.SAVE_SECONDS", 0)
    calls = interrupt(monkeypatch, training, "extract_features", at=3)
    with pytest.raises(KeyboardInterrupt):
        train("resumed")
    np.testing.assert_array_equal(train("resumed"), whole)
    assert len(calls) == 5 and set(home().glob("runs/*")) == others
    assert not np.allclose(train("other", seed=1), whole)


def test_the_default_loss_is_equation_8(models, vocabulary):
    target_encoder = training.TargetEncoder(models.embed_texts, vocabulary.hierarchy, vocabulary.images)
    target, vectors = target_encoder.encode(["grey hair"])[0], torch.from_numpy(vocabulary.images)
    pictures = torch.zeros(2, 3, 32, 32)
    before, after = Features(pictures, vectors[:2], vectors[4:6]), Features(pictures + 1, vectors[2:4], vectors[6:8])

    def distances(features, texts):
        return 1 - features.embeddings @ torch.from_numpy(models.embed_texts(texts)).T

    dragged = distances(before, target.prediction.names) - distances(after, target.prediction.names)
    identity = 1 - (before.identities * after.identities).sum(1).mean()
    expected = distances(after, ["grey hair"]).mean() + 0.8 * 0.3 + 0.1 * identity + 100 * dragged.square().mean()
    constant = distances(before, ["grey hair"]).mean()
    found = Loss(models, target_encoder.predictor, target, Coefficients())(before, after, torch.tensor(0.3))
    assert float(found + constant) == pytest.approx(float(expected), abs=1e-4)


@pytest.mark.parametrize("text", ["no glasses", "red hair and a beard"])
def test_only_one_attribute_is_trained_at_a_time(text):
    with pytest.raises(InputError, match="towards one attribute"):
        training.attribute_to_train(text)
