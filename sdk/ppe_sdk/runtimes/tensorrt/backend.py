"""TensorRT 11, or else TensorRT for RTX: finding or building the plan for this GPU."""

import logging
from importlib import import_module
from importlib.util import find_spec

from ppe_sdk.bundle.reader import Graph
from ppe_sdk.errors import BackendError
from ppe_sdk.files import short_hash
from ppe_sdk.runtimes import cache
from ppe_sdk.runtimes.tensorrt.builder import RTX, build_plan, profile_of
from ppe_sdk.runtimes.tensorrt.cuda import Device
from ppe_sdk.runtimes.tensorrt.runner import PlanRefusedError, TensorRTRunner

log = logging.getLogger(__name__)

# It has no target for Hopper or data-centre Blackwell, and on Turing no fp32 matrix product, which every graph needs.
RTX_CAPABILITIES = ("8.0", "8.6", "8.9", "12.0", "12.1")


class TensorRT:
    precisions = ("fp16", "fp32")

    def __init__(self) -> None:
        self._gpu = Device.current()
        self._flavour = "tensorrt" if find_spec("tensorrt") else RTX
        self._trt = import_module(self._flavour)
        if self._flavour != RTX and int(self._trt.__version__.split(".")[0]) < 11:
            raise BackendError(f"TensorRT {self._trt.__version__} is installed, and 11 is needed")
        if self._flavour == RTX and self._gpu.capability not in RTX_CAPABILITIES:
            raise BackendError(
                f"TensorRT for RTX cannot compile these graphs for the {self._gpu.name} (compute capability "
                f"{self._gpu.capability}): install ppe-sdk[tensorrt] or ppe-sdk[gpu]"
            )
        self.device = f"{self._gpu.name} with {self._flavour} {self._trt.__version__}"

    def open(self, graph: Graph, precision: str) -> TensorRTRunner:
        target = short_hash(self._flavour, self._trt.__version__, self._gpu.name, self._gpu.capability)
        profile = profile_of(graph)
        recipe = short_hash(target, graph.digest(precision), profile, cache.source_digest(profile_of.__module__))
        key = f"{graph.name}-tensorrt-{precision}-{recipe}"

        def runner(plan: bytes) -> TensorRTRunner:
            largest = {name: tuple(shapes[-1]) for name, shapes in profile.items()}
            kernels_key = f"{key}-kernels" if self._flavour == RTX else None
            return TensorRTRunner(self._trt, self._gpu, plan, largest, list(graph.info.outputs), kernels_key)

        if path := cache.find(key):
            try:
                return runner(path.read_bytes())
            except PlanRefusedError as error:
                log.info("%s %s: %s", graph.name, precision, error)
        plan = build_plan(self._flavour, graph, precision, self._gpu.index, f"tensorrt-timings-{target}")
        cache.store(key, plan)
        return runner(plan)
