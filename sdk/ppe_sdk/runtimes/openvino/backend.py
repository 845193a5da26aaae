"""OpenVINO on the CPU. It makes bf16 engines from the fp32 graphs."""

import io
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import openvino as ov

from ppe_sdk.bundle.reader import Graph
from ppe_sdk.files import short_hash
from ppe_sdk.runtimes import cache
from ppe_sdk.runtimes.interface import Arrays
from ppe_sdk.runtimes.openvino import workarounds
from ppe_sdk.runtimes.threads import thread_limit


class OpenVINO:
    def __init__(self) -> None:
        self._core = ov.Core()
        # The first question loads the CPU plugin. That gives the thread a signal stack, and may leave it in place once
        # it is freed, so that the next Ctrl-C is a segmentation fault. So it is asked on a thread that ends here.
        with ThreadPoolExecutor(1) as thread:
            self._capabilities = thread.submit(self._core.get_property, "CPU", "OPTIMIZATION_CAPABILITIES").result()
        self.device = self._core.get_property("CPU", "FULL_DEVICE_NAME").strip()
        # Its int8 products are quick only with VNNI, which every CPU with bf16 has.
        self.precisions = ["int8", "bf16", "fp32"] if "BF16" in self._capabilities else ["fp32", "int8"]

    def open(self, graph: Graph, precision: str) -> "_Runner":
        batch = min(graph.info.cpu_batch, graph.info.max_batch)
        stored = "int8" if precision == "int8" else "fp32"
        hint = "bf16" if precision != "fp32" and "bf16" in self.precisions else "f32"
        # Pinned threads would make two processes on one machine fight for the same cores.
        config = {"INFERENCE_PRECISION_HINT": hint, "ENABLE_CPU_PINNING": False}
        config |= {"INFERENCE_NUM_THREADS": thread_limit()} if thread_limit() else {}
        recipe = [graph.digest(stored), batch, config, ov.get_version(), self.device, self._capabilities]
        recipe += [cache.source_digest(module) for module in (__name__, workarounds.__name__)]
        key = f"{graph.name}-openvino-{precision}-{short_hash(*recipe)}"
        if path := cache.find(key):
            blob = ov.Tensor(np.memmap(path, np.uint8, "c"), shared_memory=True)
            return _Runner(self._core.import_model(blob, "CPU", config), batch, blob)

        model = self._core.read_model(graph.file(stored))
        workarounds.unshare_square_weights(model)
        if batch == 1:  # Fixed shapes get better kernels.
            shapes = {name: list(model.input(name).partial_shape)[1:] for name in graph.info.inputs}
            model.reshape({name: ov.PartialShape([1, *shape]) for name, shape in shapes.items()})
        workarounds.keep_noise_and_bias_apart(model)
        compiled = self._core.compile_model(model, "CPU", config)
        exported = io.BytesIO()
        compiled.export_model(exported)
        cache.store(key, exported.getbuffer())
        return _Runner(compiled, batch)


class _Runner:
    def __init__(self, compiled: Any, max_batch: int, blob: Any = None) -> None:
        self.max_batch = max_batch
        self._request = compiled.create_infer_request()
        self._blob = blob  # An imported model reads its weights from here.

    def run(self, inputs: Mapping[str, np.ndarray]) -> Arrays:
        return {port.any_name: values for port, values in self._request.infer(dict(inputs)).items()}

    def close(self) -> None:
        self._request = None
        self._blob = None
