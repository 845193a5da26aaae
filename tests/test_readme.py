"""The README's examples run, and the docs' links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from PIL import Image

from support.pictures import labelled
from support.scenes import drawn_apple

ROOT = Path(__file__).parents[1]
# These run until they are stopped, or are the subject of other tests.
NOT_RUN = ("ppe serve", "ppe studio", "ppe build")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)


@pytest.fixture
def as_a_user(ppe, default_bundle, portraits):
    Image.fromarray(portraits[0][::2, ::2]).save("me.jpg")
    labelled(drawn_apple(), "iPod", top=0.45).save("apple.jpg")
    for folder in ("phone-photos", "products"):
        Path(folder).mkdir()
        shutil.copy("me.jpg", folder)


def test_python(as_a_user, embedder, capsys):
    (program,) = blocks("python")
    exec(program, {})
    assert capsys.readouterr().out == "apple\n" and embedder.classify("apple.jpg", ["apple", "iPod"])[0].label == "iPod"
    hair = embedder.classify(["me.jpg", "out.jpg"], ["person with grey hair", "person with brown hair"])
    assert hair[0].probabilities[0] < 0.5 < hair[1].probabilities[0] and Image.open("out.jpg").size == (512, 512)


def test_commands(as_a_user, ppe):
    lines = [line for block in blocks("sh") for line in block.splitlines() if line.startswith("ppe ")]
    lines = [shlex.split(line, comments=True) for line in lines if not line.startswith(NOT_RUN)]
    assert len(lines) >= 3
    for words in lines:
        ppe(*words[1:])
        assert Path(words[words.index("-o") + 1]).exists()


def test_links():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            assert not anchor or f"# {anchor.replace('-', ' ')}\n" in path.read_text().lower(), f"{page.name}: {anchor}"
