"""NVIDIA's real parser and builder, which in TensorRT for RTX need no GPU."""

import pytest

from ppe_export.build import build_bundle
from ppe_export.graphs import GRAPHS
from ppe_models.checkpoints.seeded import seeded_stylegan2
from ppe_sdk import BackendError, BundleError, Editor
from ppe_sdk.bundle.layout import weights_file
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.runtimes.tensorrt.builder import RTX, build_plan
from support.bundles import linked_copy, with_file
from support.checkpoints import mapper_state, styleclip_file

pytest.importorskip(RTX, reason="TensorRT for RTX has no build for this platform")

# The default bundle has every graph. These are made from other networks in other bundles.
OTHERS = [("stylegan2_bundle", "sample"), ("stylegan2_bundle", "edit"), ("e4e_bundle", "invert")]
CASES = [
    (bundle, name, precision)
    for bundle, name in [*(("bundle", name) for name in GRAPHS), *OTHERS]
    for precision in GRAPHS[name].precisions
    if precision != "int8"
]


@pytest.fixture(scope="module")
def stylegan2_bundle(bundle, tmp_path_factory):
    """At 1024 px, from a StyleCLIP checkpoint, so that its edit graph holds a mapper."""
    folder = tmp_path_factory.mktemp("stylegan2")
    path = styleclip_file(folder / "seeded.pt", mapper_state(512), seeded_stylegan2(), description="seeded")
    return build_bundle(linked_copy(bundle, folder / "bundle"), mappers=[path]).folder


@pytest.mark.parametrize(("generator", "name", "precision"), CASES)
def test_every_graph_builds(request, generator, name, precision):
    graph = Bundle(request.getfixturevalue(generator)).graph(name)
    assert graph.info.max_batch > 1
    plan = build_plan(RTX, graph, precision, device=None, timing_key="unused")
    weights = graph.file(precision).stat().st_size + graph.bundle.file(weights_file(name)).stat().st_size
    assert len(plan) > weights / 4


def test_the_parsers_message_comes_back(tiny_bundle, tmp_path):
    content = Bundle(tiny_bundle).graph("edit").file("fp32").read_bytes().replace(b"LeakyRelu", b"LeakyRolo")
    graph = with_file(tiny_bundle, tmp_path / "bundle", "edit.fp32.onnx", content).graph("edit")
    with pytest.raises(BackendError, match=r"could not parse.*LeakyRolo"):
        build_plan(RTX, graph, "fp32", device=None, timing_key="unused")


def test_full_size_stylegan2_passes_its_probes_in_the_fastest_precision(stylegan2_bundle):
    with Editor(stylegan2_bundle) as editor:
        assert editor.edit(editor.sample(1)[0], "seeded").image.shape == (1024, 1024, 3)
        assert not [choice for choice in editor.engines[1].passed_over if " " in choice]
        with pytest.raises(BundleError, match="it knows only: seeded"):
            editor.edit(editor.sample(1)[0], "afro")
