"""A server's life: listening, warming up, serving, and draining."""

import asyncio
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from PIL import Image

from ppe_sdk.bundle.reader import Bundle
from ppe_server.core.admission import Admission
from ppe_server.core.health import watch_health
from ppe_server.core.service import Service
from ppe_server.grpc.listener import GrpcListener
from ppe_server.http.listener import HttpListener
from ppe_server.metrics import Metrics
from ppe_server.settings import ServerSettings

SIGNAL_POLL_SECONDS = 0.1
# The end of the grace, in which calls have been cancelled and the process ends.
WIND_DOWN_SECONDS = 2.5
# Pillow then maps a large picture afresh. Reused memory it would have to clear, which holds up every other thread.
PICTURE_BLOCK_BYTES = 2**27


def run_server(
    settings: ServerSettings, announce: Callable[[str], None] = print, on_overdue: Callable[[], None] | None = None
) -> None:
    """Serves until SIGTERM or SIGINT, and then lets calls finish within the grace. Call it on the main thread.

    `on_overdue` is called on another thread just before the grace ends, if the process is still there.
    """
    Image.core.set_block_size(PICTURE_BLOCK_BYTES)
    wind_down = min(WIND_DOWN_SECONDS, settings.grace_seconds / 2)
    watchdog = threading.Timer(settings.grace_seconds - 0.7 * wind_down, on_overdue or (lambda: None))
    watchdog.daemon = True

    async def serve_until_signalled() -> None:
        stopping = asyncio.Event()

        def stop() -> None:
            if not stopping.is_set():
                stopping.set()
                watchdog.start()

        with _on_signals(stop):
            await _serve(settings, stopping, settings.grace_seconds - wind_down, announce)

    asyncio.run(serve_until_signalled())


async def _serve(
    settings: ServerSettings, stopping: asyncio.Event, calls_grace: float, announce: Callable[[str], None]
) -> None:
    token, identity = settings.credentials()
    # By its whole path, so that hiding that in a message cannot touch a text or a name that holds the same word.
    bundle = Bundle(settings.bundle and settings.bundle.resolve())
    metrics, failed = Metrics(), asyncio.Event()
    admission = Admission(settings.queue_capacity, token, str(bundle.folder), on_failure=failed.set)
    metrics.queued.set_function(lambda: admission.places_taken)
    listeners: list[GrpcListener | HttpListener] = [GrpcListener(settings, identity, admission, metrics)]
    if settings.http_port is not None:
        listeners.append(HttpListener(settings, admission, metrics))
        announce(f"HTTP on {listeners[1].address}")

    async def set_serving(serving: bool) -> None:
        metrics.serving.set(serving)
        await asyncio.gather(*(listener.set_serving(serving) for listener in listeners))

    if settings.metrics_port is not None:
        announce(f"metrics on {settings.metrics_host}:{metrics.export(settings.metrics_host, settings.metrics_port)}")
    await asyncio.gather(*(listener.start() for listener in listeners))
    try:
        announce(f"starting on {listeners[0].address}")
        admission.service = await asyncio.to_thread(Service, bundle, settings, metrics)
        bundle.close()
        watcher = asyncio.create_task(watch_health(failed, admission.service.check, set_serving))
        if not stopping.is_set():
            await set_serving(True)
            announce(f"serving on {listeners[0].address}")
        while not stopping.is_set():  # Python hears a signal that reached another thread only when this one wakes.
            await asyncio.sleep(SIGNAL_POLL_SECONDS)
        watcher.cancel()
    finally:
        metrics.serving.set(0)
        await asyncio.gather(*(listener.stop(calls_grace) for listener in listeners))
        if admission.service is not None:
            await asyncio.to_thread(admission.service.close)


@contextmanager
def _on_signals(stop: Callable[[], None]) -> Iterator[None]:
    """Through `signal` itself, since the loop's own handlers do not exist on Windows."""
    loop = asyncio.get_running_loop()
    with ExitStack() as handlers:
        for number in (signal.SIGTERM, signal.SIGINT):
            previous = signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop))
            handlers.callback(signal.signal, number, previous)
        yield
