"""Running a TensorRT plan: fixed pinned buffers, one stream, and a CUDA graph for each shape that recurs."""

import logging
import math
import weakref
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ppe_sdk.errors import BackendError
from ppe_sdk.runtimes import cache
from ppe_sdk.runtimes.interface import Arrays
from ppe_sdk.runtimes.tensorrt.cuda import Device, Stream
from ppe_sdk.runtimes.tensorrt.logger import checked, logger

log = logging.getLogger(__name__)

# Each graph holds an execution context. Shapes that turn up after this many run without one.
MAX_GRAPHS = 64

# The context that runs every shape which has no CUDA graph. The graphs' own contexts follow it.
GENERAL_CONTEXT = 0

Shapes = dict[str, tuple[int, ...]]


class PlanRefusedError(BackendError):
    """TensorRT would not load the plan, which building it again may cure."""


@dataclass
class _Objects:
    """TensorRT's objects die with their last reference, and must do so last made first.

    Nothing else may hold one, not even a variable that a traceback could keep. So a context goes by its place here.
    """

    runtime: Any = None
    engine: Any = None
    config: Any = None
    kernel_cache: Any = None
    contexts: list[Any] = field(default_factory=list)

    def free(self) -> None:
        while self.contexts:
            self.contexts.pop()
        self.kernel_cache = None
        self.config = None
        self.engine = None
        self.runtime = None


class TensorRTRunner:
    """`kernels_key` is for TensorRT for RTX: where to keep the kernels that it compiles on the device.

    That flavour swaps better kernels in as it runs, so it records its CUDA graphs itself.
    """

    def __init__(
        self, trt: Any, gpu: Device, plan: bytes, largest: Shapes, outputs: list[str], kernels_key: str | None
    ) -> None:
        self.max_batch = next(iter(largest.values()))[0]
        self._trt, self._gpu, self._inputs, self._outputs = trt, gpu, list(largest), outputs
        self._records_graphs = kernels_key is None
        self._seen: set[tuple] = set()
        self._graphs: dict[tuple, tuple[Any, Shapes]] = {}
        self._objects = _Objects()
        self._owner = ExitStack()
        self._finalizer = weakref.finalize(self, _release, gpu, self._objects, self._owner, kernels_key)
        try:
            with gpu.selected():
                self._load(plan, largest, kernels_key)
        except BaseException:
            with suppress(BackendError):
                self.close()
            raise

    def _load(self, plan: bytes, largest: Shapes, kernels_key: str | None) -> None:
        trt, objects = self._trt, self._objects
        objects.runtime = trt.Runtime(logger(trt))
        try:
            objects.engine = checked(objects.runtime.deserialize_cuda_engine(plan), "load the plan")
        except BackendError as error:
            raise PlanRefusedError(str(error)) from error
        objects.config = checked(objects.engine.create_runtime_config(), "create a runtime configuration")
        objects.config.set_execution_context_allocation_strategy(trt.ExecutionContextAllocationStrategy.USER_MANAGED)
        objects.kernel_cache = _tune_for_rtx(trt, objects.config, kernels_key) if kernels_key else None
        self._stream = Stream(self._owner)
        # The contexts take turns on one stream, so they can share their working memory.
        self._scratch_size = objects.engine.device_memory_size_v2
        self._scratch = self._stream.device_memory(self._scratch_size)
        names = self._inputs + self._outputs
        self._dtypes = {name: np.dtype(trt.nptype(objects.engine.get_tensor_dtype(name))) for name in names}
        shapes = self._set_shapes(self._new_context(), largest)
        self._buffers = {name: self._stream.buffer(self._size(name, shapes)) for name in names}
        self._set_addresses(GENERAL_CONTEXT)

    def run(self, inputs: Mapping[str, np.ndarray]) -> Arrays:
        shapes = {name: inputs[name].shape for name in self._inputs}
        key = tuple(shapes.values())
        with self._gpu.selected():
            recurs = key in self._seen and key not in self._graphs
            if recurs and self._records_graphs and len(self._graphs) < MAX_GRAPHS:
                self._record(key, shapes)
            # The shapes are checked against the profile before anything is copied into a buffer.
            graph, shapes = self._graphs.get(key) or (None, self._set_shapes(GENERAL_CONTEXT, shapes))
            self._seen.add(key)
            for name in self._inputs:
                self._buffers[name].view(shapes[name], self._dtypes[name])[...] = inputs[name]
            try:
                self._enqueue(GENERAL_CONTEXT, shapes) if graph is None else self._stream.launch(graph)
            finally:
                self._stream.wait()  # After a failure too, or the next call would write into buffers still in use.
        return {name: self._buffers[name].view(shapes[name], self._dtypes[name]).copy() for name in self._outputs}

    def close(self) -> None:
        self._finalizer()

    def _record(self, key: tuple, shapes: Shapes) -> None:
        """A graph holds its context's state, so each gets a context whose shapes never change again."""
        try:
            context = self._new_context()
            shapes = self._set_shapes(context, shapes)
            self._set_addresses(context)
            try:
                self._enqueue(context, shapes)  # New shapes bring work that cannot be captured.
            finally:
                self._stream.wait()
            self._graphs[key] = (self._stream.capture(lambda: self._enqueue(context, shapes)), shapes)
        except BackendError as error:
            self._records_graphs = False
            log.warning("going on without further CUDA graphs, which costs only speed: %s", error)

    def _new_context(self) -> int:
        """Returns its place among the contexts."""
        objects = self._objects
        objects.contexts.append(checked(objects.engine.create_execution_context(objects.config), "create a context"))
        objects.contexts[-1].set_device_memory(self._scratch, self._scratch_size)
        return len(objects.contexts) - 1

    def _set_shapes(self, context: int, inputs: Shapes) -> Shapes:
        """Returns the shapes of the outputs too."""
        for name, shape in inputs.items():
            checked(self._objects.contexts[context].set_input_shape(name, shape), f"take {name} of shape {list(shape)}")
        outputs = {
            name: _dimensions(self._objects.contexts[context].get_tensor_shape(name), name) for name in self._outputs
        }
        return inputs | outputs

    def _set_addresses(self, context: int) -> None:
        for name, buffer in self._buffers.items():
            checked(self._objects.contexts[context].set_tensor_address(name, buffer.device), f"bind {name}")

    def _enqueue(self, context: int, shapes: Shapes) -> None:
        for name in self._inputs:
            self._stream.upload(self._buffers[name], self._size(name, shapes))
        checked(self._objects.contexts[context].execute_async_v3(self._stream.handle), "run the engine")
        for name in self._outputs:
            self._stream.download(self._buffers[name], self._size(name, shapes))

    def _size(self, name: str, shapes: Shapes) -> int:
        return math.prod(shapes[name]) * self._dtypes[name].itemsize


