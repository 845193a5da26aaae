"""CLIP's two towers, on open_clip's modules, doing only the work that the pooled token depends on."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Self

import open_clip
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ppe_models.networks.generator import linear

# The twelfths of the image tower that run before the gate.
EARLY = 5
GATE_WIDTH = 96
# A closed gate adds this to the attention logits towards its token.
CLOSED = -12.0


def tokens_of(texts: Sequence[str]) -> Tensor:
    """open_clip's tokens [N,T], cut to the longest text."""
    tokens = clip_tokenizer()(list(texts)).int()
    return tokens[:, : int(tokens.argmax(1).max()) + 1].contiguous()


@cache
def clip_tokenizer() -> Any:
    return open_clip.SimpleTokenizer()


def _norm(layer: Any, x: Tensor, dtype: torch.dtype) -> Tensor:
    """Layer norm in fp32, where its squares cannot overflow."""
    return F.layer_norm(x.float(), layer.normalized_shape, layer.weight, layer.bias, layer.eps).to(dtype)


def _attend(attention: Any, query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None) -> Tensor:
    query, key, value = (part.unflatten(-1, (attention.num_heads, -1)).transpose(1, 2) for part in (query, key, value))
    if query.is_cuda:
        mixed = F.scaled_dot_product_attention(query, key, value, bias, scale=attention.scale)
    else:  # The form that is exported.
        logits = query @ key.transpose(-1, -2) * attention.scale
        mixed = (logits if bias is None else logits + bias).softmax(-1) @ value
    return attention.out_proj(mixed.transpose(1, 2).flatten(2))


class _Tower(nn.Module):
    def __init__(self, transformer: Any, final_norm: nn.Module, projection: Tensor) -> None:
        super().__init__()
        self.blocks: Any = transformer.resblocks
        self.final_norm = final_norm
        self.projection = nn.Parameter(projection, requires_grad=False)

    def lower_precision(self, dtype: torch.dtype) -> Self:
        """Run the matrix products in `dtype`. The norms and the projection stay in fp32."""
        for module in self.modules():
            if module is not self and not isinstance(module, nn.LayerNorm):
                for parameter in module.parameters(recurse=False):
                    parameter.data = parameter.data.to(dtype)
        return self

    def _advance(self, x: Tensor, start: int, biases: Sequence[Tensor | None]) -> Tensor:
        """Tokens [B,T,C] through a block for each of `biases`, which are added to its attention logits."""
        for block, bias in zip(self.blocks[start:], biases, strict=False):
            qkv = F.linear(_norm(block.ln_1, x, x.dtype), block.attn.in_proj_weight, block.attn.in_proj_bias)
            query, key, value = qkv.chunk(3, -1)
            x = x + block.ls_1(_attend(block.attn, query, key, value, bias))
            x = x + block.ls_2(block.mlp(_norm(block.ln_2, x, x.dtype)))
        return x

    def _finish(self, x: Tensor, pooled: Tensor | None, visible: Tensor | None) -> Tensor:
        """The last block, to unit vectors [B,D]. `pooled` [B,1,T] marks the token to read; None means the first."""
        # The other tokens are needed only as keys and values.
        block, width = self.blocks[-1], x.shape[-1]
        weight, bias = block.attn.in_proj_weight, block.attn.in_proj_bias
        key, value = F.linear(_norm(block.ln_1, x, x.dtype), weight[width:], bias[width:]).chunk(2, -1)
        x = x[:, :1] if pooled is None else pooled @ x
        query = F.linear(_norm(block.ln_1, x, x.dtype), weight[:width], bias[:width])
        x = x + block.ls_1(_attend(block.attn, query, key, value, visible))
        x = x + block.ls_2(block.mlp(_norm(block.ln_2, x, x.dtype)))
        return F.normalize(_norm(self.final_norm, x[:, 0], torch.float32) @ self.projection, dim=-1)


