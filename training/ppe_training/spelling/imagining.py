"""The paper's section 7.1: a picture that CLIP, seen through a projection, finds like a word."""

import io
import shutil
import subprocess
from difflib import SequenceMatcher

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from ppe_sdk.errors import BackendError
from ppe_sdk.manifest import ClipInfo
from ppe_training.checkpoints.clip import load_clip
from ppe_training.descent import Schedule, descend
from ppe_training.device import choose_device, fast_dtype, keep_freed_memory
from ppe_training.networks.clip import ImageTower, TextTower, tokens_of
from ppe_training.networks.generator import to_bytes
from ppe_training.resuming import SavedRun

# The picture is the sum of layers of these sizes, each with its weight.
LAYERS = {7: 0.2, 14: 0.5, 28: 1.0, 56: 1.0, 112: 0.5}
CROPS = 3
RATE, SMOOTHNESS = 0.03, 0.6


class Imaginer:
    def __init__(self, clip: ClipInfo, projection: np.ndarray, device: str = "auto") -> None:
        keep_freed_memory()
        self._device, model, self._key = choose_device(device), load_clip(clip), (clip.id, projection)
        self._texts = TextTower(model)
        self._tower = ImageTower(model).lower_precision(fast_dtype(self._device)).to(self._device)
        self._projection = torch.from_numpy(projection).to(self._device)

    def imagine(self, word: str, steps: int, seed: int = 0) -> np.ndarray:
        size, device = self._tower.size, self._device
        aim = F.normalize(self._texts(tokens_of([word])).to(device) @ self._projection.T, dim=1)
        random = torch.Generator().manual_seed(seed)
        layers = [(0.02 * torch.randn(1, 3, n, n, generator=random)).to(device).requires_grad_() for n in LAYERS]

        def picture() -> Tensor:
            parts = [
                weight * F.interpolate(layer, size, mode="bilinear")
                for layer, weight in zip(layers, LAYERS.values(), strict=True)
            ]
            total = torch.stack(parts).sum(0)
            return (0.35 * total + total.mean(1, keepdim=True)).tanh()  # Light and dark are cheaper than colour.

        def loss_at(step: int) -> Tensor:
            whole, draw = picture(), torch.Generator().manual_seed(seed * 2**20 + step)
            views = torch.eye(2, 3) * (0.85 + 0.45 * torch.rand(CROPS, 1, 1, generator=draw))
            views += torch.randn(CROPS, 2, 3, generator=draw) * torch.tensor([0.05, 0.05, 0.1])
            grid = F.affine_grid(views.to(device), [CROPS, 3, size, size], align_corners=False)
            crops = F.grid_sample(whole.expand(CROPS, -1, -1, -1), grid, padding_mode="border", align_corners=False)
            crops = crops + 0.12 * torch.randn(crops.shape, generator=draw).to(device)
            seen = F.normalize(self._tower(127.5 * (crops.permute(0, 2, 3, 1) + 1)) @ self._projection.T, dim=1)
            roughness = whole.diff(dim=2).abs().mean() + whole.diff(dim=3).abs().mean()
            return SMOOTHNESS * roughness - (seen @ aim.T).mean()

        run = SavedRun("imagine", *self._key, word, steps, seed)
        descend(word, [{"params": layers}], loss_at, Schedule(steps, RATE), run)
        run.discard()
        return to_bytes(picture().detach())[0].cpu().numpy()


def has_tesseract() -> bool:
    return shutil.which("tesseract") is not None


def letters_read(picture: np.ndarray, word: str) -> tuple[str, int]:
    """The string that Tesseract reads which is most like the word, and the longest run of letters that they share."""
    Image.fromarray(picture).save(encoded := io.BytesIO(), "PNG")
    found: list[str] = []
    for layout in ("11", "6"):  # Scattered text, and one block of it.
        done = subprocess.run(
            ["tesseract", "-", "-", "--psm", layout], input=encoded.getvalue(), capture_output=True, check=False
        )
        if done.returncode:
            raise BackendError(f"Tesseract failed: {done.stderr.decode(errors='replace').strip()}")
        found += done.stdout.decode(errors="replace").lower().split()
    shared = {text: SequenceMatcher(None, text, word).find_longest_match().size for text in found}
    return max(shared.items(), key=lambda pair: pair[1], default=("", 0))
