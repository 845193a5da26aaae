import argparse
import dataclasses
import pickle

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from ppe_models import weights
from ppe_models.checkpoints.generators import load_generator
from ppe_models.checkpoints.seeded import seeded_stylegan2
from ppe_sdk import ModelError
from support.bundles import TINY
from support.checkpoints import RunsCode


def saved(folder, content, **options):
    torch.save(content, folder / "file.pt", **options)
    return folder / "file.pt"


def test_every_container_gives_one_generator(tmp_path):
    state = seeded_stylegan2(**TINY)
    inside = {f"decoder.{key}": value for key, value in state.items()} | {"encoder.weight": torch.ones(2)}
    average = torch.arange(24.0)
    files = [
        ({"g_ema": state, "args": argparse.Namespace(size=32)}, {"_use_new_zipfile_serialization": False}),
        ({"g_ema": {key: value for key, value in state.items() if "noises" not in key}}, {}),
        ({"state_dict": inside, "latent_avg": average.repeat(8, 1), "opts": {}}, {}),
    ]
    checkpoints = [load_generator(saved(tmp_path, content, **options)) for content, options in files]
    assert len({checkpoint.id for checkpoint in checkpoints}) == 1
    network = checkpoints[-1].network()
    assert (network.resolution, network.latent_shape) == (32, (8, 24)) and network.average.equal(average)
    assert load_generator(saved(tmp_path, {"g_ema": seeded_stylegan2(**TINY, seed=1)})).id != checkpoints[0].id


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda state: state.pop("convs.1.noise.weight"), "missing: convs.1.noise.weight"),
        (lambda state: state.update(extra=torch.ones(1)), "unexpected: extra"),
        (lambda state: state.update({"to_rgb1.bias": torch.ones(4)}), "wrong shape: to_rgb1.bias"),
        (lambda state: state["conv1.conv.weight"].fill_(float("nan")), "not finite: conv1.conv.weight"),
        (lambda state: state.update({"synthesis.input.weight": torch.ones(1)}), "StyleGAN3"),
        (lambda state: state.update({"convs.0.conv.blur.kernel": torch.ones(4, 4)}), "resampling filter"),
    ],
)
def test_faults_are_named(tmp_path, change, message):
    state = seeded_stylegan2(**TINY)
    change(state)
    with pytest.raises(ModelError, match=message):
        load_generator(saved(tmp_path, {"g_ema": state}))


def test_foreign_files(tmp_path):
    with pytest.raises(ModelError, match="holds no StyleGAN2 generator"):
        load_generator(saved(tmp_path, torch.nn.Linear(2, 2).state_dict()))
    (tmp_path / "page.pt").write_text("<html>Quota exceeded</html>")
    with pytest.raises(ModelError, match="not a PyTorch checkpoint"):
        load_generator(tmp_path / "page.pt")
    with pytest.raises(ModelError, match="neither a file nor one of the names"):
        load_generator("mobil")


def test_nvidias_stylegan3_is_refused(tmp_path):
    def module(**children):
        return {"_modules": children, "_parameters": {}, "_buffers": {}}

    # A pickled torch module, whose state is this tree.
    state = pickle.dumps(module(synthesis=module(input=module())), 0)[:-1]
    (tmp_path / "g3.pkl").write_bytes(b"\x80\x02}VG_ema\nctorch.nn.modules.module\nModule\n)\x81" + state + b"bs.")
    with pytest.raises(ModelError, match="StyleGAN3"):
        load_generator(tmp_path / "g3.pkl")


@pytest.mark.parametrize("write", [torch.save, lambda content, path: path.write_bytes(pickle.dumps(content))])
def test_code_in_a_file_never_runs(tmp_path, write):
    write({"g_ema": RunsCode(tmp_path / "ran"), "G_ema": RunsCode(tmp_path / "ran")}, tmp_path / "file")
    with pytest.raises(ModelError, match="could run code"):
        load_generator(tmp_path / "file")
    assert not (tmp_path / "ran").exists()


@settings(max_examples=25)
@given(share=st.floats(0, 0.999))
def test_a_truncated_file_is_named(tiny_checkpoint, share):
    content, cut = tiny_checkpoint.read_bytes(), tiny_checkpoint.with_name("cut.pt")
    cut.write_bytes(content[: int(share * len(content))])
    with pytest.raises(ModelError, match=r"cut\.pt"):
        load_generator(cut)


def test_a_missing_or_altered_model_says_how_to_fetch_it(tmp_path, monkeypatch):
    absent = dataclasses.replace(weights.MOBILE, filename="absent.whl")
    with pytest.raises(ModelError, match=r"MobileStyleGAN is missing: run `.*pip download --no-deps random-face=="):
        absent.find()
    monkeypatch.setenv("PPE_MODEL_DIR", str(tmp_path))
    (tmp_path / "absent.whl").write_bytes(b"other")
    with pytest.raises(ModelError, match="SHA-256 differs"):
        absent.find()
