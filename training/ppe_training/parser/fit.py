"""Fitting the parser's head to scenes."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ppe_models.device import choose_device, fast_dtype, keep_freed_memory
from ppe_models.networks.parser import Head, Parser, Trunk, lower_precision
from ppe_sdk.editing.parsing.parts import UNSURE, Part
from ppe_sdk.editing.parsing.views import VIEW_SIZE
from ppe_training.optimisation import Schedule, batch_indices, optimise
from ppe_training.parser.scenes import SceneMaker, relit
from ppe_training.resuming import ResumeState

BATCH, RATE, DECAY = 8, 2.5e-3, 0.03
# For a head that has been trained before.
FURTHER_RATE = 1.2e-3
TOKEN_LR_MULTIPLIER = 0.3
# Most steps see a part of the view, at this size. The last see all of it, as an engine will.
CROP_SIZE, WHOLE_VIEW_SHARE = 288, 0.08
# Scenes and the frozen trunk cost more than the head, so this many batches are made at once, and each is used so often.
BATCHES_A_ROUND, ECHOES = 12, 2
SMALL_PARTS = (Part.BROWS, Part.EYES, Part.IRISES, Part.LIPS, Part.MOUTH, Part.TEETH, Part.GLASSES, Part.BEARD)
SMALL_PART_WEIGHT, OVERLAP_WEIGHT = 1.5, 0.4
# Pixels in a band this wide about the hair's edge count so much more.
EDGE_WIDTH, EDGE_WEIGHT = 7, 2.0


def fit_head(
    trunk: Trunk, scenes: SceneMaker, steps: int, run: ResumeState, device: str, start: Head | None = None
) -> Head:
    keep_freed_memory()
    torch.manual_seed(0)
    where = choose_device(device)
    dtype, head = fast_dtype(where), Head(trunk.width)
    if start is not None:
        head.load_state_dict(start.state_dict())
    parser = Parser(trunk, head).to(where)
    head.to(memory_format=torch.channels_last)
    lower_precision(trunk, dtype)
    weights = torch.tensor([SMALL_PART_WEIGHT if part in SMALL_PARTS else 1.0 for part in Part], device=where)
    round_steps, round_scenes = BATCHES_A_ROUND * ECHOES, BATCHES_A_ROUND * BATCH

    def tensor(arrays: list[np.ndarray]) -> Tensor:
        return torch.from_numpy(np.stack(arrays)).to(where)

    @lru_cache(1)
    def round_of(number: int) -> tuple[list, Tensor]:
        size = VIEW_SIZE if number * round_steps >= (1 - WHOLE_VIEW_SHARE) * steps else CROP_SIZE
        count = min(round_scenes, BATCH * steps)
        made = [scenes.scene(size, np.random.default_rng([number, place])) for place in range(count)]
        batches = tensor([scene.pixels for scene in made]).split(BATCH)
        return made, torch.cat([trunk(parser.standardised(pixels)) for pixels in batches])

    def loss_at(step: int) -> Tensor:
        number, random = step // round_steps, np.random.default_rng(step)
        made, features = round_of(number)
        rows = batch_indices(step % round_steps, BATCH, len(made), number)
        pixels = parser.standardised(tensor([relit(made[row].pixels, random) for row in rows]))
        top, left = random.integers(2, size=2)
        masks = tensor([made[row].mask[top::2, left::2] for row in rows]).long()
        with torch.autocast(where.type, dtype, dtype != torch.float32):
            logits = head(pixels, features[rows], tensor([made[row].view for row in rows]))
        return _loss(logits.permute(0, 2, 3, 1).flatten(0, 2).float(), masks.flatten(), weights, _stress(masks))

    on_tokens = {id(value) for part in (head.read, head.context) for value in part.parameters()}
    groups: list[dict] = [
        {"params": [value for value in head.parameters() if id(value) not in on_tokens]},
        {
            "params": [value for value in head.parameters() if id(value) in on_tokens],
            "lr_multiplier": TOKEN_LR_MULTIPLIER,
        },
    ]
    schedule = Schedule(steps, RATE if start is None else FURTHER_RATE, decay=DECAY)
    optimise("parser", groups, loss_at, schedule, run, dict(head.named_buffers()))
    return head.eval()


def _stress(masks: Tensor) -> Tensor:
    """A weight for each pixel. Sideburns, napes and the tips of locks are all edge, and a missed one shows."""
    share = F.avg_pool2d((masks == Part.HAIR).float()[:, None], EDGE_WIDTH, 1, EDGE_WIDTH // 2, count_include_pad=False)
    is_thin = (masks == Part.HAIR) & (share[:, 0] < 0.6)
    return (1 + EDGE_WEIGHT * ((share > 0) & (share < 1))[:, 0] * (1 + 0.5 * is_thin)).flatten()


def _loss(logits: Tensor, parts: Tensor, weights: Tensor, stress: Tensor) -> Tensor:
    """Cross-entropy, and a soft Dice loss in which a small part counts as much as a large one."""
    logs, known = logits.log_softmax(1), parts != UNSURE
    parts = parts * known
    chances = logs.exp()
    right = chances.gather(1, parts[:, None])[:, 0] * known
    areas = torch.bincount(parts, known.float(), len(Part))
    overlaps = 2 * torch.zeros_like(areas).index_add(0, parts, right) / (known.float() @ chances + areas + 1)
    stress = stress * weights[parts] * known
    cross_entropy = F.nll_loss(logs, parts, reduction="none") @ stress / stress.sum()
    return cross_entropy + OVERLAP_WEIGHT * (1 - overlaps[areas > 0].mean())
