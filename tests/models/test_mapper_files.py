import dataclasses
import pickle

import pytest
import torch

from ppe_models.checkpoints.mappers import read_mapper, read_named_mapper
from ppe_models.checkpoints.seeded import seeded_stylegan2
from ppe_sdk import ModelError
from ppe_sdk.bundle.manifest import GeneratorInfo
from support.bundles import TINY
from support.checkpoints import RunsCode, mapper_state, styleclip_file

FFHQ = GeneratorInfo("ffhq", "f" * 64, "StyleGAN2", 1024, 512, 18, 512, 9088)
LATENTS = torch.randn(2, 8, 24, generator=torch.Generator().manual_seed(0))


@pytest.fixture(scope="module")
def generator():
    return seeded_stylegan2(**TINY)


def test_ppe_pytorch_keeps_its_text_and_anchors(tmp_path, generator):
    options = {"description": "Grey  Hair", "anchors": "short hair, with bangs"}
    path = styleclip_file(tmp_path / "best.pt", mapper_state(24), generator, **options)
    mapper = read_mapper(path)
    assert (mapper.text, mapper.protected) == ("grey hair", ["short hair", "with bangs"])
    assert read_named_mapper(f"Silver={path}").text == "silver"
    with pytest.raises(ModelError, match=r"best\.pt was made for another generator"):
        mapper.check_fits(FFHQ)

    (tmp_path / "ours").write_bytes(mapper.encode())
    assert read_mapper(tmp_path / "ours").network()(LATENTS).equal(mapper.network()(LATENTS))


@pytest.mark.parametrize(
    ("groups", "rows"),
    [(["medium_mapping"], [4, 5, 6, 7]), (["course_mapping"], [0, 1, 2, 3]), (["mapping"], range(8))],
)
def test_the_keys_decide_which_rows_change(tmp_path, generator, groups, rows):
    path = styleclip_file(tmp_path / "m.pt", mapper_state(24, groups), generator, no_medium_mapper=True)
    assert read_mapper(path).network()(LATENTS)[0].any(1).nonzero().flatten().tolist() == list(rows)


@pytest.mark.parametrize("protocol", [2, 4])
def test_paddle_weights_are_transposed(tmp_path, protocol):
    state = mapper_state(512)
    arrays = {key: value.t().contiguous().numpy() for key, value in state.items()}
    path = tmp_path / "mapper_black_hair.pdparams"
    path.write_bytes(pickle.dumps(arrays | {"StructuredToParameterName@@": dict.fromkeys(arrays, "name")}, protocol))
    mapper = read_mapper(path)
    assert mapper.text == "black hair" and all(mapper.state[key].equal(value) for key, value in state.items())
    mapper.check_fits(FFHQ)
    with pytest.raises(ModelError, match=r"mapper_black_hair.*not for mobile"):
        mapper.check_fits(dataclasses.replace(FFHQ, name="mobile", architecture="MobileStyleGAN"))


def test_refusals_name_the_file(tmp_path, generator, tiny_checkpoint):
    def refused(path, message):
        with pytest.raises(ModelError, match=rf"{path.name}.*{message}"):
            read_mapper(path)

    refused(styleclip_file(tmp_path / "s.pt", mapper_state(24, ["mapper_0"]), generator), "style-space")
    refused(styleclip_file(tmp_path / "wide.pt", mapper_state(32), generator), "wrong shape")
    refused(tiny_checkpoint, "holds no mapper")
    refused(tmp_path / "absent.pt", "No such file")
    (tmp_path / "code.pdparams").write_bytes(pickle.dumps({"weight": RunsCode(tmp_path / "ran")}))
    refused(tmp_path / "code.pdparams", "could run code")
    assert not (tmp_path / "ran").exists()

    whole = read_mapper(styleclip_file(tmp_path / "m.pt", mapper_state(24), generator)).encode()
    for damaged in (whole[:-9], whole[:-9] + bytes(9), (tmp_path / "m.pt").read_bytes()[:9000]):
        (tmp_path / "damaged").write_bytes(damaged)
        refused(tmp_path / "damaged", "damaged")
