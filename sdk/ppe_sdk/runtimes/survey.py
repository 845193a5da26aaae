"""Checking and timing every engine that can run here, for a report that a user can send."""

import json
import platform
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from ppe_sdk.bundle.reader import Bundle, Graph
from ppe_sdk.errors import BackendError
from ppe_sdk.files import PathLike, check_writable, home, local_path, write_bytes
from ppe_sdk.runtimes import registry
from ppe_sdk.runtimes.compilation import seconds_for
from ppe_sdk.runtimes.selection import open_engine, require_backend

VERSION = 1
PACKAGES = re.compile(r"ppe.sdk|numpy|openvino|onnxruntime.*|tensorrt.*|torch|triton|cuda.bindings|nvidia.cudnn.*")

Finding = dict[str, Any]


def write_survey(
    out: PathLike,
    bundle: PathLike | None = None,
    backend: str = "auto",
    on_found: Callable[[Finding], None] = lambda finding: None,
) -> list[Finding]:
    """Tries each graph on each backend: by default those for a GPU, if there is a driver, and otherwise the others.

    A failure is a finding like any other. The report holds no picture, and no path of the user's.
    """
    check_writable(path := local_path(out))
    if backend != "auto":
        require_backend(backend, "auto")
    usual = [name for name, entry in registry.backends().items() if entry.needs_gpu == registry.has_driver()]
    findings = []
    with closing(Bundle(bundle)) as opened:
        for name in usual if backend == "auto" else [backend]:
            for finding in _findings(opened, name):
                findings.append(finding)
                on_found(finding)
        generator = opened.manifest.generator
        report = {
            "version": VERSION,
            "system": f"{platform.system()} {platform.release()} {platform.machine()}",
            "python": platform.python_version(),
            "driver's CUDA": registry.driver_version(),
            "packages": {one.name: one.version for one in distributions() if PACKAGES.fullmatch(one.name)},
            "generator": generator and f"{generator.architecture} {generator.resolution} px",
            "engines": findings,
        }
        text = json.dumps(report, indent=2)
        for folder, name in ((opened.folder.absolute(), "BUNDLE"), (home(), "PPE_HOME"), (Path.home(), "~")):
            text = text.replace(json.dumps(str(folder))[1:-1], name) if folder != folder.parent else text
    write_bytes(path, f"{text}\n".encode())
    return findings


def _findings(bundle: Bundle, backend: str) -> Iterator[Finding]:
    try:
        require_backend(backend, "auto")
    except BackendError as error:
        yield {"backend": backend, "unavailable": str(error)}
        return
    for name in bundle.manifest.graphs:
        try:
            yield {"backend": backend, "graph": name} | _measured(bundle.graph(name), backend)
        except BackendError as error:
            yield {"backend": backend, "graph": name, "failed": str(error)}


def _measured(graph: Graph, backend: str) -> Finding:
    with closing(open_engine(graph, backend)) as engine:
        report, rows = engine.report, engine.max_batch
        return {
            "device": report.device,
            "precision": report.precision,
            "parity": report.parity,
            "passed over": dict(report.passed_over),
            "seconds to load": round(report.seconds_to_load, 1),
            "ms for one row": round(1000 * seconds_for(engine, graph, 1), 2),
            "rows a second": round(rows / seconds_for(engine, graph, rows), 1),
        }
