"""BERT-base's fill-mask head, on torch's own transformer layers.

The `transformers` library cannot be installed beside the `tokenizers` release that the SDK needs.
"""

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from ppe_training import weights

WIDTH, HEADS, DEPTH, EPSILON = 768, 12, 12, 1e-12
PARTS = {
    "self_attn.out_proj": "attention.output.dense",
    "norm1": "attention.output.LayerNorm",
    "linear1": "intermediate.dense",
    "linear2": "output.dense",
    "norm2": "output.LayerNorm",
}


class FillMask(nn.Module):
    """Token ids [T] to the logits [T,V] of the word at each place."""

    def __init__(self) -> None:
        super().__init__()
        self.state = {
            key.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias"): value
            for key, value in load_file(weights.BERT.find()).items()
        }
        self.layers = nn.Sequential(*(self._layer(f"encoder.layer.{i}") for i in range(DEPTH)))
        self.eval().requires_grad_(False)

    def _layer(self, name: str) -> nn.Module:
        layer = nn.TransformerEncoderLayer(WIDTH, HEADS, 4 * WIDTH, 0, "gelu", EPSILON, device="meta")
        state: dict[str, Tensor] = {}
        for kind in ("weight", "bias"):
            state |= {f"{ours}.{kind}": self.state[f"{name}.{theirs}.{kind}"] for ours, theirs in PARTS.items()}
            parts = [self.state[f"{name}.attention.self.{part}.{kind}"] for part in ("query", "key", "value")]
            state[f"self_attn.in_proj_{kind}"] = torch.cat(parts)
        layer.load_state_dict(state, assign=True)
        return layer

    def _pair(self, name: str) -> tuple[Tensor, Tensor]:
        return self.state[f"{name}.weight"], self.state[f"{name}.bias"]

    def forward(self, tokens: Tensor) -> Tensor:
        words, places, types = (
            self.state[f"embeddings.{k}_embeddings.weight"] for k in ("word", "position", "token_type")
        )
        x = words[tokens] + places[: len(tokens)] + types[0]
        x = self.layers(F.layer_norm(x, [WIDTH], *self._pair("embeddings.LayerNorm"), EPSILON))
        x = F.gelu(F.linear(x, *self._pair("cls.predictions.transform.dense")))
        x = F.layer_norm(x, [WIDTH], *self._pair("cls.predictions.transform.LayerNorm"), EPSILON)
        return F.linear(x, words, self.state["cls.predictions.bias"])
