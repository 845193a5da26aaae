"""Exporting a torch module as an ONNX model that every backend accepts."""

import logging
import warnings
from collections.abc import Mapping

import onnx
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn

from ppe_export.gradients import without_autograd
from ppe_export.winograd import winograd_convolutions
from ppe_sdk.bundle.manifest import GraphInfo

# The newest that TensorRT, ONNX Runtime and OpenVINO all read, with attention still made of plain operators.
OPSET = 20


def export_onnx(module: nn.Module, example: Mapping[str, Tensor], info: GraphInfo) -> onnx.ModelProto:
    dynamic = tuple(
        {0: "batch"} | {axis + 1: "length" for axis in range(len(least)) if least[axis] != most[axis]}
        for least, _, most in (info.inputs[name] for name in example if name not in info.shared)
    ) + (None,) * len(info.shared)
    if getattr(module, "has_gradient", False):
        module = without_autograd(module, list(example.values()))
    for talker in ("torch.onnx", "onnxscript"):
        logging.getLogger(talker).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), winograd_convolutions(module):
        program = torch.onnx.export(
            module,
            tuple(example.values()),
            input_names=list(example),
            output_names=list(info.outputs),
            dynamic_shapes=dynamic,
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    # The exporter notes a stack trace on each node, with this machine's paths.
    ClearMetadataAndDocStringPass()(program.model)
    return program.model_proto
