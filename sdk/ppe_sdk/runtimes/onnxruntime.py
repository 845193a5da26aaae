"""ONNX Runtime, on the CPU and on CUDA."""

import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from typing import Any

import numpy as np
import onnxruntime as ort

from ppe_sdk.bundle.reader import Graph
from ppe_sdk.errors import BackendError
from ppe_sdk.runtimes.interface import Arrays
from ppe_sdk.runtimes.threads import thread_limit

CUDA = "CUDAExecutionProvider"
CUDA_OPTIONS = {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}
FATAL_ONLY = 4


def _session(graph: Graph, precision: str, provider: str | tuple[str, dict]) -> Any:
    options = ort.SessionOptions()
    options.log_severity_level = FATAL_ONLY  # Errors are raised anyway.
    options.intra_op_num_threads = thread_limit()
    # Each session has its own threads, and idle ones that spin would slow the session that runs next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return ort.InferenceSession(graph.file(precision), options, providers=[provider], enable_fallback=0)


class OnnxRuntimeCpu:
    device = "CPU"
    precisions = ("int8", "fp32")

    def open(self, graph: Graph, precision: str) -> "_CpuRunner":
        session = _session(graph, precision, "CPUExecutionProvider")
        return _CpuRunner(session, graph, min(graph.info.cpu_batch, graph.info.max_batch))


class OnnxRuntimeCuda:
    device = "CUDA device 0"
    precisions = ("fp16", "fp32")

    def __init__(self) -> None:
        if CUDA not in ort.get_available_providers():
            raise BackendError("this onnxruntime has no CUDA provider: install ppe-sdk[gpu] in place of ppe-sdk[cpu]")
        with redirect_stdout(sys.stderr):  # It prints what it cannot find.
            ort.preload_dlls()

    def open(self, graph: Graph, precision: str) -> "_CudaRunner":
        # `disable_cpu_ep_fallback` is no use here: the shape arithmetic of a dynamic batch belongs on the CPU.
        session = _session(graph, precision, (CUDA, CUDA_OPTIONS))
        if session.get_providers()[0] != CUDA:
            raise BackendError("ONNX Runtime could not start CUDA and would run on the CPU: check the GPU and cuDNN")
        return _CudaRunner(session, graph, graph.info.max_batch)


class _CpuRunner:
    def __init__(self, session: Any, graph: Graph, max_batch: int) -> None:
        self._session, self._outputs, self.max_batch = session, list(graph.info.outputs), max_batch

    def run(self, inputs: Mapping[str, np.ndarray]) -> Arrays:
        return dict(zip(self._outputs, self._execute(inputs), strict=True))

    def _execute(self, inputs: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        return self._session.run(self._outputs, inputs)

    def close(self) -> None:
        self._session = None


class _CudaRunner(_CpuRunner):
    def _execute(self, inputs: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        # A binding keeps its outputs' shapes, so each call has its own. The memory comes from the session's arena.
        binding = self._session.io_binding()
        for name, values in inputs.items():
            binding.bind_cpu_input(name, values)
        for name in self._outputs:
            binding.bind_output(name, "cuda")
        # The run waits for its own stream. `synchronize_outputs` would wait for the whole device, which CUDA forbids
        # while another thread records a graph.
        self._session.run_with_iobinding(binding)
        return binding.copy_outputs_to_cpu()
