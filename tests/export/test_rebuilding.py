"""A build changes only what its command names."""

import pickle
from pathlib import Path

import pytest

from ppe_export.build import build_bundle
from ppe_models.checkpoints.seeded import seeded_stylegan2
from ppe_sdk import Editor
from ppe_sdk.bundle.layout import MANIFEST
from ppe_sdk.bundle.reader import Bundle
from support.bundles import TINY, linked_copy, overwrite
from support.checkpoints import mapper_state, styleclip_file


@pytest.fixture
def built(rebuilt_version_1):
    """Nothing in it is the default: the generator, CLIP, encoder, mapper, atlas, direction, filters or batch size."""
    return rebuilt_version_1


@pytest.fixture
def build(ppe, built, quick_builds):
    linked_copy(built.folder, Path("bundle"))
    return lambda *options, **expectations: ppe("build", "--bundle", "bundle", *options, **expectations)


def differences(built):
    before, after = built.manifest.files, Bundle("bundle").manifest.files
    return sorted(name for name in before | after if before.get(name) != after.get(name))


def test_naming_nothing_changes_nothing(build, built):
    assert "exporting" not in build().err and Bundle("bundle").manifest == built.manifest


def test_a_filter_is_forgotten_or_added_alone(build, built, version_1):
    build("--forget", "mine", "--filter", f"other={version_1 / 'mine.safetensors'}")
    assert differences(built) == ["filter-mine.safetensors", "filter-other.safetensors"]
    assert Bundle("bundle").manifest.graphs == built.manifest.graphs


def test_mappers_stay_until_they_are_forgotten(build, version_1):
    build("--mapper", f"curls={version_1 / 'afro.mapper.safetensors'}")
    assert [mapper.text for mapper in Bundle("bundle").manifest.mappers] == ["afro", "curls"]
    build("--forget", "Afro")
    with Editor("bundle") as editor:
        assert editor.trained == {"freckles": "trained", "curls": "mapper"}


def test_a_mapper_does_not_replace_the_generator(build, built):
    styleclip_file("other.pt", mapper_state(24), seeded_stylegan2(**TINY), description="curls")
    build("--mapper", "other.pt", fails="holds another generator than the bundle's tiny.pt")
    assert differences(built) == []


def test_what_no_longer_fits_is_set_aside(build, built):
    assert "cannot hold 4 of its earlier files" in build("--generator", "none").err
    assert "exporting" not in build().err and Bundle("bundle").manifest.generator is None
    kept = {path.name[17:20]: path for path in Path("bundle/set-aside").iterdir()}
    assert sorted(kept) == ["atl", "dir", "enc", "map"]
    assert kept["map"].read_bytes() == built.file("mapper-0.safetensors").read_bytes()


def test_a_damaged_manifest_costs_no_trained_file(build, built, version_1):
    overwrite(Path("bundle", MANIFEST), b"{")
    build("--generator", "none", "--clip", version_1 / "clip")
    assert built.file("filter-mine.safetensors").name in [path.name for path in Path("bundle/set-aside").iterdir()]


def test_another_truncation_is_exported_again(tiny_bundle, tiny_checkpoint, tmp_path, monkeypatch):
    class Exporting(Exception):
        pass

    def stop_at_the_first_export(step):
        if step == "sample fp32: exporting":
            raise Exporting

    monkeypatch.setattr("ppe_sdk.editing.latents.TRUNCATION", 0.5)
    with pytest.raises(Exporting):
        build_bundle(linked_copy(tiny_bundle, tmp_path / "bundle"), tiny_checkpoint, progress=stop_at_the_first_export)


@pytest.mark.parametrize("layout", [lambda arrays: arrays, lambda arrays: {"g_ema": arrays}])
def test_a_paddle_generator_is_called_one(ppe, layout):
    arrays = {key: value.numpy() for key, value in seeded_stylegan2(**TINY).items()}
    Path("g.pdparams").write_bytes(pickle.dumps(layout(arrays) | {"StructuredToParameterName@@": {"a": "b"}}, 2))
    ppe("build", "--generator", "g.pdparams", "--out", "new", fails="it is a Paddle file")
