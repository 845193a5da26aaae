"""A stand-in for `cuda.bindings.runtime`, in host memory and as strict as the real one.

Work on a stream happens only when the stream is waited for, new memory holds junk, and a captured graph replays its
addresses. Status codes and enums are the real ones, and a test checks the signatures against the real bindings.
"""

import ctypes
import functools
import threading
from collections import Counter
from types import SimpleNamespace

import numpy as np
from cuda.bindings import runtime as real

Error = real.cudaError_t


class Faults:
    """Counts calls by name, and makes the chosen one fail."""

    def __init__(self):
        self.calls = Counter()
        self.planned = None

    def strikes(self, name):
        self.calls[name] += 1
        return self.planned == (name, self.calls[name])


def api(function):
    @functools.wraps(function)
    def call(self, *arguments):
        name = function.__name__
        with self.lock:
            fails = self.faults.strikes(name)
            # As on a device, these report an error and still take effect.
            if fails and not name.endswith(("Destroy", "Free", "FreeHost", "EndCapture", "Synchronize")):
                return (Error.cudaErrorUnknown, None)
            result = function(self, *arguments)
            if fails and name == "cudaStreamEndCapture":
                del self.live[int(result)]
        if fails:
            return (Error.cudaErrorUnknown, None)
        return (Error.cudaSuccess,) if result is None else (Error.cudaSuccess, result)

    return call


class FakeCuda:
    cudaError_t = Error
    cudaMemcpyKind = real.cudaMemcpyKind
    cudaStreamCaptureMode = real.cudaStreamCaptureMode
    cudaStreamNonBlocking = real.cudaStreamNonBlocking

    def __init__(self, name="Stand-in GPU"):
        self.name, self.capability = name, (8, 9)
        self.faults = Faults()
        self.live = {}
        self.lock = threading.RLock()
        self._handles = 0

    def _make(self, handle_type, **fields):
        self._handles += 1
        self.live[self._handles] = SimpleNamespace(kind=handle_type, **fields)
        return handle_type(self._handles)

    def _get(self, handle, kind):
        assert self.live[int(handle)].kind == kind
        return self.live[int(handle)]

    def _free(self, handle, kind):
        self._get(handle, kind)
        del self.live[int(handle)]

    def _allocate(self, kind, size):
        assert size > 0
        memory = np.full(size, 0xFF, np.uint8)
        self.live[memory.ctypes.data] = SimpleNamespace(kind=kind, memory=memory)
        return memory.ctypes.data

    def memory(self, address, size, kind="device"):
        memory = self._get(address, kind).memory
        assert size <= len(memory), "past the end of an allocation"
        return memory[:size]

    def submit(self, stream, work):
        stream = self._get(stream, real.cudaStream_t)
        (stream.pending if stream.captured is None else stream.captured).append(work)

    def is_capturing(self, stream):
        return self._get(stream, real.cudaStream_t).captured is not None

    def cudaGetLastError(self):
        return (Error.cudaSuccess,)

    @api
    def cudaGetDevice(self):
        return 0

    @api
    def cudaSetDevice(self, device):
        assert device == 0

    @api
    def cudaGetDeviceProperties(self, device):
        properties = real.cudaDeviceProp()
        properties.name, properties.major, properties.minor = self.name.encode().ljust(256, b"\0"), *self.capability
        return properties

    @api
    def cudaMalloc(self, size):
        return self._allocate("device", size)

    @api
    def cudaMallocHost(self, size):
        return self._allocate("pinned", size)

    @api
    def cudaFree(self, devPtr):
        self._free(devPtr, "device")

    @api
    def cudaFreeHost(self, ptr):
        self._free(ptr, "pinned")

    @api
    def cudaStreamCreateWithFlags(self, flags):
        return self._make(real.cudaStream_t, pending=[], captured=None)

    @api
    def cudaStreamDestroy(self, stream):
        assert not self._get(stream, real.cudaStream_t).pending and not self.is_capturing(stream)
        self._free(stream, real.cudaStream_t)

    @api
    def cudaStreamSynchronize(self, stream):
        assert not self.is_capturing(stream)
        pending = self._get(stream, real.cudaStream_t).pending
        while pending:
            pending.pop(0)()

    @api
    def cudaMemcpyAsync(self, dst, src, count, kind, stream):
        up = kind == real.cudaMemcpyKind.cudaMemcpyHostToDevice

        def copy():
            self.memory(src, count, "pinned" if up else "device")
            self.memory(dst, count, "device" if up else "pinned")
            ctypes.memmove(dst, src, count)

        self.submit(stream, copy)

    @api
    def cudaStreamBeginCapture(self, stream, mode):
        assert mode == real.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal and not self.is_capturing(stream)
        self._get(stream, real.cudaStream_t).captured = []

    @api
    def cudaStreamEndCapture(self, stream):
        stream = self._get(stream, real.cudaStream_t)
        work, stream.captured = stream.captured, None
        return self._make(real.cudaGraph_t, work=work)

    @api
    def cudaGraphInstantiate(self, graph, flags):
        return self._make(real.cudaGraphExec_t, work=self._get(graph, real.cudaGraph_t).work)

    @api
    def cudaGraphLaunch(self, graphExec, stream):
        for work in self._get(graphExec, real.cudaGraphExec_t).work:
            self.submit(stream, work)

    @api
    def cudaGraphDestroy(self, graph):
        self._free(graph, real.cudaGraph_t)

    @api
    def cudaGraphExecDestroy(self, graphExec):
        self._free(graphExec, real.cudaGraphExec_t)