def _dimensions(dims: Any, name: str) -> tuple[int, ...]:
    # An invalid Dims has length -1, which len() refuses to return.
    checked(dims.__len__() > 0 and min(dims) > 0, f"work out the shape of {name}")
    return tuple(dims)


def _tune_for_rtx(trt: Any, config: Any, key: str) -> Any:
    """Returns the kernel cache, which must outlive the contexts."""
    kernels = checked(config.create_runtime_cache(), "create a kernel cache")
    if (path := cache.find(key)) and not kernels.deserialize(path.read_bytes()):
        log.info("the stored kernels are for another driver, and will be compiled again")
    checked(config.set_runtime_cache(kernels), "use a kernel cache")
    config.cuda_graph_strategy = trt.CudaGraphStrategy.WHOLE_GRAPH_CAPTURE
    return kernels


def _release(gpu: Device, objects: _Objects, owner: ExitStack, kernels_key: str | None) -> None:
    with ExitStack() as steps:  # Every step runs, even if an earlier one fails.
        with suppress(BackendError):
            steps.enter_context(gpu.selected())
        steps.enter_context(owner)
        steps.callback(objects.free)
        if kernels_key is not None and objects.contexts:
            _store_kernels(kernels_key, objects.kernel_cache.serialize())


def _store_kernels(key: str, blob: Any) -> None:
    """A function of its own, so that the blob dies before the objects that made it."""
    if blob is not None:
        cache.store(key, memoryview(blob))
