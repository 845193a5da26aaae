"""A server's life: listening, warming up, health, and draining."""

import asyncio
import logging
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import grpc
import prometheus_client
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from ppe_sdk import ServerError
from ppe_sdk.bundle import Bundle
from ppe_sdk.wire import SERVICE
from ppe_server.gateway import Gateway
from ppe_server.metrics import Metrics
from ppe_server.service import Service
from ppe_server.settings import Settings

log = logging.getLogger(__name__)

RECHECK_SECONDS = 5.0
SIGNAL_POLL_SECONDS = 0.1


async def serve(settings: Settings, announce: Callable[[str], None]) -> None:
    """Until SIGTERM or SIGINT. Calls that have begun then get `grace` seconds to finish."""
    stopping = asyncio.Event()
    with _set_by_signals(stopping):
        await _serve_until(stopping, settings, announce)


@contextmanager
def _set_by_signals(event: asyncio.Event) -> Iterator[None]:
    """Through `signal` itself, since the loop's own handlers do not exist on Windows."""
    loop = asyncio.get_running_loop()
    with ExitStack() as handlers:
        for number in (signal.SIGTERM, signal.SIGINT):
            previous = signal.signal(number, lambda *_: loop.call_soon_threadsafe(event.set))
            handlers.callback(signal.signal, number, previous)
        yield


async def _serve_until(stopping: asyncio.Event, settings: Settings, announce: Callable[[str], None]) -> None:
    token, identity = settings.protection()
    # By its whole path, so that hiding that in a message cannot touch a text or a name that holds the same word.
    bundle = Bundle(settings.bundle and settings.bundle.resolve())
    metrics, checks = Metrics(), health.aio.HealthServicer()
    failed = asyncio.Event()

    async def report(serving: bool) -> None:
        metrics.serving.set(serving)
        answers = health_pb2.HealthCheckResponse
        for name in ("", SERVICE.full_name):
            await checks.set(name, answers.SERVING if serving else answers.NOT_SERVING)

    async def watch(service: Service) -> None:
        """After a failure, health follows whether the engines still reproduce their probes."""
        while await failed.wait():
            failed.clear()
            try:
                await asyncio.to_thread(service.check)
            except Exception as error:
                log.error("not serving: %s", error)
                await report(False)
                failed.set()
            else:
                await report(True)
            await asyncio.sleep(RECHECK_SECONDS)

    gateway = Gateway(metrics, settings.queue, token, str(bundle.folder), failed.set)
    options = {"grpc.max_receive_message_length": settings.max_message, "grpc.so_reuseport": 0}
    server = grpc.aio.server(handlers=[gateway.handler()], options=list(options.items()))
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection([SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    await report(False)
    port = _listen(server, f"{settings.address}:{settings.port}", identity)
    if settings.metrics_port is not None:
        announce(f"metrics on {settings.metrics_host}:{_export(metrics, settings.metrics_host, settings.metrics_port)}")
    await server.start()
    try:
        announce(f"starting on {settings.address}:{port}")
        arguments = (bundle, settings.backend, settings.precision, metrics, settings.max_message)
        gateway.service = await asyncio.to_thread(Service, *arguments)
        watcher = asyncio.create_task(watch(gateway.service))
        if not stopping.is_set():
            await report(True)
            announce(f"serving on {settings.address}:{port}")
        while not stopping.is_set():  # Python hears a signal that reached another thread only when this one wakes.
            await asyncio.sleep(SIGNAL_POLL_SECONDS)
        watcher.cancel()
    finally:
        await checks.enter_graceful_shutdown()
        metrics.serving.set(0)
        await server.stop(settings.grace)
        if gateway.service is not None:
            gateway.service.close()


def _listen(server: grpc.aio.Server, address: str, identity: tuple[bytes, bytes] | None) -> int:
    try:
        if identity is None:
            return server.add_insecure_port(address)
        return server.add_secure_port(address, grpc.ssl_server_credentials([identity]))
    except RuntimeError as error:
        causes = "it is taken, or not this machine's" + (
            ", or the key does not fit the certificate" if identity else ""
        )
        raise ServerError(f"cannot listen on {address}: {causes}") from error


def _export(metrics: Metrics, host: str, port: int) -> int:
    try:
        return prometheus_client.start_http_server(port, host, metrics.registry)[0].server_port
    except OSError as error:
        raise ServerError(f"cannot serve metrics on {host}:{port}: {error.strerror}") from error
