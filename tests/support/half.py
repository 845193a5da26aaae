"""Runs an ONNX graph with every tensor in the type that the graph gives it.

ONNX Runtime's CPU provider would run an fp16 graph in fp32. The reference evaluator does not, and torch stands in
for its slow operators: like a GPU's tensor cores, they take fp16, sum in fp32 and round the result to fp16.
"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import torch
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun
from torch.nn import functional as F


def _summed_in_fp32(function, *arrays):
    assert len({array.dtype for array in arrays if array is not None}) == 1
    result = function(*(None if array is None else torch.tensor(array.copy()).float() for array in arrays))
    return (result.numpy().astype(arrays[0].dtype),)


class Conv(OpRun):
    op_domain = ""

    def _run(self, x, w, b=None, *, group, pads, strides, **_):
        return _summed_in_fp32(lambda *t: F.conv2d(*t, strides or 1, (pads or [0, 0])[:2], 1, group), x, w, b)


class ConvTranspose(OpRun):
    op_domain = ""

    def _run(self, x, w, b=None, *, group, pads, strides, **_):
        return _summed_in_fp32(lambda *t: F.conv_transpose2d(*t, strides, (pads or [0, 0])[:2], 0, group), x, w, b)


class MatMul(OpRun):
    op_domain = ""

    def _run(self, a, b):
        return _summed_in_fp32(torch.matmul, a, b)


class Gemm(OpRun):
    op_domain = ""

    def _run(self, a, b, c=None, *, alpha, beta, transA, transB):
        assert (alpha, beta, transA) == (1, 1, 0)
        return _summed_in_fp32(F.linear, a, b if transB else b.T, c)


class Resize(OpRun):
    op_domain = ""

    def _run(self, x, roi, scales=None, sizes=None, *, mode, coordinate_transformation_mode, **_):
        assert (mode, "half_pixel" in coordinate_transformation_mode) == ("linear", True)
        size = sizes[2:] if sizes is not None else (x.shape[2:] * scales[2:]).astype(int)
        return _summed_in_fp32(lambda t: F.interpolate(t, size.tolist(), mode="bilinear"), x)


class Gelu(OpRun):
    op_domain = ""

    def _run(self, x, *, approximate):
        return _summed_in_fp32(lambda t: F.gelu(t, approximate=approximate), x)


class HalfSession:
    def __init__(self, path):
        model = onnx.load(path, load_external_data=False)
        # onnx will not read weights from a file with several links, as those of the tests' bundles have.
        with TemporaryDirectory() as folder:
            external = (entry for tensor in model.graph.initializer for entry in tensor.external_data)
            for name in {entry.value for entry in external if entry.key == "location"}:
                shutil.copy(Path(path).with_name(name), folder)
            onnx.load_external_data_for_model(model, folder)
        self._evaluator = ReferenceEvaluator(model, new_ops=[Conv, ConvTranspose, MatMul, Gemm, Resize, Gelu])

    def run(self, names, inputs):
        with np.errstate(all="ignore"):
            return self._evaluator.run(names, dict(inputs))

    def tensors(self, inputs):
        """Every tensor of the run, by name."""
        with np.errstate(all="ignore"):
            return self._evaluator.run(None, dict(inputs), intermediate=True)
