import os
import queue
import subprocess
import sys
import time
import urllib.request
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
            yield SimpleNamespace(
                process=process, address=found["starting"], metrics=found.get("metrics"), url=found.get("HTTP")
            )
        finally:
            process.kill()


def metrics_of(server):
    lines = urllib.request.urlopen(f"http://{server.metrics}").read().decode().splitlines()
    return {name: float(value) for name, value in (line.rsplit(" ", 1) for line in lines if line[0] != "#")}


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def held_call(channel, method="EmbedTexts"):
    """A call whose request is sent only when it is put into the queue."""
    requests = queue.Queue()
    call = channel.stream_unary(f"/ppe.v1.PPE/{method}", lambda message: message.SerializeToString())
    return requests, call.future(iter(requests.get, None))


@contextmanager
def replicas(bundle):
    """Two servers, and what says how many calls each has answered."""
    options = ("--metrics-port", 0, "--filter", "none")
    with serving(bundle, *options) as first, serving(bundle, *options) as second:

        def counts():
            found = map(metrics_of, (first, second))
            return [sum(value for name, value in one.items() if name.startswith("ppe_calls_total")) for one in found]

        yield f"{first.address},{second.address}", counts
