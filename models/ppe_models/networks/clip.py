"""The two towers of a CLIP or a SigLIP, from open_clip's model, doing only the work that the embedding depends on."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ppe_models.networks.gate import ADAPTED, EARLY, Steering, filter_shapes
from ppe_models.networks.generator import linear
from ppe_models.networks.transformer import AttentionPool, Block, TokenPool, Tower, norm

# Added to the logit towards a token that is not seen. It is finite, so that a product can pick it, and fits into fp16.
HIDDEN = -1e4


class ImageTower(Tower):
    """RGB [B,size,size,3] in 0 to 255, to unit vectors [B,D]."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        visual = model.visual
        self.pool: nn.Module
        if trunk := getattr(visual, "trunk", None):  # SigLIP has no class token.
            depth, blocks, patches, self.first_norm = len(trunk.blocks), trunk.blocks, trunk.patch_embed.proj, None
            self.pool = AttentionPool(trunk.norm, trunk.attn_pool)
            self.positions = nn.Buffer(trunk.pos_embed[0].detach() + patches.bias)
        else:
            *blocks, last = visual.transformer.resblocks
            depth, patches, self.first_norm = len(blocks) + 1, visual.conv1, visual.ln_pre
            self.pool = TokenPool(last, visual.ln_post, visual.proj)
            self.positions = nn.Buffer(visual.positional_embedding.detach().clone())
            self.positions[0] += visual.class_embedding
        self.blocks: Any = nn.ModuleList(map(Block, blocks))
        self.size: int = visual.image_size[0]
        self.patch: int = patches.kernel_size[0]
        self.grid = self.size // self.patch
        # The scaling of the pixels is folded into the weights. Levels are exact in bf16, and scaled ones are not:
        # their rounding tints black, which moves some photos' vectors by more than all other rounding together.
        mean, std = (255 * torch.tensor(visual.preprocess_cfg[name]) for name in ("mean", "std"))
        weight = patches.weight.permute(0, 2, 3, 1) / std
        self.patches = linear(weight.flatten(1), -(weight * mean).flatten(1).sum(1))
        # The gate reads the tokens after this many blocks, and steers each head of each later one and of the pool.
        self.early: int = EARLY * depth // 12
        self.adapted: list[int] = [twelfths * depth // 12 for twelfths in ADAPTED]
        self.heads: int = blocks[0].attn.num_heads
        self.filter_shapes = filter_shapes(self.positions.shape[1], (len(self.blocks) + 1 - self.early) * self.heads)

    def forward(self, pixels: Tensor) -> Tensor:
        return self.late(self.tokens(pixels))

    def embedded(self, pixels: Tensor) -> Tensor:
        """As the first block reads them: the class token if there is one, and then the patches."""
        dtype, grid = self.patches.weight.dtype, self.grid
        x = pixels.reshape(-1, grid, self.patch, grid, self.patch * 3).to(dtype)
        x = self.patches(x.transpose(2, 3).flatten(3).flatten(1, 2))
        if self.first_norm is None:
            return (x + self.positions).to(dtype)
        return norm(self.first_norm, F.pad(x, (0, 0, 1, 0)).float() + self.positions, dtype)

    def tokens(self, pixels: Tensor) -> Tensor:
        """As the gate reads them."""
        x = self.embedded(pixels)
        for block in self.blocks[: self.early]:
            x = block(x, None)
        return x

    def patches_of(self, tokens: Tensor) -> Tensor:
        return tokens[:, -(self.grid**2) :]

    def late(self, x: Tensor, steering: Steering | None = None) -> Tensor:
        stages = [*self.blocks[self.early :], self.pool]
        biases = steering.biases(x, self.heads) if steering else [None] * len(stages)
        for depth, (stage, bias) in enumerate(zip(stages, biases, strict=True), self.early):
            for adapter, place in enumerate(self.adapted):
                if steering and place == depth:
                    x = steering.adapted(x, adapter)
            x = stage(x, bias)
        return F.normalize(x, dim=-1)


class TextTower(Tower):
    """Token ids [B,T] to unit vectors [B,D]. They are padded with zeros: for CLIP to any T, and for SigLIP in full."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        text = getattr(model, "text", model)
        *blocks, last = text.transformer.resblocks
        self.blocks = nn.ModuleList(map(Block, blocks))
        self.pool = TokenPool(last, text.ln_final, text.text_projection)
        self.words = text.token_embedding
        self.end_token: int = text.vocab_size - 1
        self.positions = nn.Buffer(text.positional_embedding.detach())
        self.is_causal = text.attn_mask is not None

    def forward(self, tokens: Tensor) -> Tensor:
        if self.is_causal:
            return self.packed(tokens, torch.arange(tokens.shape[1], device=tokens.device)[None], 1)[:, 0]
        x = self._through_blocks(tokens, self.positions, None)
        return F.normalize(self.pool.read(x, x[:, -1:], None)[:, 0], dim=-1)

    def packed(self, tokens: Tensor, positions: Tensor, slots: int) -> Tensor:
        """[B,slots,D], for the texts of each row in order, and then zeros. `ppe_sdk.clip.packing` lays rows out."""
        order = torch.arange(tokens.shape[1], device=tokens.device)
        # Token i sees an earlier token j, unless one after j and up to i starts again at j's position or before it.
        restarts = (order[:, None] > order) & (positions[:, :, None] <= positions[:, None])
        hidden = (restarts.float().cumsum(1) > 0) | (order[:, None] < order)
        bias = (HIDDEN * hidden.float()).to(self.words.weight.dtype)[:, None]
        x = self._through_blocks(tokens, F.embedding(positions, self.positions), bias)
        is_end = (tokens == self.end_token).float()[:, None]
        ends = (is_end * is_end.cumsum(2) == torch.arange(1.0, slots + 1, device=x.device)[:, None]).to(x.dtype)
        return F.normalize(self.pool.read(x, ends @ x, ends[:, None] @ bias), dim=-1) * ends.sum(2, keepdim=True)

    def _through_blocks(self, tokens: Tensor, positions: Tensor, bias: Tensor | None) -> Tensor:
        x = self.words(tokens)
        x = x + positions.to(x.dtype)
        for block in self.blocks:
            x = block(x, bias)
        return x
