import numpy as np
import pytest
import typer
from PIL import Image

from ppe_cli.main import app
from ppe_sdk.runtimes.registry import has_driver
from support.bundles import linked_copy
from support.scenes import scene


def test_edit_gives_the_sdks_picture(ppe, bundle, editor):
    latents = editor.sample(2, seed=3)
    np.save("faces.npy", latents[::-1])
    expected = editor.edit(latents[0], {"grey hair": 1, "a hat": -0.5}).image
    for face in (["--seed", 3], ["--latents", "faces.npy", "--row", 1]):
        strengths = ["--strength", 1, "--strength", -0.5]
        out = ppe("edit", *face, "grey hair", "a hat", *strengths, "-o", "out.png", "--bundle", bundle).out
        np.testing.assert_array_equal(Image.open("out.png"), expected)
        assert "grey hair: trained" in out and "hat: instant, at strength -0.5" in out


def test_demo(ppe, bundle):
    ppe("demo", "smiling", "--faces", 1, "--bundle", bundle)
    assert Image.open("demo.jpg").width == 2048


def test_predict(ppe, bundle):
    lines = ppe("predict", "Grey hair", "--count", 4, "--bundle", bundle).out.splitlines()
    assert lines[0] == "grey hair (category: hair colour)" and len(lines) == 5


def test_compile_and_info(ppe, tiny_bundle, tmp_path):
    tiny_bundle = linked_copy(tiny_bundle, tmp_path / "bundle")  # The backend that is named is remembered for it.
    lines = ppe("compile", tiny_bundle, "--backend", "onnxruntime").out.splitlines()
    assert [line.split(":")[0] for line in lines] == ["sample", "edit", "parse", "restore", "image", "text"]
    assert "PSNR" in lines[1] and "ms for one row" in lines[1]
    out = ppe("info", "--bundle", tiny_bundle).out
    assert "tiny.pt, 32 px" in out and "edit: onnxruntime fp32" in out


def test_info_says_what_was_passed_over(ppe, small_bundle):
    assert "passed over tensorrt" in ppe("info", "--bundle", small_bundle).out or has_driver()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["edit", "", "--seed", 1, "-o", "a.png"], "empty"),
        (["edit", "old", "-o", "a.png"], "--seed"),
        (["edit", "old", "--seed", 1, "-o", "a.doc"], "picture format"),
        (["edit", "old", "--seed", 1, "-o", "a.png", "--backend", "metal"], "unknown backend"),
        (["edit", "old", "--seed", 1, "-o", "a.png", "--precision", "fp16", "--backend", "openvino"], "not fp16"),
        (["build", "--generator", "absent.pt"], "absent.pt"),
        (["train", "mapper", "a b", "a-b"], "one file"),
        (["frobnicate"], "No such command"),
    ],
)
def test_errors_are_one_line(ppe, tiny_bundle, tmp_path, arguments, message):
    ppe(*arguments, "--bundle", tiny_bundle, fails=message)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(has_driver(), reason="needs a machine with no NVIDIA driver")
def test_tensorrt_with_no_gpu(ppe, tiny_bundle):
    for command in ("build", "compile"):
        ppe(command, "--backend", "tensorrt", "--bundle", tiny_bundle, fails="there is no NVIDIA GPU driver")


def test_every_help_has_an_example(ppe):
    def walk(command, words):
        yield words
        for name, child in getattr(command, "commands", {}).items():
            yield from walk(child, [*words, name])

    commands = list(walk(typer.main.get_command(app), []))
    assert len(commands) > 10
    for words in commands:
        assert " ".join(["Example: ppe", *words]) in " ".join(ppe(*words, "--help").out.split())


def test_faces_parse_and_the_options_of_a_colour(ppe, bundle, editor, portraits):
    photo = scene((620, 330), (portraits[0], 300, 0, 10), (portraits[2], 300, 310, 10))
    Image.fromarray(photo).save("two.png")
    Image.fromarray(portraits[1]).save("like.png")
    Image.fromarray(allowed := np.arange(330)[:, None].repeat(620, 1) < 200).save("allowed.png")
    rows = ppe("faces", "two.png", "--bundle", bundle).out.splitlines()
    assert [tuple(map(int, row.split(",")[1:5])) for row in rows[1:]] == [face.box for face in editor.faces(photo)]
    assert "1 hair" in ppe("parse", "two.png", "--face", 1, "-o", "parts.png", "--bundle", bundle).out
    np.testing.assert_array_equal(Image.open("parts.png"), editor.parse(photo, face=1))

    expected = editor.edit(photo, "hair colour", face=[0, 1], like=portraits[1], mask=allowed, size=310)
    command = ("edit", "two.png", "hair colour", "--face", "0,1", "--like", "like.png", "--mask", "allowed.png")
    command += ("--size", 310, "--bundle", bundle)
    assert expected.steps[0].text in ppe(*command, "-o", "out.png", "--save-mask", "changed.png").out
    ppe(*command, "-o", "folder")
    for name, values in (
        ("out.png", expected.image),
        ("folder/two.png", expected.image),
        ("changed.png", expected.mask),
    ):
        np.testing.assert_array_equal(Image.open(name), values)
    ppe(*command, "-o", "like.png", fails="it is an input")
    ppe(*command, "-o", "out.png", "--save-mask", "out.png", fails="would replace out.png")
    Image.fromarray(~allowed).save("allowed.png")
    ppe(*command, "-o", "folder", fails="other settings (mask)")
