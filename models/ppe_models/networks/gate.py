"""What a filter such as `robust` does inside the image tower.

A gate says where writing is, and which heads should pass it over. Writing that covers everything cannot be passed
over, so low-rank adapters also take it out of the tokens that hold it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

# The twelfths of the image tower that run before the gate, and before each adapter.
EARLY, ADAPTED = 5, (5, 6, 7, 9)
GATE_WIDTH, ADAPTER_RANK = 96, 96
# A closed gate adds this to the attention logits towards its token.
CLOSED = -12.0


def filter_shapes(width: int, heads: int) -> dict[str, tuple[int, ...]]:
    """For a tower of this width, with so many heads in all after the gate."""
    return {
        "gate_in": (GATE_WIDTH, width + 1),
        "gate_out": (1 + heads, GATE_WIDTH + 1),
        "adapter_in": (len(ADAPTED) * ADAPTER_RANK, width),
        "adapter_out": (len(ADAPTED) * ADAPTER_RANK, width),
    }


def _standardised(x: Tensor) -> Tensor:
    return F.layer_norm(x.float(), x.shape[-1:], torch.ones(x.shape[-1], device=x.device)).to(x.dtype)


def gate_logits(patches: Tensor, gate_in: Tensor, gate_out: Tensor) -> Tensor:
    """[B, patches, outputs]: whether each patch holds writing, then whether each later head should pass it over.

    The last column of each matrix is its bias.
    """
    x = F.gelu(_standardised(patches) @ gate_in[:, :-1].T.to(patches.dtype) + gate_in[:, -1])
    return x.to(patches.dtype) @ gate_out[:, :-1].T.to(patches.dtype) + gate_out[:, -1]


@dataclass(frozen=True)
class Steering:
    # The sigmoid of the gate's logits. Zeros leave the tower as it is.
    chances: Tensor
    adapter_in: Tensor
    adapter_out: Tensor

    def biases(self, tokens: Tensor, heads: int) -> Sequence[Tensor | None]:
        """For the attention logits of each later block. The class token is never passed over."""
        closed = CLOSED * self.chances[..., 1:].transpose(1, 2)
        return F.pad(closed, (tokens.shape[1] - closed.shape[2], 0)).to(tokens.dtype)[:, :, None].split(heads, 1)

    def adapted(self, tokens: Tensor, adapter: int) -> Tensor:
        """Each patch changes by its chance of holding writing, and the class token by the greatest of them."""
        writing, rows = self.chances[..., :1], slice(adapter * ADAPTER_RANK, (adapter + 1) * ADAPTER_RANK)
        if writing.shape[1] < tokens.shape[1]:
            writing = torch.cat([writing.amax(1, keepdim=True), writing], 1)
        narrow = _standardised(tokens) @ self.adapter_in[rows].T.to(tokens.dtype) * writing.to(tokens.dtype)
        return tokens + narrow @ self.adapter_out[rows].to(tokens.dtype)
