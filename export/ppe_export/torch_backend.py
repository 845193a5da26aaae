"""The `torch` backend: the graphs' own modules on CUDA, compiled, and replayed as CUDA graphs.

The SDK finds it by entry point, and imports it only on a machine with an NVIDIA driver.
"""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from inspect import signature

import numpy as np
import torch
from torch import Tensor

from ppe_export.gradients import without_autograd
from ppe_export.graphs import GRAPHS
from ppe_export.graphs.spec import Networks
from ppe_models.device import choose_device
from ppe_sdk.bundle.reader import Graph
from ppe_sdk.runtimes.interface import Arrays

# Texts are padded to a multiple of this, and batches to a power of two, so that few shapes are ever recorded.
TOKEN_STEP = 16
# From this many rows a batch runs as two halves, and the first is copied back while the second is computed.
SPLIT_FROM = 4
WARM_UP_RUNS = 3

Forward = Callable[..., Tensor | tuple[Tensor, ...]]


class TorchBackend:
    precisions = ("fp16", "fp32")

    def __init__(self, device: str = "cuda") -> None:
        self._device = choose_device(device)
        self.device = torch.cuda.get_device_name(self._device) if self._device.type == "cuda" else "CPU"

    def open(self, graph: Graph, precision: str) -> "_Runner":
        spec = GRAPHS[graph.name]
        module = spec.build(Networks.of(graph.bundle, spec.parts), precision).requires_grad_(False)
        module = module.to(self._device).to(memory_format=torch.channels_last)
        probes = graph.inputs_of(graph.probes())
        names = [name for name in signature(module.forward).parameters if name in probes]
        if getattr(module, "has_gradient", False):
            module = without_autograd(module, [torch.from_numpy(probes[name]).to(self._device) for name in names])
        return _Runner(torch.compile(module) if self._device.type == "cuda" else module, names, graph, self._device)


class _Slot:
    """The buffers and the recorded graph for one set of shapes. On the CPU it runs the module as it is."""

    def __init__(self, forward: Forward, example: Arrays, device: torch.device, pool: object) -> None:
        self._forward, self._on_gpu = forward, device.type == "cuda"
        self._inputs = [torch.tensor(values, device=device) for values in example.values()]
        self._sent = [self._host(tensor) for tensor in self._inputs]
        for _ in range(WARM_UP_RUNS if self._on_gpu else 1):
            self._outputs = self._compute()
        if self._on_gpu:
            self._graph, self._computed = torch.cuda.CUDAGraph(), torch.cuda.Event()
            with torch.cuda.graph(self._graph, pool=pool, capture_error_mode="thread_local"):  # type: ignore[arg-type]
                results = self._compute()
                for kept, result in zip(self._outputs, results, strict=True):
                    kept.copy_(result)  # Out of the shared pool, which the next graph's replay overwrites.
        self.received = [self._host(tensor) for tensor in self._outputs]

    def launch(self, inputs: Arrays, copies: torch.cuda.Stream | None) -> None:
        for values, host, resident in zip(inputs.values(), self._sent, self._inputs, strict=True):
            host.numpy()[...] = values
            resident.copy_(host, non_blocking=True)
        copying: AbstractContextManager = nullcontext()
        if copies is None:
            self._outputs = self._compute()
        else:
            self._graph.replay()
            self._computed.record()
            copies.wait_event(self._computed)
            copying = torch.cuda.stream(copies)
        with copying:
            for host, resident in zip(self.received, self._outputs, strict=True):
                host.copy_(resident, non_blocking=True)

    def _compute(self) -> list[Tensor]:
        results = self._forward(*self._inputs)
        return [result.contiguous() for result in ([results] if isinstance(results, Tensor) else results)]

    def _host(self, like: Tensor) -> Tensor:
        return torch.empty(like.shape, dtype=like.dtype, pin_memory=self._on_gpu)


class _Runner:
    def __init__(self, forward: Forward, names: list[str], graph: Graph, device: torch.device) -> None:
        self.max_batch = graph.info.max_batch
        self._forward, self._names, self._info, self._device = forward, names, graph.info, device
        self._slots: dict[tuple, _Slot] = {}
        on_gpu = device.type == "cuda"
        self._work: torch.cuda.Stream | None = torch.cuda.Stream(device) if on_gpu else None
        self._copies: torch.cuda.Stream | None = torch.cuda.Stream(device) if on_gpu else None
        self._pool = torch.cuda.graph_pool_handle() if on_gpu else None

    def run(self, inputs: Mapping[str, np.ndarray]) -> Arrays:
        count = len(inputs[next(iter(self._info.inputs))])
        halves = np.array_split(np.arange(count), 2 if count >= SPLIT_FROM else 1)
        launched = []
        with torch.no_grad(), torch.cuda.stream(self._work) if self._work else nullcontext():
            try:
                for half, rows in enumerate(halves):
                    padded = self._padded(inputs, rows)
                    key = (half, *(values.shape for values in padded.values()))
                    if key not in self._slots:
                        self._slots[key] = _Slot(self._forward, padded, self._device, self._pool)
                    self._slots[key].launch(padded, self._copies)
                    launched.append((self._slots[key], len(rows)))
            finally:
                for stream in filter(None, (self._work, self._copies)):
                    stream.synchronize()
        return {
            name: np.concatenate([slot.received[i].numpy()[:rows] for slot, rows in launched])
            for i, name in enumerate(self._info.outputs)
        }

    def close(self) -> None:
        self._slots.clear()

    def _padded(self, inputs: Mapping[str, np.ndarray], rows: np.ndarray) -> Arrays:
        """In the order of the module's arguments. Extra rows repeat the last, and extra tokens are zeros."""
        rows = np.pad(rows, (0, (1 << (len(rows) - 1).bit_length()) - len(rows)), "edge")
        padded = {name: inputs[name][rows] for name in self._info.inputs}
        if "tokens" in padded:
            length, longest = padded["tokens"].shape[1], self._info.inputs["tokens"][2][0]
            padded["tokens"] = np.pad(padded["tokens"], ((0, 0), (0, min(-length % TOKEN_STEP, longest - length))))
        return {name: padded.get(name, inputs[name]) for name in self._names}
