"""OpenVINO on the CPU. It makes bf16 and int8 engines from the fp32 graphs."""

import io
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import openvino as ov

from ppe_sdk.bundle.layout import probes_file
from ppe_sdk.bundle.reader import Graph
from ppe_sdk.files import short_hash
from ppe_sdk.runtimes import cache
from ppe_sdk.runtimes.interface import Arrays
from ppe_sdk.runtimes.openvino.int8 import quantise
from ppe_sdk.runtimes.threads import thread_limit

HINTS = {"bf16": "bf16", "fp32": "f32"}


class OpenVINO:
    def __init__(self) -> None:
        self._core = ov.Core()
        # The first question loads the CPU plugin. That gives the thread a signal stack, and may leave it in place once
        # it is freed, so that the next Ctrl-C is a segmentation fault. So it is asked on a thread that ends here.
        with ThreadPoolExecutor(1) as thread:
            self._capabilities = thread.submit(self._core.get_property, "CPU", "OPTIMIZATION_CAPABILITIES").result()
        self.device = self._core.get_property("CPU", "FULL_DEVICE_NAME").strip()
        self.precisions = ["bf16", "fp32", "int8"] if "BF16" in self._capabilities else ["fp32", "int8"]

    def open(self, graph: Graph, precision: str) -> "_Runner":
        batch = min(graph.info.cpu_batch, graph.info.max_batch)
        hint = HINTS[self.precisions[0] if precision == "int8" else precision]
        # Pinned threads would make two processes on one machine fight for the same cores.
        config = {"INFERENCE_PRECISION_HINT": hint, "ENABLE_CPU_PINNING": False}
        config |= {"INFERENCE_NUM_THREADS": thread_limit()} if thread_limit() else {}
        recipe = [graph.digest("fp32"), batch, config, ov.get_version(), self.device, self._capabilities]
        recipe.append(cache.source_digest(__name__))
        if precision == "int8":
            recipe += [cache.source_digest(quantise.__module__), graph.bundle.digest(probes_file(graph.name))]
        key = f"{graph.name}-openvino-{precision}-{short_hash(*recipe)}"
        if path := cache.find(key):
            blob = ov.Tensor(np.memmap(path, np.uint8, "c"), shared_memory=True)
            return _Runner(self._core.import_model(blob, "CPU", config), batch, blob)

        model = self._core.read_model(graph.file("fp32"))
        _unshare_square_weights(model)
        if precision == "int8":
            quantise(self._core, model, graph.inputs_of(graph.probes()))
        if batch == 1:  # Fixed shapes get better kernels.
            shapes = {name: list(model.input(name).partial_shape)[1:] for name in graph.info.inputs}
            model.reshape({name: ov.PartialShape([1, *shape]) for name, shape in shapes.items()})
        compiled = self._core.compile_model(model, "CPU", config)
        exported = io.BytesIO()
        compiled.export_model(exported)
        cache.store(key, exported.getbuffer())
        return _Runner(compiled, batch)


def _unshare_square_weights(model: Any) -> None:
    """On AVX2, OpenVINO packs a matrix once for all its users, even if one of them takes it transposed."""
    for node in model.get_ops():
        if node.get_type_name() == "Constant" and len(shape := node.shape) == 2 and shape[0] == shape[1]:
            for user in list(node.output(0).get_target_inputs())[1:]:
                user.replace_source_output(ov.op.Constant(node.get_data().copy()).output(0))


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
