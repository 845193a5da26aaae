"""The ways in which a user could run a published network without us, and a row that sets us beside the fastest."""

import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import onnxruntime
import openvino
import torch
from torch import Tensor, nn

from benchmarks.timing import ROUNDS, ms, race

HEADER = ["Work", "Ours", "Fastest peer", "Its time", "Ratio", "Other peers", "Floor", "Ours over the floor"]
HAS_BF16 = "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")

Forward = Callable[[Tensor], Any]


def on_openvino(module: nn.Module, example: Tensor) -> Forward:
    """At the example's shape. OpenVINO takes bf16 by itself where the CPU has it."""
    converted = openvino.convert_model(torch.export.export(module, (example,)), input=list(example.shape))
    compiled = openvino.Core().compile_model(converted, "CPU")
    return lambda values: compiled(values.numpy())[0]


def exported(module: nn.Module, example: Tensor, path: Path) -> dict[str, Forward]:
    """A plain ONNX export, on each runtime."""
    logging.getLogger("onnxscript").setLevel(logging.ERROR)
    torch.onnx.export(module.eval(), (example,), path, input_names=["x"], verbose=False)
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Or it would slow whoever runs next.
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    compiled = openvino.Core().compile_model(path, "CPU")
    return {
        "ONNX Runtime": lambda values: session.run(None, {"x": values.numpy()})[0],
        "OpenVINO": lambda values: compiled(values.numpy())[0],
    }


def on_torch(module: nn.Module, compiles: bool) -> dict[str, Forward]:
    """In bf16 where the CPU has it."""
    network = torch.compile(module, dynamic=False, options={"freezing": True}) if compiles else module

    def forward(values: Tensor) -> Tensor:
        with torch.no_grad(), torch.autocast("cpu", torch.bfloat16, enabled=HAS_BF16):
            return network(values)

    return {"torch.compile" if compiles else "eager torch": forward}


def beside(
    work: str, ours: Callable[[], object], peers: Mapping[str, Callable[[], object]], floor: float, rounds: int = ROUNDS
) -> Sequence[object]:
    seconds, *theirs = race(ours, *peers.values(), rounds=rounds)
    (least, fastest), *rest = sorted(zip(theirs, peers, strict=True))
    others = ", ".join(f"{name} {time / seconds:.1f}×" for time, name in rest)
    return (
        work,
        ms(seconds),
        fastest,
        ms(least),
        f"{least / seconds:.2f}×",
        others,
        ms(floor),
        f"{seconds / floor:.2f}×",
    )
