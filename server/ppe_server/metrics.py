"""Prometheus metrics. They count and time calls, and hold nothing of a request."""

from collections.abc import Callable

import prometheus_client as prometheus

from ppe_sdk.errors import ServerError

SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
ROWS = (1, 2, 4, 8, 16, 32, 64, 128, 256)


class Metrics:
    def __init__(self) -> None:
        registry = self.registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)
        self.calls = prometheus.Counter("ppe_calls", "Finished calls", ["method", "status"], registry=registry)
        self.seconds = prometheus.Histogram(
            "ppe_call_seconds", "Time in the server", ["method"], registry=registry, buckets=SECONDS
        )
        self.queued = prometheus.Gauge("ppe_queued", "Requests waiting or running", registry=registry)
        self.pixels = prometheus.Gauge("ppe_pixels", "Decoded pixels held", registry=registry)
        self.serving = prometheus.Gauge("ppe_serving", "1 while the health check passes", registry=registry)
        self._rows = prometheus.Histogram(
            "ppe_batch_rows", "Rows in a batch", ["graph"], registry=registry, buckets=ROWS
        )

    def export(self, host: str, port: int) -> int:
        """Serves them over HTTP, on a thread. Returns the port."""
        try:
            return prometheus.start_http_server(port, host, self.registry)[0].server_port
        except OSError as error:
            raise ServerError(f"cannot serve metrics on {host}:{port}: {error.strerror}") from error

    def count(self, method: str, status: str, seconds: float) -> None:
        self.calls.labels(method, status).inc()
        self.seconds.labels(method).observe(seconds)

    def batches(self, graph: str) -> Callable[[int], None]:
        return self._rows.labels(graph).observe
