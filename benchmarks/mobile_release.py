"""MobileStyleGAN as its author released it: OpenVINO IR, run as it is."""

import zipfile
from typing import Any

import numpy as np
import openvino as ov

from ppe_models import weights
from ppe_models.checkpoints.mobile_wheel import IR_FOLDER


def compile_release(network: str, precision: str) -> Any:
    """`network` is Mapping or Synthesis, and `precision` f32 or bf16."""
    with zipfile.ZipFile(weights.MOBILE.find()) as wheel:
        graph, blob = (wheel.read(f"{IR_FOLDER}/{network}Network.{ending}") for ending in ("xml", "bin"))
    core = ov.Core()
    model = core.read_model(graph, ov.Tensor(np.frombuffer(blob, np.uint8).copy()))
    return core.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": precision})
