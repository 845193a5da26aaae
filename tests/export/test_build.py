import subprocess
import sys
from pathlib import Path

import pytest

from ppe_export.build import build_bundle
from ppe_export.sources import BuildSources
from ppe_sdk import BundleError, Editor, InputError
from ppe_sdk.bundle.layout import MANIFEST, TOKENIZER
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.editing.direction import direction_file
from ppe_sdk.installing import DIRECTIONS, install_direction
from support.bundles import linked_copy, overwrite

SCRIPT = Path(__file__).parents[2] / "export" / "build_engines.py"


def test_a_second_build_makes_only_what_is_damaged(tiny_bundle, tiny_checkpoint, tmp_path):
    folder, steps = linked_copy(tiny_bundle, tmp_path / "bundle"), []
    overwrite(Bundle(folder).file(TOKENIZER), b"{}")
    built = build_bundle(folder, tiny_checkpoint, progress=steps.append)
    assert built.file(TOKENIZER).read_bytes() == Bundle(tiny_bundle).file(TOKENIZER).read_bytes()
    assert sum("already built" in step for step in steps) == 6 and "ppe train atlas" in steps[-1]


def test_a_killed_build_leaves_the_previous_bundle(tiny_bundle, tiny_checkpoint, tmp_path):
    folder = linked_copy(tiny_bundle, tmp_path / "bundle")
    with subprocess.Popen(
        [sys.executable, SCRIPT, "--generator", "mobile", "--out", folder], stderr=subprocess.PIPE, text=True
    ) as build:
        assert any("exporting" in line for line in build.stderr)
        with pytest.raises(BundleError, match="another process is writing"):
            build_bundle(folder, "none")
        build.kill()
    with Editor(folder) as editor:
        assert editor.render(editor.sample(1)).shape == (1, 32, 32, 3)
    built = build_bundle(folder, tiny_checkpoint)
    assert len(list((folder / "files").glob("[!.]*"))) == len(built.manifest.files)


def test_embeddings_only(tiny_bundle, tmp_path):
    built = build_bundle(linked_copy(tiny_bundle, tmp_path / "bundle"), "none")
    assert list(built.manifest.graphs) == ["image", "text"]
    assert BuildSources(built.folder).max_batch() is None  # Or a generator added later would get CLIP's batch size.
    with pytest.raises(BundleError, match="no generator"):
        Editor(built.folder)


def test_a_users_direction_outlives_a_rebuild_until_forgotten(bundle, tmp_path):
    def origin(**options):
        return build_bundle(folder, **options).manifest.files[direction_file("pale")].recipe

    folder = linked_copy(bundle, tmp_path / "bundle")
    install_direction(Bundle(folder), DIRECTIONS.shipped / "pale.edit.safetensors")
    assert (origin(), origin(forget=["Pale"])) == ("the user's own", "shipped")
    with pytest.raises(InputError, match="no direction or filter of your own"):
        origin(forget=["pale"])


def test_other_files_are_never_touched(tmp_path):
    (tmp_path / MANIFEST).write_text("mine")
    with pytest.raises(BundleError, match="holds other files"):
        build_bundle(tmp_path, "none")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(MANIFEST, "mine")]


def test_graphs_hold_no_path_of_the_builder(tiny_bundle):
    assert str(SCRIPT.parents[1]).encode() not in Bundle(tiny_bundle).graph("edit").file("fp32").read_bytes()
