"""A Ray cluster of two cores that stays on this machine, for the tests and the benchmark."""

import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import psutil

from ppe_sdk.files import home

# The second makes Ray use loopback for every port, on any system.
PRIVATE = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_AUTH_MODE": "disabled"}


@contextmanager
def local_ray() -> Iterator[str]:
    """Yields its address. Meanwhile, processes started from this one join it on loopback too."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory(prefix="ray") as folder, patch.dict(os.environ, PRIVATE):
        # Without this file in its home folder Ray asks the clouds' metadata addresses where it runs, statistics or not.
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
        options = f"--node-ip-address 127.0.0.1 --port {port} --num-cpus 2 --num-gpus 0 --object-store-memory 200000000"
        private = "--include-dashboard false --disable-usage-stats --no-monitor"
        command = [
            sys.executable,
            "-u",
            "-m",
            "ray.scripts.scripts",
            "start",
            "--head",
            "--block",
            "--temp-dir",
            folder,
        ]
        environment = os.environ | {"HOME": folder, "PPE_HOME": str(home())}
        with subprocess.Popen(
            [*command, *options.split(), *private.split()], env=environment, stdout=subprocess.PIPE, text=True
        ) as head:
            try:
                if not any("Ray runtime started" in line for line in head.stdout or ()):
                    raise RuntimeError("Ray did not start")
                yield f"127.0.0.1:{port}"
            finally:
                for process in [*psutil.Process(head.pid).children(recursive=True), head]:
                    with suppress(psutil.Error):
                        process.kill()
