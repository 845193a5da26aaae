"""Building a TensorRT plan, in a process of its own, since the parser can crash and the builder keeps memory."""

import json
import logging
import subprocess
import sys
import tempfile
from collections import deque
from dataclasses import asdict, dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from ppe_sdk.bundle.reader import Graph
from ppe_sdk.errors import BackendError
from ppe_sdk.runtimes import cache
from ppe_sdk.runtimes.interface import CompilerError
from ppe_sdk.runtimes.tensorrt.logger import checked, logger

log = logging.getLogger(__name__)

RTX = "tensorrt_rtx"
PHASE, FAILURE = "ppe phase: ", "ppe failure: "
PLAN, TIMINGS = "plan", "timings"

Profile = dict[str, list[list[int]]]


@dataclass(frozen=True)
class _Job:
    flavour: str
    onnx: str
    profile: Profile
    device: int | None
    timing_key: str
    folder: str


def profile_of(graph: Graph) -> Profile:
    """The least, usual and greatest shape of each input. Kernels are chosen for the usual one, a full batch."""
    batches = [1, graph.info.max_batch, graph.info.max_batch]
    return {
        name: [[batch, *row] for batch, row in zip(batches, rows, strict=True)]
        for name, rows in graph.info.inputs.items()
    } | {name: [shape] * 3 for name, shape in graph.info.shared.items()}


def build_plan(flavour: str, graph: Graph, precision: str, device: int | None, timing_key: str) -> bytes:
    """`flavour` is the module to build with. With no `device`, TensorRT for RTX builds for any GPU it supports."""
    log.info("%s %s: building a TensorRT engine, which can take minutes", graph.name, precision)
    with tempfile.TemporaryDirectory() as folder:
        job = _Job(flavour, str(graph.file(precision)), profile_of(graph), device, timing_key, folder)
        command = [sys.executable, "-P", "-u", "-m", __name__, json.dumps(asdict(job))]
        failure, tail = "", deque[str](maxlen=3)
        with subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        ) as builder:
            try:
                for line in builder.stdout or ():
                    if line.startswith(PHASE):
                        log.info("%s %s: %s", graph.name, precision, line.removeprefix(PHASE).strip())
                    elif line.startswith(FAILURE):
                        failure = line.removeprefix(FAILURE).strip()
                    else:
                        tail.append(line.strip())
            except BaseException:
                builder.kill()
                raise
        if builder.returncode != 0:
            raise CompilerError(
                failure or f"the TensorRT builder died with status {builder.returncode}: {' '.join(tail)}"
            )
        if (timings := Path(folder, TIMINGS)).is_file():
            cache.store(timing_key, timings.read_bytes())
        return Path(folder, PLAN).read_bytes()


def _build(job: _Job) -> None:
    trt = import_module(job.flavour)
    if job.device:  # A new process starts on device 0.
        import_module("ppe_sdk.runtimes.tensorrt.cuda").call("cudaSetDevice", job.device)
    builder = trt.Builder(logger(trt))
    network = checked(builder.create_network(0), "create a network")  # Always strongly typed.
    parser = trt.OnnxParser(network, logger(trt))
    if not parser.parse_from_file(job.onnx):
        messages = "; ".join(str(parser.get_error(i)) for i in range(parser.num_errors))
        raise BackendError(f"TensorRT could not parse {Path(job.onnx).name}: {messages}")

    config = checked(builder.create_builder_config(), "create a builder configuration")
    config.clear_flag(trt.BuilderFlag.TF32)  # What the graph keeps in fp32 needs all its digits.
    config.progress_monitor = monitor = _monitor(trt)
    profile = checked(builder.create_optimization_profile(), "create an optimisation profile")
    for name, shapes in job.profile.items():
        profile.set_shape(name, *shapes)
    checked(config.add_optimization_profile(profile) >= 0, "use the optimisation profile")

    timings = None
    if job.flavour != RTX:  # TensorRT for RTX times no kernels; it compiles them on the device.
        timings = _attach_timings(config, cache.find(job.timing_key))
    elif job.device is not None:
        config.num_compute_capabilities = 1
        checked(config.set_compute_capability(trt.ComputeCapability.CURRENT, 0), "target this GPU")

    plan = checked(builder.build_serialized_network(network, config), "build the engine")
    del monitor  # It had to outlive the build.
    Path(job.folder, PLAN).write_bytes(plan)
    if timings is not None:
        Path(job.folder, TIMINGS).write_bytes(checked(timings.serialize(), "save its timings"))


def _attach_timings(config: Any, stored: Path | None) -> Any:
    if stored is not None:
        timings = config.create_timing_cache(stored.read_bytes())
        if timings is not None and config.set_timing_cache(timings, False):
            return timings
    timings = checked(config.create_timing_cache(b""), "create a timing cache")
    checked(config.set_timing_cache(timings, False), "use a timing cache")
    return timings


def _monitor(trt: Any) -> Any:
    class Monitor(trt.IProgressMonitor):
        """Reports the outermost phases and their steps."""

        def __init__(self) -> None:
            trt.IProgressMonitor.__init__(self)
            self.steps: dict[str, int] = {}

        def phase_start(self, phase_name: str, parent_phase: str | None, num_steps: int) -> None:
            if not parent_phase:
                self.steps[phase_name] = num_steps

        def step_complete(self, phase_name: str, step: int) -> bool:
            try:
                if phase_name in self.steps:
                    print(f"{PHASE}{phase_name}, step {step + 1} of {self.steps[phase_name]}")
            except OSError:
                return False  # Nobody is listening any more, so stop.
            return True

        def phase_finish(self, phase_name: str) -> None:
            self.steps.pop(phase_name, None)

    return Monitor()


if __name__ == "__main__":
    try:
        _build(_Job(**json.loads(sys.argv[1])))
    except Exception as error:
        sys.exit(f"\n{FAILURE}{' '.join(str(error).split())}")
