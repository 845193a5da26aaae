import numpy as np
import pytest
import torch

from ppe_models.latent_files import read_latents
from ppe_sdk import PPEError

SHAPE = (8, 24)
W = np.random.default_rng(0).standard_normal((3, 8, 24), np.float32)
REPEATED = W[:, :1].repeat(8, 1)


def write(path, content):
    if path.suffix == ".pt":
        torch.save(content, path)
    elif path.suffix == ".npz":
        np.savez(path, **content)
    else:
        np.save(path, content)
    return path


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("latents.pt", torch.tensor(W), W),
        ("latent_00000.pt", torch.tensor(W[0], requires_grad=True), W[:1]),
        ("w_plus.npy", W.astype(np.float64), W),
        ("w.npy", W[:, 0], REPEATED),
        ("projected_w.npz", {"w": W[:1]}, W[:1]),
        (
            "projected.pt",
            {"a.png": {"latent": torch.tensor(W[0, 0]), "noise": []}, "b.png": {"latent": torch.tensor(W[1])}},
            np.stack([REPEATED[0], W[1]]),
        ),
    ],
)
def test_published_layouts(tmp_path, name, content, expected):
    np.testing.assert_array_equal(read_latents(write(tmp_path / name, content), SHAPE), expected, strict=True)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("styles.pt", [torch.ones(1, 1, 32, 1, 1)] * 26, "style-space"),
        ("other.npy", np.ones((2, 18, 512)), r"shape \[N, 8, 24\]"),
        ("nan.npy", W * np.nan, "not finite"),
        ("none.npy", W[:0], "no latents"),
        ("objects.npy", np.array([{}]), "not a NumPy array"),
        ("z.npz", {"z": W}, "called `w`"),
        ("model.pt", {"weight": 3}, "not latents"),
    ],
)
def test_refusals(tmp_path, name, content, message):
    with pytest.raises(PPEError, match=f"{name}.*{message}"):
        read_latents(write(tmp_path / name, content), SHAPE)