class ImageTower(_Tower):
    """RGB [B,size,size,3] in 0 to 255, to unit vectors [B,D]."""

    def __init__(self, model: Any) -> None:
        visual = model.visual
        super().__init__(visual.transformer, visual.ln_post, visual.proj)
        self.size: int = visual.image_size[0]
        self.patch: int = visual.patch_size[0]
        self.first_norm = visual.ln_pre
        self.patches = linear(visual.conv1.weight.permute(0, 2, 3, 1).flatten(1), torch.zeros(len(visual.conv1.weight)))
        self.mean = nn.Buffer(255 * torch.tensor(visual.preprocess_cfg["mean"]).repeat(self.patch))
        self.std = nn.Buffer(255 * torch.tensor(visual.preprocess_cfg["std"]).repeat(self.patch))
        self.positions = nn.Buffer(visual.positional_embedding.detach().clone())
        self.positions[0] += visual.class_embedding
        # The gate reads the tokens after this many blocks, and steers each head of each later one.
        self.early: int = EARLY * len(self.blocks) // 12
        self.heads: int = self.blocks[0].attn.num_heads
        outputs = 1 + (len(self.blocks) - self.early) * self.heads
        self.gate_shapes = [(GATE_WIDTH, self.positions.shape[1] + 1), (outputs, GATE_WIDTH + 1)]

    def forward(self, pixels: Tensor) -> Tensor:
        return self.late(self.tokens(pixels))

    def tokens(self, pixels: Tensor) -> Tensor:
        dtype = self.patches.weight.dtype
        grid = self.size // self.patch
        # Along whole rows of a patch, which vector units take much faster than threes.
        x = ((pixels.reshape(-1, grid, self.patch, grid, self.patch * 3) - self.mean) / self.std).to(dtype)
        x = self.patches(x.transpose(2, 3).flatten(3).flatten(1, 2))
        x = F.pad(x, (0, 0, 1, 0)).float() + self.positions
        return self._advance(_norm(self.first_norm, x, dtype), 0, [None] * self.early)

    def late(self, tokens: Tensor, logits: Tensor | None = None) -> Tensor:
        """`logits` are the gate's."""
        biases: Sequence[Tensor | None] = [None] * (len(self.blocks) - self.early)
        if logits is not None:
            closed = F.pad(CLOSED * logits[..., 1:].sigmoid().transpose(1, 2), (1, 0)).to(tokens.dtype)
            biases = closed[:, :, None].split(self.heads, 1)
        return self._finish(self._advance(tokens, self.early, biases[:-1]), None, biases[-1])


def gate_logits(tokens: Tensor, gate_in: Tensor, gate_out: Tensor) -> Tensor:
    """[B, patches, outputs]: whether each patch holds writing, then whether each later head should pass it over.

    The last column of each matrix is its bias.
    """
    x = F.layer_norm(tokens[:, 1:].float(), tokens.shape[-1:], torch.ones(tokens.shape[-1], device=tokens.device))
    x = F.gelu(x.to(tokens.dtype) @ gate_in[:, :-1].T.to(tokens.dtype) + gate_in[:, -1])
    return x.to(tokens.dtype) @ gate_out[:, :-1].T.to(tokens.dtype) + gate_out[:, -1]


class TextTower(_Tower):
    """Token ids [B,T], padded with zeros to any T up to the context length, to unit vectors [B,D]."""

    def __init__(self, model: Any) -> None:
        super().__init__(model.transformer, model.ln_final, model.text_projection)
        self.words = model.token_embedding
        self.end_token: int = model.vocab_size - 1
        self.positions = nn.Buffer(model.positional_embedding.detach())
        # Finite, so that it can be picked by a product, and small enough for fp16.
        self.causal = nn.Buffer(torch.full((model.context_length,) * 2, -1e4).triu(1))

    def forward(self, tokens: Tensor) -> Tensor:
        length = tokens.shape[1]
        x = self.words(tokens)
        x = x + self.positions[:length].to(x.dtype)
        pooled = (tokens == self.end_token).to(x.dtype)[:, None]
        causal = self.causal[:length, :length].to(x.dtype)
        return self._finish(self._advance(x, 0, [causal] * (len(self.blocks) - 1)), pooled, (pooled @ causal)[:, None])
