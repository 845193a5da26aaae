"""Rounding a linear layer's weights to 8 bits, so that its outputs change little."""

import torch
from torch import Tensor

LARGEST = 127
# Without VNNI, a CPU adds each two neighbouring products in 16 bits, which saturate. With weights whose pairs add up to
# at most this, that takes two inputs near the top of their range at once.
LARGEST_PAIR = 144
# So many inputs' weights are rounded at once.
GROUP = 16
# The examples are few and are no photos, so this share of their variance is taken to be in every direction.
DAMPING = 0.3


def round_weight(weight: Tensor, examples: Tensor) -> tuple[Tensor, Tensor]:
    """int8 [in,out] and its steps [out], from a weight [out,in] and examples of its inputs [N,in].

    Each group's error is taken back by the weights not yet rounded, as far as their inputs go with its own (Frantar
    et al. 2023, GPTQ).
    """
    pairs = weight[:, 0:-1:2] + weight[:, 1::2]
    steps = torch.maximum(weight.abs().amax(1) / LARGEST, pairs.abs().amax(1) / LARGEST_PAIR)
    steps = steps.clamp_min(1e-4 * steps.max())
    covariance = examples.T.cov()
    covariance.diagonal().add_(DAMPING * covariance.diagonal().mean() + 1e-12)
    factor, exact = torch.linalg.cholesky(covariance), (weight / steps[:, None]).T.contiguous()
    levels, errors = torch.empty_like(exact, dtype=torch.int8), torch.empty_like(exact)
    for start in reversed(range(0, len(exact), GROUP)):
        group, done = slice(start, start + GROUP), slice(start + GROUP, None)
        owed = torch.linalg.solve_triangular(factor[group, group].T, factor[done, group].T @ errors[done], upper=True)
        levels[group] = (exact[group] + owed).round().clamp(-LARGEST, LARGEST)
        errors[group] = exact[group] - levels[group]
    return levels, steps
