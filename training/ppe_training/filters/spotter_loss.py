"""What the spotter learns from. `find_writing` flags a picture by its surest patch, so that counts beside the masks."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from ppe_sdk.embedding.text_spotting import SURE_PROBABILITY

SURE = math.log(SURE_PROBABILITY / (1 - SURE_PROBABILITY))
# From these shares of the patches on, writing is wide, and dense. Much of what a dense mask covers cannot be seen.
WIDE, DENSE, DENSE_MASK_WEIGHT = 0.25, 0.45, 0.1
# Notes are the hardest to find, so they and clean photos are drawn this much more often than wide writing.
NOTES_DRAWN = 3.5
# Of missing the writing, and of flagging a patch that is far from any.
MISS_WEIGHT, FALSE_ALARM_WEIGHT, FALSE_ALARM_MARGIN = 0.5, 1.5, 1.0
# This is taken off its logits after training, so that it flags few of the held-out clean photos.
CAUTION = 1.5
LEFT_OUT = -30.0


def draw_rows(masks: Tensor, count: int, seed: int) -> list[int]:
    """Of masks [N, patches]."""
    weights = torch.where(masks.mean(1) > WIDE, 1, NOTES_DRAWN).cpu()
    return torch.multinomial(weights, count, True, generator=torch.Generator().manual_seed(seed)).tolist()


def spotter_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """Both are [B, patches]."""
    is_dense, grid = masks.mean(1, keepdim=True) > DENSE, math.isqrt(masks.shape[1])
    weights = torch.where(is_dense, DENSE_MASK_WEIGHT, 1.0)
    is_near = F.max_pool2d(masks.unflatten(1, (grid, grid)), 3, 1, 1).flatten(1) > 0
    found = logits.masked_fill(masks < 0.5, LEFT_OUT).amax(1)
    mistaken = logits.masked_fill(is_near | is_dense, LEFT_OUT).amax(1)
    misses = F.softplus(SURE - found) * (masks.amax(1) > 0.9)
    false_alarms = F.softplus(mistaken - SURE + FALSE_ALARM_MARGIN)
    by_patch = F.binary_cross_entropy_with_logits(logits, masks, weights)
    return by_patch + (MISS_WEIGHT * misses + FALSE_ALARM_WEIGHT * false_alarms).mean()
