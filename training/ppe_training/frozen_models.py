"""The frozen networks that every edit trainer takes its gradients through."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ppe_models.checkpoints.clip import clip_of
from ppe_models.checkpoints.generator_checkpoint import GeneratorCheckpoint
from ppe_models.checkpoints.identity import load_identity
from ppe_models.device import choose_device, fast_dtype, keep_freed_memory
from ppe_models.networks.clip import ImageTower, TextTower
from ppe_models.networks.low_res_preview import Preview
from ppe_sdk.bundle.layout import GENERATOR
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.files import sha256
from ppe_training.attribute_vocabulary import PRIVATE_SEED

SPREAD_FACES = 4096
PREVIEW_FACES = 12
# The backdrop is taken to be the two top corners, down the sides: this share of the width and of the height.
BACKDROP_WIDTH, BACKDROP_HEIGHT = 0.12, 0.25


class FrozenModels:
    """Styles in; small pictures, CLIP embeddings and identities out."""

    def __init__(self, bundle: Bundle, device: str = "auto", identity: Path | None = None) -> None:
        self.info, self.clip = bundle.generator, bundle.manifest.clip
        keep_freed_memory()
        self.device = choose_device(device)
        dtype = fast_dtype(self.device)
        self.generator = GeneratorCheckpoint.read(bundle.file(GENERATOR)).network().to(self.device)
        styles = self.generator.styles(self.faces(SPREAD_FACES, 0, truncation=1.0))
        # The unit in which a style channel's change is measured.
        self.channel_std = styles.std(0)
        self.preview = Preview(self.generator, styles[:PREVIEW_FACES]).lower_precision(dtype)
        self._checkpoint = clip_of(self.clip)
        clip = self._checkpoint.network()
        self._text_tower = TextTower(clip)
        self._image_tower = ImageTower(clip).lower_precision(dtype).to(self.device)
        self.identity = load_identity(identity).to(self.device, dtype)
        # All that a run's result depends on here.
        self.key = (self.info.id, self.clip.id, sha256(identity) if identity else self.identity.name)
        size = self.preview.size
        self.backdrop = torch.zeros(size, size, device=self.device)
        rows, columns = max(round(BACKDROP_HEIGHT * size), 1), max(round(BACKDROP_WIDTH * size), 1)
        self.backdrop[:rows, :columns] = self.backdrop[:rows, -columns:] = 1

    def faces(self, count: int, seed: int, truncation: float) -> Tensor:
        return self.generator.sample(count, PRIVATE_SEED + seed, truncation)

    def embed(self, pictures: Tensor) -> Tensor:
        """RGB [B,3,R,R] in [-1, 1] to CLIP's unit vectors."""
        resized = F.interpolate(pictures, self._image_tower.size, mode="bilinear")
        return self._image_tower(127.5 * (resized.permute(0, 2, 3, 1) + 1))

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        return self._text_tower(self._checkpoint.tokens(texts)).numpy()

    def recognise(self, picture: np.ndarray) -> np.ndarray:
        """The identity of a finished uint8 picture [H,W,3]."""
        pixels = torch.tensor(picture, device=self.device).permute(2, 0, 1)[None] / 127.5 - 1
        return self.identity(F.adaptive_avg_pool2d(pixels, self.preview.size))[0].cpu().numpy()
