"""The blocks that the towers of CLIP and SigLIP share, on the weights of open_clip's and timm's modules."""

from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ppe_models.networks.generator import frozen


def norm(layer: Any, x: Tensor, dtype: torch.dtype) -> Tensor:
    """Layer norm in fp32, where its squares cannot overflow."""
    return F.layer_norm(x.float(), layer.normalized_shape, layer.weight, layer.bias, layer.eps).to(dtype)


def attend(heads: int, query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None) -> Tensor:
    query, key, value = (part.unflatten(-1, (heads, -1)).transpose(1, 2) for part in (query, key, value))
    if query.is_cuda:
        mixed = F.scaled_dot_product_attention(query, key, value, bias)
    else:  # The form that is exported.
        logits = query @ key.transpose(-1, -2) * query.shape[-1] ** -0.5
        mixed = (logits if bias is None else logits + bias).softmax(-1) @ value
    return mixed.transpose(1, 2).flatten(2)


class Block(nn.Module):
    """Tokens [B,T,C] in and out. A `bias` is added to the attention logits."""

    def __init__(self, source: Any) -> None:
        super().__init__()
        attention = source.attn
        if hasattr(attention, "qkv"):
            weight, bias, self.out = attention.qkv.weight, attention.qkv.bias, attention.proj
            self.first_norm, self.second_norm = source.norm1, source.norm2
        else:
            weight, bias, self.out = attention.in_proj_weight, attention.in_proj_bias, attention.out_proj
            self.first_norm, self.second_norm = source.ln_1, source.ln_2
        self.weight, self.bias, self.mlp = frozen(weight), frozen(bias), source.mlp
        self.heads: int = attention.num_heads

    def forward(self, x: Tensor, bias: Tensor | None) -> Tensor:
        query, key, value = F.linear(norm(self.first_norm, x, x.dtype), self.weight, self.bias).chunk(3, -1)
        return self._rest(x, attend(self.heads, query, key, value, bias))

    def pooled(self, x: Tensor, tokens: Tensor, bias: Tensor | None) -> Tensor:
        """What becomes of a few tokens [B,N,C] of x. The others are needed only as keys and values."""
        width = x.shape[-1]
        key, value = F.linear(norm(self.first_norm, x, x.dtype), self.weight[width:], self.bias[width:]).chunk(2, -1)
        query = F.linear(norm(self.first_norm, tokens, x.dtype), self.weight[:width], self.bias[:width])
        return self._rest(tokens, attend(self.heads, query, key, value, bias))

    def _rest(self, x: Tensor, attended: Tensor) -> Tensor:
        x = x + self.out(attended)
        return x + self.mlp(norm(self.second_norm, x, x.dtype))


class TokenPool(nn.Module):
    """The last block for the tokens that are read out, and the projection, which stays in fp32."""

    def __init__(self, block: Any, final_norm: nn.Module, projection: Any) -> None:
        super().__init__()
        self.block, self.final_norm = Block(block), final_norm
        is_linear = isinstance(projection, nn.Linear)
        self.projection = nn.Buffer((projection.weight.T if is_linear else projection).detach().contiguous())
        self.offset = nn.Buffer(projection.bias.detach()) if is_linear else None

    def forward(self, x: Tensor, bias: Tensor | None) -> Tensor:
        """[B,D], of the first token."""
        return self.read(x, x[:, :1], bias)[:, 0]

    def read(self, x: Tensor, tokens: Tensor, bias: Tensor | None) -> Tensor:
        """[B,N,D], of these tokens [B,N,C]."""
        x = norm(self.final_norm, self.block.pooled(x, tokens, bias), torch.float32) @ self.projection
        return x if self.offset is None else x + self.offset


class AttentionPool(nn.Module):
    """SigLIP's: one learned query attends to the patches."""

    def __init__(self, final_norm: nn.Module, source: Any) -> None:
        super().__init__()
        self.final_norm, self.query = final_norm, frozen(source.q(source.latent))
        self.keys_and_values, self.out, self.second_norm, self.mlp = source.kv, source.proj, source.norm, source.mlp
        self.heads: int = source.num_heads

    def forward(self, x: Tensor, bias: Tensor | None) -> Tensor:
        key, value = self.keys_and_values(norm(self.final_norm, x, x.dtype)).chunk(2, -1)
        x = self.out(attend(self.heads, self.query.expand(x.shape[0], -1, -1), key, value, bias))
        return (x + self.mlp(norm(self.second_norm, x, x.dtype)))[:, 0].float()


class Tower(nn.Module):
    def lower_precision(self, dtype: torch.dtype) -> Self:
        """Run the matrix products in `dtype`. The norms and the buffers stay in fp32."""
        for module in self.modules():
            if not isinstance(module, nn.LayerNorm):
                for parameter in module.parameters(recurse=False):
                    parameter.data = parameter.data.to(dtype)
        return self
