"""Rewriting a transformer's graph so that OpenVINO multiplies by most of its weights in 8-bit integers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import openvino as ov
from openvino import opset13 as ops

LARGEST = 127


def quantise(core: Any, model: Any, examples: Mapping[str, np.ndarray]) -> None:
    """Each token is scaled by its own largest value as it runs, so no picture is clipped or depends on its batch.

    `examples` only tell which channels tend to be large. Half of that imbalance is moved into the weights, as in
    SmoothQuant (Xiao et al. 2023).
    """
    products = [node for node in model.get_ordered_ops() if _is_worth_it(node)]
    products = products[len(products) // 6 :]  # Errors in the first blocks grow the most.
    peaks = [ops.reduce_max(ops.abs(node.input_value(0)), np.array([0, 1])) for node in products]
    measured = core.compile_model(ov.Model(peaks, model.get_parameters()), "CPU")(dict(examples))
    for node, peak in zip(products, measured.to_tuple(), strict=True):
        weight = _weight(node)
        balance = np.sqrt(peak.clip(1e-3) / np.abs(weight).max(0).clip(1e-6))
        node.output(0).replace(_product(ops.multiply(node.input_value(0), 1 / balance), weight * balance).output(0))
    model.validate_nodes_and_infer_types()


def _is_worth_it(node: Any) -> bool:
    """Products of many tokens with fixed weights, except those that narrow.

    Those read raw patches or an MLP's activations, and in 8 bits would take some photos' cosine below 0.99.
    """
    if node.get_type_name() != "MatMul" or node.input_value(1).get_node().get_type_name() != "Constant":
        return False
    shape, weight = node.get_input_partial_shape(0), _weight(node)
    return len(shape) == 3 and shape[1] != 1 and weight.shape[0] >= weight.shape[1]


def _weight(node: Any) -> np.ndarray:
    """[out, in]"""
    weight = node.input_value(1).get_node().get_data()
    return weight if node.get_attributes()["transpose_b"] else weight.T


def _product(x: Any, weight: np.ndarray) -> Any:
    size = ops.maximum(ops.reduce_max(ops.abs(x), np.array([-1]), True), np.float32(1e-6))
    low, high = np.float32(-(LARGEST + 1) / LARGEST), np.float32(1)
    levels = ops.fake_quantize(ops.divide(x, size), low, high, low, high, 256)
    steps = np.abs(weight).max(1, keepdims=True).clip(1e-12) / LARGEST
    integers = ops.constant(np.ascontiguousarray((weight / steps).round(), np.int8))
    return ops.multiply(ops.matmul(levels, ops.multiply(ops.convert(integers, np.float32), steps), False, True), size)
