"""Changes to a graph that leave its results as they are, and keep OpenVINO's compiler from mishandling it."""

from typing import Any

import numpy as np
import openvino as ov
from openvino import opset13 as ops

# Smaller noise is not worth keeping apart.
LEAST_NOISE_SIZE = 16


def unshare_square_weights(model: Any) -> None:
    """On AVX2, OpenVINO packs a matrix once for all its users, even if one of them takes it transposed."""
    for node in model.get_ops():
        weight = node.input_value(0).get_node() if node.get_type_name() == "Convert" else node
        if weight.get_type_name() == "Constant" and len(shape := weight.shape) == 2 and shape[0] == shape[1]:
            for user in list(node.output(0).get_target_inputs())[1:]:
                values = weight.get_data().astype(node.get_element_type().to_dtype())
                user.replace_source_output(ov.op.Constant(values).output(0))


def keep_noise_and_bias_apart(model: Any) -> None:
    """OpenVINO would add a layer's noise and its bias into one constant as large as the layer's output.

    For a generator that is hundreds of megabytes, to store and to read for each picture. So each bias is multiplied by
    a 1 that comes from an input, and is no constant.
    """
    first = model.get_parameters()[0]
    values = ops.convert(ops.reshape(first, np.array([1, 1, 1, -1]), False), np.float32)
    one = ops.clamp(ops.reduce_max(values, np.array([3]), True), 1.0, 1.0)
    for outer in model.get_ops():
        if outer.get_type_name() == "Add" and (inner := outer.input_value(0).get_node()).get_type_name() == "Add":
            bias, noise = sorted((node.input_value(1) for node in (inner, outer)), key=_is_noise)
            if _is_noise(noise):
                outer.output(0).replace(
                    ops.add(ops.add(inner.input_value(0), noise), ops.multiply(bias, one)).output(0)
                )


def _is_noise(value: Any) -> bool:
    shape = value.get_partial_shape()
    if not shape.is_static or len(shape) != 4:
        return False
    _, channels, height, _ = shape.to_shape()
    return channels == 1 and height >= LEAST_NOISE_SIZE
