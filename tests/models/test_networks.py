"""Each network against its authors' own program."""

import numpy as np
import pytest
import torch

from benchmarks.mobile_release import compile_release
from ppe_models.checkpoints.generators import load_generator
from ppe_models.checkpoints.identity import load_identity, read_irse50
from ppe_models.checkpoints.mappers import read_mapper
from ppe_models.networks.e4e import E4E
from ppe_models.networks.irse import IRSE50
from ppe_sdk import ModelError


def error(found, expected):
    return np.abs(np.asarray(found) - expected).max() / np.ptp(expected)


def noise(golden, name, *shape):
    return torch.from_numpy(golden.noise(name, list(shape), 0))


def test_stylegan2_and_mapper_from_a_styleclip_file(golden, tmp_path):
    torch.save(golden.checkpoint("mapper", 0), tmp_path / "mapper.pt")
    network, w = load_generator(tmp_path / "mapper.pt").network(), noise(golden, "w", 2, 18, 512)
    assert error(network.mapping(noise(golden, "z", 2, 512)), golden.expected["mapped"]) < 1e-4
    image = network.pixels(network.styles(w))
    assert error(image[:, :, ::11, ::11], golden.expected["image_sparse"]) < 1e-4
    assert error(image[:, :, -48:, :48], golden.expected["image_corner"]) < 1e-4
    change = read_mapper(tmp_path / "mapper.pt").network()(w)
    assert error(change, golden.expected["edited_w"] - w.numpy()) < 1e-4


def test_nvidias_pickle_without_running_its_source(shared, golden):
    network = load_generator(shared / "golden" / "ada-32px.pkl").network()
    expected = np.load(shared / "golden" / "ada-32px-expected.npz")
    latents = network.latents(noise(golden, "z", 2, 512), truncation=1.0)
    assert error(latents[:, 0], expected["mapped"]) < 1e-4
    assert error(network.pixels(network.styles(latents)), expected["image"]) < 1e-4


def test_mobile_against_its_release():
    network = load_generator("mobile").network()
    z = np.random.default_rng(3).standard_normal((1, 512), np.float32)
    w = compile_release("Mapping", "f32")(z)[0]
    assert error(network.mapping(torch.from_numpy(z)), w) < 1e-3
    pixels = network.pixels(network.styles(torch.from_numpy(w).expand(1, 18, 512)))
    assert np.abs(pixels.numpy() - compile_release("Synthesis", "f32")(w)[0]).max() < 1e-3


def test_irse50(golden, tmp_path):
    state = golden.checkpoint("ir_se50", 0)
    torch.save(state, tmp_path / "irse.pth")
    vector = read_irse50(tmp_path / "irse.pth")(0.5 * noise(golden, "photo112", 1, 3, 112, 112))
    assert error(vector, golden.expected["identity"]) < 1e-4

    identity, faces = load_identity(tmp_path / "irse.pth"), torch.zeros(1, 3, 256, 256, requires_grad=True)
    identity(faces)[0, 0].backward()
    seen = faces.grad[0].abs().sum(0).nonzero()
    assert (identity.name, seen.amin(0).tolist(), seen.amax(0).tolist()) == ("IR-SE50", [35, 32], [222, 219])

    del state["body.3.res_layer.1.weight"]
    torch.save(state, tmp_path / "irse.pth")
    with pytest.raises(ModelError, match=r"missing: body\.3\.res_layer\.1\.weight"):
        read_irse50(tmp_path / "irse.pth")


def seeded(network):
    """By NumPy, whose streams do not change between releases."""
    random = np.random.default_rng(0)
    for name, values in network.state_dict().items():
        noise = torch.from_numpy(np.asarray(random.standard_normal(values.shape), np.float32))
        is_scale = name.endswith("running_var") or (values.ndim == 1 and name.endswith("weight"))
        values.copy_(
            0.5 + 0.05 * noise if is_scale else noise * (values[0].numel() ** -0.5 if values.ndim > 1 else 0.1)
        )
    return network.eval().requires_grad_(False)


@pytest.mark.parametrize(
    ("make", "size", "expected"),
    [
        (IRSE50, 112, [-0.05948, -0.07565, -0.00861, -0.03378]),
        (lambda: E4E(8, 24, True), 256, [0.15763, -0.30687, 0.58210, -0.10573]),
    ],
    ids=["IR-SE50", "e4e"],
)
def test_a_fresh_clone_checks_the_encoders_too(make, size, expected):
    """It has no golden files. These numbers come from the code that matches those files."""
    photo = torch.from_numpy(np.random.default_rng(1).uniform(-1, 1, (1, 3, size, size)).astype(np.float32))
    np.testing.assert_allclose(seeded(make())(photo).flatten()[7::47][:4], expected, rtol=1e-3, atol=1e-4)
