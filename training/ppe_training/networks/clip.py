"""CLIP's two towers, on open_clip's modules, doing only the work that the pooled token depends on."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Self

import open_clip
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ppe_sdk.manifest import ClipInfo
from ppe_training import weights
from ppe_training.networks.generator import linear

ARCHITECTURE = "ViT-B-32-quickgelu"


def clip_info() -> ClipInfo:
    config = open_clip.get_model_config(ARCHITECTURE)
    image_size, context_length = config["vision_cfg"]["image_size"], config["text_cfg"]["context_length"]
    return ClipInfo(f"{ARCHITECTURE}/openai", weights.CLIP.sha256, config["embed_dim"], image_size, context_length)


def load_clip() -> Any:
    """open_clip's own model, frozen."""
    model = open_clip.create_model(ARCHITECTURE, pretrained=str(weights.CLIP.find()))
    return model.eval().requires_grad_(False)


def tokens_of(texts: Sequence[str]) -> Tensor:
    """open_clip's tokens [N,T], cut to the longest text."""
    tokens = _tokenizer()(list(texts)).int()
    return tokens[:, : int(tokens.argmax(1).max()) + 1].contiguous()


@cache
def _tokenizer() -> Any:
    return open_clip.get_tokenizer(ARCHITECTURE)


def _norm(layer: Any, x: Tensor, dtype: torch.dtype) -> Tensor:
    """Layer norm in fp32, where its squares cannot overflow."""
    return F.layer_norm(x.float(), layer.normalized_shape, layer.weight, layer.bias, layer.eps).to(dtype)


def _attend(attention: Any, query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None) -> Tensor:
    query, key, value = (part.unflatten(-1, (attention.num_heads, -1)).transpose(1, 2) for part in (query, key, value))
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

    def _encode(self, x: Tensor, pooled: Tensor | None, causal: Tensor | None = None) -> Tensor:
        """Tokens [B,T,C] to unit vectors [B,D]. `pooled` [B,1,T] marks the token to read; None means the first."""
        for block in self.blocks[:-1]:
            qkv = F.linear(_norm(block.ln_1, x, x.dtype), block.attn.in_proj_weight, block.attn.in_proj_bias)
            query, key, value = qkv.chunk(3, -1)
            x = x + block.ls_1(_attend(block.attn, query, key, value, causal))
            x = x + block.ls_2(block.mlp(_norm(block.ln_2, x, x.dtype)))

        # In the last block the other tokens are needed only as keys and values.
        block, width = self.blocks[-1], x.shape[-1]
        weight, bias = block.attn.in_proj_weight, block.attn.in_proj_bias
        key, value = F.linear(_norm(block.ln_1, x, x.dtype), weight[width:], bias[width:]).chunk(2, -1)
        x = x[:, :1] if pooled is None else pooled @ x
        query = F.linear(_norm(block.ln_1, x, x.dtype), weight[:width], bias[:width])
        visible = None if pooled is None or causal is None else (pooled @ causal)[:, None]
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
        self.mean = nn.Buffer(255 * torch.tensor(visual.preprocess_cfg["mean"]))
        self.std = nn.Buffer(255 * torch.tensor(visual.preprocess_cfg["std"]))
        self.positions = nn.Buffer(visual.positional_embedding.detach().clone())
        self.positions[0] += visual.class_embedding

    def forward(self, pixels: Tensor) -> Tensor:
        dtype = self.patches.weight.dtype
        grid = self.size // self.patch
        x = ((pixels - self.mean) / self.std).to(dtype).reshape(-1, grid, self.patch, grid, self.patch * 3)
        x = self.patches(x.transpose(2, 3).flatten(3).flatten(1, 2))
        x = F.pad(x, (0, 0, 1, 0)).float() + self.positions
        return self._encode(_norm(self.first_norm, x, dtype), None)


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
        return self._encode(x, pooled, self.causal[:length, :length].to(x.dtype))
