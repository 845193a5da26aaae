"""The `torch` backend: the graphs' own modules on CUDA, compiled, and replayed as CUDA graphs.

The SDK finds it by entry point, and imports it only on a machine with an NVIDIA driver.
"""

from inspect import signature

import torch

from ppe_export.cuda_graphs import PipelinedRunner
from ppe_export.gpu_forms import use_gpu_forms
from ppe_export.gradients import without_autograd
from ppe_export.graphs import GRAPHS
from ppe_export.graphs.spec import Networks
from ppe_models.device import choose_device
from ppe_sdk.bundle.reader import Graph
from ppe_sdk.runtimes.capture_lock import CAPTURE_LOCK
from ppe_sdk.runtimes.interface import CompilerError


class TorchBackend:
    precisions = ("fp16", "fp32")

    def __init__(self, device: str = "cuda") -> None:
        self._device = choose_device(device)
        name = torch.cuda.get_device_name(self._device) if self._device.type == "cuda" else "CPU"
        self.device = f"{name} with torch {torch.__version__}"

    def open(self, graph: Graph, precision: str) -> PipelinedRunner:
        spec, probes = GRAPHS[graph.name], graph.probes()
        module = spec.build(Networks.of(graph.bundle, spec.parts), precision).requires_grad_(False)
        names = [name for name in signature(module.forward).parameters if name in probes]
        has_gradient = getattr(module, "has_gradient", False)
        if not has_gradient:
            use_gpu_forms(module)
        module = module.to(self._device).to(memory_format=torch.channels_last)
        if has_gradient:
            with CAPTURE_LOCK:
                module = without_autograd(module, [torch.from_numpy(probes[name]).to(self._device) for name in names])
        forward = torch.compile(module) if self._device.type == "cuda" else module
        runner = PipelinedRunner(forward, names, graph.info, probes, self._device)
        try:
            # torch compiles once for one row, and once for any more. No request should wait for that.
            for rows in (runner.piece_rows, 1):
                runner.run(graph.probe_inputs(rows))
        except torch._dynamo.exc.BackendCompilerFailed as error:
            raise CompilerError(f"torch.compile failed: {' '.join(str(error.inner_exception).split())}") from error
        return runner
