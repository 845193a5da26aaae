"""A program that follows the first release's manual, and uses every name in it. It must never need changing."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ppe_sdk
from ppe_sdk import Client, Editor, Embedder, Face, FaceIndexError, InputError, NoFaceError, PPEError
from support.scenes import scene

ROOT = Path(__file__).parents[2]
# The manual's command lines that need no training data, cluster or GPU.
COMMANDS = """
edit me.jpg "grey hair" "smiling" --strength 1 --strength 0.5 -o out.jpg
edit --seed 3 "a full beard" -o out.png
invert me.jpg -o me.face
edit me.face "smiling" -o again.jpg
edit phone-photos "smiling" -o retouched
edit "holiday/**/*.jpg" "with glasses" --face all -o out
embed products -o products.parquet
embed photos -o photos.npy
embed --texts prompts.txt -o prompts.npy
classify photos --labels labels.txt -o classes.csv
find-writing products -o report.csv
"""
WRITTEN = """
out.jpg out.png me.face again.jpg retouched/me.jpg out/2026/me.jpg products.parquet photos.npy photos.ids.csv
prompts.npy classes.csv report.csv
"""
# The options that it names, by command.
OPTIONS = {
    "build": "--generator --mapper --encoder --clip --filter --edit --forget --out --bundle --backend --max-batch",
    "compile": "--backend",
    "info": "--bundle",
    "predict": "--attributes --image-set",
    "edit": "--latents --server --restart --ray --workers",
    "serve": "--host --certificate --key --token-file --insecure --grace --metrics-port --insecure-metrics --queue "
    "--max-message",
    "studio": "--bundle",
    "imagine": "--filter",
    "train edit": "--colour --region --toward --avoid --set --protected --entanglement --identity",
    "train mapper": "--entanglement --set",
    "train attributes": "-o",
    "train atlas": "--bundle",
    "train encoder": "--bundle",
    "train gate": "--name",
    "train projection": "--terms --dimensions",
    "evaluate edits": "--sweep --study --photos --face-embedder --face-detector",
    "evaluate filters": "--ablate",
}


@pytest.fixture
def files(ppe, portraits, default_bundle):
    Image.fromarray(portraits[0][::2, ::2]).save("me.jpg")
    for folder in ("phone-photos", "holiday/2026", "products", "photos"):
        Path(folder).mkdir(parents=True)
        shutil.copy("me.jpg", folder)
    Path("prompts.txt").write_text("a pear\n")
    Path("labels.txt").write_text("person\npear\n")


def use_for_editing(editor):
    edit = editor.edit("me.jpg", "grey hair", strength=1.0)
    assert (edit.image.shape, edit.image.dtype) == ((512, 512, 3), np.uint8)
    assert [(step.text, step.strength) for step in edit.steps] == [("grey hair", 1.0)]
    assert edit.steps[0].kind and all(isinstance(name, str) for name in edit.protected)
    for ending in ("jpg", "png", "webp", "tif", "avif"):
        edit.save(f"out.{ending}")
        assert Image.open(f"out.{ending}").size == (512, 512)

    face = editor.invert("me.jpg")
    face.save("me.face")
    assert len(editor.edit(Face.load("me.face"), {"smiling": 1.0, "with glasses": -1.0}).steps) == 2
    assert editor.edit(face, "smiling", instant=True, plain=True).image.shape == (1024, 1024, 3)
    assert "smiling" in editor.trained

    latents = editor.sample(2, seed=0)
    assert (latents.shape, editor.render(latents).shape) == ((2, 18, 512), (2, 1024, 1024, 3))
    assert [edit.steps[0].text for edit in editor.edit_batch(latents, ["with bangs", "older"])] == [
        "with bangs",
        "older",
    ]

    landmarks = 512 * np.array([(0.377, 0.469), (0.623, 0.469), (0.5, 0.61), (0.393, 0.725), (0.612, 0.725)])
    pictures = [Path("me.jpg").read_bytes(), Image.open("me.jpg"), np.asarray(Image.open("me.jpg")), Path("me.jpg")]
    choices = [{"face": 0}, {"face": "all"}, {"aligned": True}, {"landmarks": landmarks}]
    for picture, choice in zip(pictures, choices, strict=True):
        assert (editor.edit(picture, "smiling", **choice).image != pictures[2]).any()
    with pytest.raises(FaceIndexError):
        editor.invert("me.jpg", face=1)
    with pytest.raises(NoFaceError) as caught:
        editor.edit_batch(["me.jpg", scene((200, 200))], "smiling")
    assert caught.value.item == 1


def use_for_embedding(embedder):
    assert embedder.embed_images(["me.jpg", "photos/me.jpg"]).shape == (2, 512)
    sizes = {"robust": 512, "none": 512, "forget-to-spell": 256, "learn-to-spell": 64}
    assert {name: embedder.embed_texts(["a pear"], filter=name).shape[1] for name in sizes} == sizes
    result = embedder.classify("me.jpg", ["pear", "person"])[0]
    assert result.label == "person" and result.probability > 0.9 and list(result.top(3)) == ["person", "pear"]
    writing = embedder.find_writing("me.jpg")[0]
    assert (writing.score < 0.9, writing.amount, writing.boxes, writing.grid.shape) == (True, 0, [], (7, 7))


def test_the_sdk(files, bundle):
    use_for_editing(Editor(bundle, backend="auto", precision="auto"))
    use_for_embedding(Embedder(filter="robust"))


def test_the_client(files, server):
    with Client(server.address, timeout=60, encoding="png", token=None, ca=None) as client:
        use_for_editing(client)
        use_for_embedding(client)


def test_the_errors():
    for name in ("NoFaceError", "FaceTooSmallError", "FaceIndexError"):
        assert issubclass(getattr(ppe_sdk, name), InputError)
    for name in ("InputError", "ServerError", "BusyError"):
        assert issubclass(getattr(ppe_sdk, name), PPEError)


def test_the_commands(files, ppe):
    for line in COMMANDS.strip().splitlines():
        ppe(*shlex.split(line))
    assert [name for name in WRITTEN.split() if not Path(name).is_file()] == []


@pytest.mark.parametrize("command", OPTIONS)
def test_the_options(ppe, command):
    listed = ppe(*command.split(), "--help").out.replace(",", " ").split()
    assert [option for option in OPTIONS[command].split() if option not in listed] == []


@pytest.mark.parametrize("command", [["-m", "ppe_training.weights"], [ROOT / "export" / "build_engines.py", "--help"]])
def test_the_scripts(command):
    assert subprocess.run([sys.executable, *command], capture_output=True, check=False).returncode == 0
