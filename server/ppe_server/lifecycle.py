"""A server's life: listening, warming up, serving, and draining."""

import asyncio
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from ppe_sdk.bundle.reader import Bundle
from ppe_server.core.admission import Admission
from ppe_server.core.health import watch_health
from ppe_server.core.service import Service
from ppe_server.grpc.listener import GrpcListener
from ppe_server.metrics import Metrics
from ppe_server.settings import ServerSettings

SIGNAL_POLL_SECONDS = 0.1


def run_server(settings: ServerSettings, announce: Callable[[str], None] = print) -> None:
    """Serves until SIGTERM or SIGINT, and then lets calls finish within the grace. Call it on the main thread."""

    async def serve_until_signalled() -> None:
        stopping = asyncio.Event()
        with _set_by_signals(stopping):
            await _serve(settings, stopping, announce)

    asyncio.run(serve_until_signalled())


async def _serve(settings: ServerSettings, stopping: asyncio.Event, announce: Callable[[str], None]) -> None:
    token, identity = settings.credentials()
    # By its whole path, so that hiding that in a message cannot touch a text or a name that holds the same word.
    bundle = Bundle(settings.bundle and settings.bundle.resolve())
    metrics, failed = Metrics(), asyncio.Event()
    admission = Admission(settings.queue_capacity, token, str(bundle.folder), on_failure=failed.set)
    metrics.queued.set_function(lambda: admission.places_taken)
    listener = GrpcListener(settings, identity, admission, metrics)

    async def set_serving(serving: bool) -> None:
        metrics.serving.set(serving)
        await listener.set_serving(serving)

    if settings.metrics_port is not None:
        announce(f"metrics on {settings.metrics_host}:{metrics.export(settings.metrics_host, settings.metrics_port)}")
    await listener.start()
    try:
        announce(f"starting on {listener.address}")
        admission.service = await asyncio.to_thread(Service, bundle, settings.backend, settings.precision, metrics)
        bundle.close()
        watcher = asyncio.create_task(watch_health(failed, admission.service.check, set_serving))
        if not stopping.is_set():
            await set_serving(True)
            announce(f"serving on {listener.address}")
        while not stopping.is_set():  # Python hears a signal that reached another thread only when this one wakes.
            await asyncio.sleep(SIGNAL_POLL_SECONDS)
        watcher.cancel()
    finally:
        metrics.serving.set(0)
        await listener.stop(settings.grace_seconds)
        if admission.service is not None:
            admission.service.close()


@contextmanager
def _set_by_signals(event: asyncio.Event) -> Iterator[None]:
    """Through `signal` itself, since the loop's own handlers do not exist on Windows."""
    loop = asyncio.get_running_loop()
    with ExitStack() as handlers:
        for number in (signal.SIGTERM, signal.SIGINT):
            previous = signal.signal(number, lambda *_: loop.call_soon_threadsafe(event.set))
            handlers.callback(signal.signal, number, previous)
        yield
