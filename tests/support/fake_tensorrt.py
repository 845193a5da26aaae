"""A stand-in for the TensorRT bindings that really computes, through ONNX Runtime, in `fake_cuda`'s memory.

Like the real ones it reports failure by False, None or -1. A test checks its names and parameters against the real
bindings. A plan is a note of the ONNX file, the profile, and the GPU and version it was built for. The builder runs in
another process, so it is steered by variables: FAKE_GPU, FAKE_VERSION, and FAKE_FAULT (a call's name, or "crash").
"""

import enum
import json
import math
import os
import weakref
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime

# Set by the tests: the FakeCuda in use, and what makes a session of an ONNX file.
gpu = None
open_session = cache(lambda path: onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"]))
alive = weakref.WeakSet()

BuilderFlag = enum.Enum("BuilderFlag", "TF32")
ComputeCapability = enum.Enum("ComputeCapability", "CURRENT")
CudaGraphStrategy = enum.Enum("CudaGraphStrategy", "DISABLED WHOLE_GRAPH_CAPTURE")
ExecutionContextAllocationStrategy = enum.Enum("ExecutionContextAllocationStrategy", "STATIC USER_MANAGED")
_TYPES = {"tensor(float)": np.float32, "tensor(uint8)": np.uint8, "tensor(int32)": np.int32}
_SCRATCH = 1024


def _target():
    return [os.environ["FAKE_GPU"], os.environ["FAKE_VERSION"]]


def _fails(name):
    return gpu.faults.strikes(name) if gpu else os.environ.get("FAKE_FAULT") == name


def nptype(trt_type):
    return _TYPES[trt_type]


class ILogger:
    Severity = enum.Enum("Severity", "INTERNAL_ERROR ERROR WARNING")


class IProgressMonitor:
    pass


class ITimingCache:
    def __init__(self, content):
        self._content = content

    def serialize(self):
        return self._content + b"timed;"


class IOptimizationProfile:
    def __init__(self):
        self._shapes = {}

    def set_shape(self, input, min, opt, max):
        assert all(a <= b <= c for a, b, c in zip(min, opt, max, strict=True))
        self._shapes[input] = [min, max]


class IBuilderConfig:
    progress_monitor = None
    num_compute_capabilities = 0

    def clear_flag(self, flag):
        self._cleared = flag

    def add_optimization_profile(self, profile):
        self._profile = profile._shapes
        return -1 if _fails("add_optimization_profile") else 0

    def create_timing_cache(self, serialized_timing_cache):
        return None if _fails("create_timing_cache") else ITimingCache(serialized_timing_cache)

    def set_timing_cache(self, cache, ignore_mismatch):
        return not _fails("set_timing_cache")

    def set_compute_capability(self, compute_capability, index):
        return index < self.num_compute_capabilities and not _fails("set_compute_capability")


class Builder:
    def __init__(self, logger):
        self._logger = logger

    def create_network(self, flags=0):
        return None if _fails("create_network") else {}

    def create_builder_config(self):
        return None if _fails("create_builder_config") else IBuilderConfig()

    def create_optimization_profile(self):
        return None if _fails("create_optimization_profile") else IOptimizationProfile()

    def build_serialized_network(self, network, config):
        assert config._cleared == BuilderFlag.TF32
        if _fails("crash"):
            os.abort()
        if _fails("build_serialized_network"):
            self._logger.log(ILogger.Severity.ERROR, "no tactic fits")
            return None
        config.progress_monitor.phase_start("Building engine", None, 1)
        assert config.progress_monitor.step_complete("Building engine", 0)
        config.progress_monitor.phase_finish("Building engine")
        return json.dumps({"onnx": network["onnx"], "profile": config._profile, "target": _target()}).encode()


class OnnxParser:
    num_errors = 1

    def __init__(self, network, logger):
        self._network = network

    def parse_from_file(self, model):
        self._network["onnx"] = model
        return Path(model).is_file() and not _fails("parse_from_file")

    def get_error(self, index):
        return "In node 7: unsupported operator"


class _Child:
    """Its parent must outlive it, and only the caller sees to that."""

    def __init__(self, parent):
        self._parent = weakref.ref(parent)
        alive.add(self)


class Runtime:
    def __init__(self, logger):
        alive.add(self)

    def deserialize_cuda_engine(self, serialized_engine):
        plan = json.loads(serialized_engine)
        assert plan["target"] == _target(), "a plan for another GPU or version was loaded"
        return None if _fails("deserialize_cuda_engine") else ICudaEngine(self, plan)


class ICudaEngine(_Child):
    device_memory_size_v2 = _SCRATCH

    def __init__(self, runtime, plan):
        super().__init__(runtime)
        self._profile, self._session = plan["profile"], open_session(plan["onnx"])
        self._ports = {port.name: port for port in self._session.get_inputs() + self._session.get_outputs()}
        self._outputs = [port.name for port in self._session.get_outputs()]

    def get_tensor_dtype(self, name):
        return self._ports[name].type

    def create_runtime_config(self):
        return None if _fails("create_runtime_config") else IRuntimeConfig(self)

    def create_execution_context(self, runtime_config):
        assert runtime_config._strategy == ExecutionContextAllocationStrategy.USER_MANAGED
        return None if _fails("create_execution_context") else IExecutionContext(self)


class IRuntimeCache:
    def deserialize(self, blob):
        assert blob == b"kernels"
        return not _fails("deserialize")

    def serialize(self):
        return None if _fails("serialize") else b"kernels"


class IRuntimeConfig(_Child):
    cuda_graph_strategy = CudaGraphStrategy.DISABLED

    def set_execution_context_allocation_strategy(self, strategy):
        self._strategy = strategy

    def create_runtime_cache(self):
        return None if _fails("create_runtime_cache") else IRuntimeCache()

    def set_runtime_cache(self, cache):
        return not _fails("set_runtime_cache")


class IExecutionContext(_Child):
    def __init__(self, engine):
        super().__init__(engine)
        self._shapes, self._addresses, self._warmed = {}, {}, None

    def set_device_memory(self, memory, size):
        assert size >= _SCRATCH
        self._scratch = memory

    def set_input_shape(self, name, shape):
        least, most = self._parent()._profile[name]
        if _fails("set_input_shape") or not all(a <= b <= c for a, b, c in zip(least, shape, most, strict=True)):
            return False
        self._shapes[name] = tuple(shape)
        return True

    def get_tensor_shape(self, name):
        return (-1,) if _fails("get_tensor_shape") else self._shape(name)

    def _shape(self, name):
        batch = next(iter(self._shapes.values()))[0]
        return self._shapes.get(name) or (batch, *self._parent()._ports[name].shape[1:])

    def set_tensor_address(self, name, memory):
        if _fails("set_tensor_address"):
            return False
        self._addresses[name] = memory
        return True

    def execute_async_v3(self, stream_handle):
        if _fails("execute_async_v3"):
            return False
        state = (dict(self._shapes), dict(self._addresses))
        assert self._warmed == state or not gpu.is_capturing(stream_handle), "captured before a first run"
        self._warmed = state
        context = weakref.ref(self)
        gpu.submit(stream_handle, lambda: context()._compute(state))
        return True

    def _compute(self, state):
        assert state == (self._shapes, self._addresses), "the context changed under a graph or a pending run"
        engine = self._parent()
        assert engine._parent() is not None, "the runtime was destroyed before its engine"
        gpu.memory(self._scratch, _SCRATCH)

        def tensor(name):
            dtype, shape = np.dtype(nptype(engine.get_tensor_dtype(name))), self._shape(name)
            return gpu.memory(self._addresses[name], math.prod(shape) * dtype.itemsize).view(dtype).reshape(shape)

        results = engine._session.run(engine._outputs, {name: tensor(name) for name in self._shapes})
        for name, values in zip(engine._outputs, results, strict=True):
            tensor(name)[...] = values
