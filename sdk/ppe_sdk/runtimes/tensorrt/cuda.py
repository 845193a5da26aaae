"""The few CUDA calls that the TensorRT runner makes, each with its status checked."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from cuda.bindings import runtime as cudart

from ppe_sdk.errors import BackendError
from ppe_sdk.runtimes.capture_lock import CAPTURE_LOCK


def call(function: str, *arguments: Any) -> Any:
    """Call a function of the CUDA runtime, and return its result if it has one."""
    status, *results = getattr(cudart, function)(*arguments)
    if status != cudart.cudaError_t.cudaSuccess:
        cudart.cudaGetLastError()  # Or the next library to ask would find this error and take it for its own.
        raise BackendError(f"{function} failed with {status.name}")
    return results[0] if results else None


@dataclass(frozen=True)
class Device:
    index: int
    name: str
    capability: str

    @classmethod
    def current(cls) -> "Device":
        try:
            index = call("cudaGetDevice")
            properties = call("cudaGetDeviceProperties", index)
        except BackendError as error:
            raise BackendError(
                f"there is no usable NVIDIA GPU, or its driver is older than CUDA 13 ({error})"
            ) from error
        return cls(index, properties.name.partition(b"\0")[0].decode(), f"{properties.major}.{properties.minor}")

    @contextmanager
    def selected(self) -> Iterator[None]:
        """The current device belongs to the thread, and the caller may be using another."""
        before = call("cudaGetDevice")
        call("cudaSetDevice", self.index)
        try:
            yield
        finally:
            if before != self.index:
                call("cudaSetDevice", before)


@dataclass(frozen=True)
class Buffer:
    """Pinned host memory and device memory of one size, at addresses that never change."""

    host: int
    device: int

    def view(self, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
        memory = (ctypes.c_byte * (int(np.prod(shape)) * dtype.itemsize)).from_address(self.host)
        return np.frombuffer(memoryview(memory), dtype).reshape(shape)


class Stream:
    """A stream and what is made for it. `owner` frees all of it, last made first."""

    def __init__(self, owner: ExitStack) -> None:
        self._owner = owner
        self._stream = self._own(call("cudaStreamCreateWithFlags", cudart.cudaStreamNonBlocking), "cudaStreamDestroy")
        self.handle = int(self._stream)

    def _own(self, resource: Any, free: str) -> Any:
        self._owner.callback(call, free, resource)
        return resource

    def device_memory(self, size: int) -> int:
        return int(self._own(call("cudaMalloc", max(size, 1)), "cudaFree"))

    def buffer(self, size: int) -> Buffer:
        return Buffer(int(self._own(call("cudaMallocHost", size), "cudaFreeHost")), self.device_memory(size))

    def upload(self, buffer: Buffer, size: int) -> None:
        kind = cudart.cudaMemcpyKind.cudaMemcpyHostToDevice
        call("cudaMemcpyAsync", buffer.device, buffer.host, size, kind, self._stream)

    def download(self, buffer: Buffer, size: int) -> None:
        kind = cudart.cudaMemcpyKind.cudaMemcpyDeviceToHost
        call("cudaMemcpyAsync", buffer.host, buffer.device, size, kind, self._stream)

    def capture(self, enqueue: Callable[[], None]) -> Any:
        """Record, without running it, what `enqueue` puts on this stream. Returns a graph for `launch`."""
        with CAPTURE_LOCK:
            # Thread-local, so that other threads may allocate and copy.
            call("cudaStreamBeginCapture", self._stream, cudart.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal)
            try:
                enqueue()
            except BaseException:
                with suppress(BackendError):  # The stream is unusable until its capture is ended.
                    call("cudaGraphDestroy", call("cudaStreamEndCapture", self._stream))
                raise
            graph = call("cudaStreamEndCapture", self._stream)
        try:
            return self._own(call("cudaGraphInstantiate", graph, 0), "cudaGraphExecDestroy")
        finally:
            call("cudaGraphDestroy", graph)

    def launch(self, graph: Any) -> None:
        call("cudaGraphLaunch", graph, self._stream)

    def wait(self) -> None:
        call("cudaStreamSynchronize", self._stream)
