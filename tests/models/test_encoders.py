import numpy as np
import pytest
import torch

from ppe_export.build import build_bundle
from ppe_models.checkpoints.encoders import e4e_in, read_encoder
from ppe_models.encoder_files import SHIPPED_ENCODER
from ppe_sdk import Editor, ModelError
from ppe_sdk.bundle.manifest import GeneratorInfo
from ppe_sdk.bundle.reader import Bundle
from support.bundles import linked_copy


def test_e4e_matches_its_authors_program(golden, tmp_path):
    file = {
        "state_dict": golden.weights("e4e", 0, "encoder."),
        "latent_avg": torch.tensor(0.1 * golden.noise("latent_avg", [512], 0)),
        "opts": {"encoder_type": "Encoder4Editing", "start_from_latent_avg": True},
    }
    (path := tmp_path / "e4e.pt").touch()
    network = e4e_in(path, file, GeneratorInfo("g", "0", "StyleGAN2", 1024, 512, 18, 512, 1)).network
    found, expected = (
        network(torch.tensor(0.5 * golden.noise("photo256", [1, 3, 256, 256], 0))),
        golden.expected["inverted_w"],
    )
    np.testing.assert_allclose(found, expected, atol=1e-4 * np.ptp(expected))


def test_one_checkpoint_gives_the_generator_and_its_encoder(e4e_checkpoint, e4e_bundle, portraits):
    picture, opened = portraits[0][::4, ::4], Bundle(e4e_bundle)
    network = read_encoder(e4e_checkpoint, opened.generator).network
    expected = network(torch.tensor(picture).permute(2, 0, 1)[None] / 127.5 - 1).numpy()
    with Editor(e4e_bundle) as editor:
        latents = editor.invert(picture, aligned=True).latents
    assert opened.manifest.encoder == "e4e" and np.linalg.norm(latents - expected) < 0.05 * np.linalg.norm(expected)


def test_an_encoder_is_refused_by_any_other_generator(e4e_checkpoint, bundle, tiny_bundle):
    for path, folder in ((e4e_checkpoint, bundle), (SHIPPED_ENCODER, tiny_bundle)):
        with pytest.raises(ModelError, match="another generator"):
            read_encoder(path, Bundle(folder).generator)


@pytest.mark.usefixtures("quick_builds")
def test_a_trained_encoder_deploys(ppe, tiny_bundle, tiny_checkpoint, tmp_path, portraits):
    ppe(
        "train",
        "encoder",
        "--faces",
        8,
        "--steps",
        2,
        "--dimensions",
        8,
        "--out",
        "e.safetensors",
        "--bundle",
        tiny_bundle,
    )
    built = build_bundle(linked_copy(tiny_bundle, tmp_path / "b"), tiny_checkpoint, encoder=tmp_path / "e.safetensors")
    with Editor(built.folder, precision="fp32") as editor:
        target = editor.render(editor.sample(1, seed=9))[0]
        picture = target.repeat(4, 0).repeat(4, 1)
        found = editor.render(editor.invert(picture, aligned=True).latents)[0]
        average = editor.render(editor.sample(500).mean(0, keepdims=True))[0]
    assert np.abs(found.astype(int) - target).mean() < np.abs(average.astype(int) - target).mean()


def test_training_adds_the_encoder_to_the_bundle(ppe, tiny_bundle, monkeypatch, tmp_path):
    def stop_at_the_export(module, example, info):
        exported.append(list(example))
        raise KeyboardInterrupt

    exported = []
    monkeypatch.setattr("ppe_export.build.export_onnx", stop_at_the_export)
    monkeypatch.setattr("ppe_models.encoder_files.home", lambda: tmp_path)
    folder = linked_copy(tiny_bundle, tmp_path / "bundle")
    ppe("train", "encoder", "--faces", 2, "--steps", 1, "--dimensions", 4, "--bundle", folder, status=130)
    assert exported == [["pixels"]]
