"""The paper's section 7.1: a picture that CLIP, seen through a projection, finds like a word."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ppe_models.checkpoints.clip import clip_of
from ppe_models.device import choose_device, fast_dtype, keep_freed_memory
from ppe_models.networks.clip import ImageTower, TextTower
from ppe_models.networks.generator import to_bytes
from ppe_sdk.bundle.manifest import ClipInfo
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.clip.filters import LEARN_TO_SPELL, load_filter
from ppe_sdk.clip.tokenizer import Tokenizer, clean_text
from ppe_sdk.errors import InputError
from ppe_sdk.files import PathLike
from ppe_training.filters.ocr import has_tesseract, letters_read
from ppe_training.optimisation import Schedule, optimise
from ppe_training.resuming import ResumeState

# The picture is the sum of layers of these sizes, each with its weight.
LAYERS = {7: 0.2, 14: 0.5, 28: 1.0, 56: 1.0, 112: 0.5}
CROPS = 3
RATE, SMOOTHNESS = 0.03, 0.6


@dataclass(frozen=True, eq=False)
class ImaginedWord:
    word: str
    # uint8 RGB.
    picture: np.ndarray
    # What Tesseract reads that is most like the word, and the longest run of letters in both. None without Tesseract.
    reading: str | None = None
    letters_read: int = 0


def imagine(
    words: Sequence[str],
    filter: str | Path = LEARN_TO_SPELL,
    *,
    steps: int = 100,
    seed: int = 0,
    device: str = "auto",
    bundle: PathLike | None = None,
) -> list[ImaginedWord]:
    """Draws what CLIP, through a projection, takes each word to look like."""
    opened, words = Bundle(bundle), list(map(clean_text, words))
    loaded, tokenizer = load_filter(opened, filter), Tokenizer.of(opened)
    if loaded.spotter:
        raise InputError("the filter must be a projection, or none")
    for word in words:
        tokenizer.encode(word)
    imager = _WordImager(opened.manifest.clip, loaded.projection, device)
    pictures = [(word, imager.imagine(word, steps, seed)) for word in words]
    if not has_tesseract():
        return [ImaginedWord(word, picture) for word, picture in pictures]
    return [ImaginedWord(word, picture, *letters_read(picture, word)) for word, picture in pictures]


class _WordImager:
    def __init__(self, clip: ClipInfo, projection: np.ndarray, device: str = "auto") -> None:
        keep_freed_memory()
        self._device, self._clip, self._key = choose_device(device), clip_of(clip), (clip.id, projection)
        model = self._clip.network()
        self._texts = TextTower(model)
        self._tower = ImageTower(model).lower_precision(fast_dtype(self._device)).to(self._device)
        self._projection = torch.from_numpy(projection).to(self._device)

    def imagine(self, word: str, steps: int, seed: int = 0) -> np.ndarray:
        size, device = self._tower.size, self._device
        target = F.normalize(self._texts(self._clip.tokens([word])).to(device) @ self._projection.T, dim=1)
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
            return SMOOTHNESS * roughness - (seen @ target.T).mean()

        run = ResumeState("imagine", *self._key, word, steps, seed)
        optimise(word, [{"params": layers}], loss_at, Schedule(steps, RATE), run)
        run.discard()
        return to_bytes(picture().detach())[0].cpu().numpy()
