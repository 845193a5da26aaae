import os
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

PPE = [sys.executable, "-c", "from ppe_cli.main import main; main()"]


@contextmanager
def serving(bundle, *options, wait=True, environment=None):
    """The real server, in a process of its own, on loopback."""
    command = [*PPE, "serve", "--port", "0", "--bundle", bundle, *options]
    with subprocess.Popen(
        list(map(str, command)),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | (environment or {}),
    ) as process:
        try:
            found = {}
            for line in process.stdout:
                found[line.split()[0]] = line.split()[-1]
                if ("serving" if wait else "starting") in found:
                    break
            else:
                raise AssertionError(process.stderr.read())
            yield SimpleNamespace(process=process, address=found["starting"], metrics=found.get("metrics"))
        finally:
            process.kill()
