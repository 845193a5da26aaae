"""YuNet as ONNX: its authors' file from the hub or, where that is out of reach, made from the weights in their wheel.

That wheel is for an older Python. It is neither installed nor run: its C++ library is only read, as numbers.
"""

import zipfile
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from ppe_models import weights
from ppe_sdk.errors import ModelError

LIBRARY, FIRST_ARRAY = "yuface/libfacedetection.so", 0x11240
# The backbone's widths, stage by stage. Each step is a pointwise convolution and then a depthwise one.
STAGES = ((16, 16), (16, 16, 32, 32, 64), (64, 64, 64), (64, 64, 64), (64, 64, 64))
STRIDES, WIDTH = (8, 16, 32), 64
HEADS = {"cls": 1, "bbox": 4, "obj": 1, "kps": 10}


def detector_onnx() -> bytes:
    try:
        return weights.YUNET.find().read_bytes()
    except ModelError:
        if weights.YUNET.on_disk() or not weights.YUNET_WHEEL.on_disk():
            raise
    return from_wheel()


def from_wheel() -> bytes:
    """With the inputs and outputs that OpenCV's `FaceDetectorYN` expects."""
    with zipfile.ZipFile(weights.YUNET_WHEEL.find()) as wheel:
        arrays = _arrays(wheel.read(LIBRARY))
    nodes: list[NodeProto] = []
    constants, outputs = [], []

    def node(kind: str, *inputs: str | np.ndarray, name: str = "", **attributes: Any) -> str:
        names = [one if isinstance(one, str) else f"{len(nodes)}.{place}" for place, one in enumerate(inputs)]
        for one, given in zip(inputs, names, strict=True):
            if not isinstance(one, str):
                constants.append(numpy_helper.from_array(one, given))
        nodes.append(helper.make_node(kind, names, [name or str(len(nodes))], **attributes))
        return nodes[-1].output[0]

    def convolved(x: str, kernels: np.ndarray, bias: np.ndarray, **attributes: Any) -> str:
        size = kernels.shape[-1]
        return node("Conv", x, kernels, bias, kernel_shape=[size] * 2, pads=[size // 2] * 4, **attributes)

    def separable(x: str, pointwise: np.ndarray, bias: np.ndarray, depthwise: np.ndarray, last: np.ndarray) -> str:
        x = convolved(x, pointwise[..., None, None], bias)
        return convolved(x, depthwise.T.reshape(-1, 1, 3, 3), last, group=len(last))

    def next_layer() -> list[np.ndarray]:
        return [next(arrays) for _ in range(4)]

    stem = next(arrays)[:, :27].reshape(-1, 3, 3, 3).transpose(0, 3, 1, 2)
    x, levels = node("Relu", convolved("input", stem, next(arrays), strides=[2, 2])), []
    for number, widths in enumerate(STAGES):
        x = node("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2]) if number else x
        for _ in pairwise(widths):
            x = node("Relu", separable(x, *next_layer()))
        levels.append(x)
    merged: list[str] = []
    for level, layer in reversed([(level, next_layer()) for level in levels[-len(STRIDES) :]]):
        if merged:
            doubled = node(
                "Resize", merged[0], np.empty(0, np.float32), np.array([1, 1, 2, 2], np.float32), mode="nearest"
            )
            level = node("Add", level, doubled)
        merged.insert(0, node("Relu", separable(level, *layer)))
    for head, width in HEADS.items():
        for stride, level in zip(STRIDES, merged, strict=True):
            x = node("Transpose", separable(level, *next_layer()), perm=[0, 2, 3, 1])
            x = node(
                "Reshape", node("Sigmoid", x) if width == 1 else x, np.array([1, -1, width]), name=f"{head}_{stride}"
            )
            outputs.append(helper.make_tensor_value_info(x, TensorProto.FLOAT, [1, None, width]))
    picture = helper.make_tensor_value_info("input", TensorProto.FLOAT, [1, 3, "height", "width"])
    graph = helper.make_graph(nodes, "YuNet", [picture], outputs, constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 11)], ir_version=7).SerializeToString()


def _arrays(library: bytes) -> Iterator[np.ndarray]:
    """In the network's order. The compiler laid them out last first, each at a multiple of its size or of 32 bytes."""
    steps = [pair for widths in STAGES for pair in pairwise(widths)] + [(WIDTH, WIDTH)] * len(STRIDES)
    steps += [(WIDTH, width) for width in HEADS.values() for _ in STRIDES]
    shapes = [(16, 32), (16,)] + [one for a, b in steps for one in ((b, a), (b,), (9, b), (b,))]
    offset, found = FIRST_ARRAY, []
    for shape in reversed(shapes):
        count = int(np.prod(shape))
        offset += -offset % min(4 * count, 32)
        found.append(np.frombuffer(library, "<f4", count, offset).reshape(shape))
        offset += 4 * count
    return reversed(found)
