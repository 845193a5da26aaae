"""The least time that a network could take here, from its operations and the bytes of its weights."""

import timeit
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import openvino as ov
import torch
from openvino import opset13
from torch.utils.flop_counter import FlopCounterMode

SIDE = 2048
COPIED_BYTES = 2**28


def _best(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=20))


@cache
def peak_operations() -> float:
    """A second, in a large matrix product at OpenVINO's fastest default precision."""
    x = opset13.parameter([SIDE, SIDE], np.float32)
    values = np.random.default_rng(0).standard_normal((SIDE, SIDE), np.float32) / SIDE**0.5
    product = x
    for _ in range(4):
        product = opset13.matmul(product, opset13.constant(values), False, True)
    compiled = ov.Core().compile_model(ov.Model(product, [x]), "CPU")
    return 4 * 2 * SIDE**3 / _best(partial(compiled, values, share_outputs=True))


@cache
def peak_bytes() -> float:
    """Read a second."""
    return COPIED_BYTES / _best(torch.ones(COPIED_BYTES // 4).sum)


def floor(forward: Callable[[], object], weight_bytes: int = 0) -> float:
    with FlopCounterMode(display=False) as counter:
        forward()
    return max(counter.get_total_flops() / peak_operations(), weight_bytes / peak_bytes())
