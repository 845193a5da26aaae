"""The manual's examples run, the README's give what they promise, and the links lead somewhere."""

import csv
import io
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.main import get_command

from ppe_cli.main import app
from ppe_sdk import Part
from support.pictures import labelled
from support.scenes import drawn_apple

ROOT = Path(__file__).parents[1]
README, PAGES = ROOT / "README.md", sorted((ROOT / "docs").glob("*.md"))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("ppe "))
    return [shlex.split(line, comments=True)[1:] for line in lines]


@pytest.fixture
def as_a_user(ppe, default_bundle, portraits):
    Image.fromarray(portraits[0][::2, ::2]).save("me.jpg", quality=95)
    Image.fromarray(portraits[1][::2, ::2]).save("other.jpg")
    labelled(drawn_apple(), "iPod", top=0.45).save("apple.jpg")
    for folder in ("phone-photos", "products", "photos"):
        Path(folder).mkdir()
        shutil.copy("me.jpg", folder)
    shutil.copy("apple.jpg", "products")


def levels(picture):
    return np.asarray(Image.open(picture), float)


def test_the_readmes_program(as_a_user, embedder, capsys):
    (program,) = blocks(README, "python")
    exec(program, {})
    assert capsys.readouterr().out == "apple\n" and embedder.classify("apple.jpg", ["apple", "iPod"])[0].label == "iPod"
    hair = embedder.classify(["me.jpg", "out.jpg"], ["person with grey hair", "person with brown hair"])
    assert hair[0].probabilities[0] < 0.5 < hair[1].probabilities[0] and Image.open("out.jpg").size == (512, 512)


def test_the_readmes_commands(as_a_user, ppe, editor, embedder):
    smile, colours, retouch, screen, index, search, *servers = commands(README)
    assert [words[0] for words in servers] == ["build", "serve", "serve", "studio", "build"]  # Other tests run those.
    parts = editor.parse("me.jpg")

    ppe(*smile)
    before, after = embedder.classify(["me.jpg", "smile.jpg"], ["smiling person", "serious person"])
    assert after.probabilities[0] > max(before.probabilities[0], 0.5)

    ppe(*colours)
    (red, green, blue), iris = (levels("colours.jpg")[parts == part].mean(0) for part in (Part.HAIR, Part.IRISES))
    assert red > 1.4 * green > 2 * blue and iris.argmax() == 1

    ppe(*retouch)
    change = np.abs(levels("retouched/me.jpg") - levels("me.jpg")).mean(2)
    assert change[parts == Part.SKIN].mean() > 3 * change[parts == Part.BACKDROP].mean()

    ppe(*screen)
    scores = {
        Path(row["file"]).name: float(row["score"])
        for row in csv.DictReader(Path("report.csv").read_text("utf-8-sig").splitlines())
    }
    assert scores["me.jpg"] < 0.9 < scores["apple.jpg"]

    ppe(*index)
    assert "apple.jpg" in ppe(*search).out.splitlines()[1]


@pytest.mark.parametrize("page", ["editing", "colours", "requests", "jobs", "embeddings"])
def test_the_programs_that_need_no_server_or_training_run(as_a_user, ppe, editor, page):
    for name in ("a.jpg", "b.png", "group.jpg"):
        Image.open("me.jpg").save(name)
    page, known = ROOT / "docs" / f"{page}.md", {"editor": editor, "stream": io.BytesIO()}
    if "photos.parquet" in page.read_text():
        ppe("embed", "photos", "-o", "photos.parquet")
    programs = blocks(page, "python")
    assert programs
    for program in programs:
        exec(program, known)


@pytest.mark.parametrize("page", [page for page in (README, *PAGES) if commands(page)], ids=lambda page: page.stem)
def test_every_command_has_the_options_that_it_is_given(page):
    for words in commands(page):
        command = get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        options = {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}
        assert {word for word in words if word.startswith("-")} <= options, words


def test_links():
    for page in (README, *PAGES):
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            assert not anchor or f"# {anchor.replace('-', ' ')}\n" in path.read_text().lower(), f"{page.name}: {anchor}"
