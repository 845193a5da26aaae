"""`Client`'s calls, awaited."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import partial, wraps
from typing import Any, Concatenate, Self

from ppe_sdk.concurrency import Lazy
from ppe_sdk.pacing import Abandoned, run_paced
from ppe_sdk.remote.client import Client

# As many as a server's queue holds by default. Further calls wait here.
CALLS_AT_ONCE = 64


def _awaited[**P, T](
    call: Callable[Concatenate[Client, P], T],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    @wraps(call)
    async def method(self: "AsyncClient", /, *arguments: P.args, **options: P.kwargs) -> T:
        cancelled = threading.Event()

        def stop_if_cancelled() -> None:
            if cancelled.is_set():
                raise Abandoned

        work = partial(run_paced, stop_if_cancelled, partial(call, self._client, *arguments, **options))
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads.get(), work)
        finally:
            cancelled.set()

    return method


def _opening[**P](make: Callable[P, Client]) -> Callable[Concatenate["AsyncClient", P], None]:
    @wraps(Client.__init__)
    def initialise(self: "AsyncClient", /, *arguments: P.args, **options: P.kwargs) -> None:
        self._client = make(*arguments, **options)
        self._threads = Lazy(partial(ThreadPoolExecutor, CALLS_AT_ONCE))

    return initialise


class AsyncClient:
    """It takes `Client`'s arguments, and has its calls, results and errors. Its properties are awaited too.

    Files are read and pictures decoded on other threads. Cancelling a call also stops it on the server.
    """

    _client: Client
    _threads: Lazy[ThreadPoolExecutor]

    __init__ = _opening(Client)

    info = _awaited(Client.info)
    bundle_id = property(_awaited(lambda client: client.bundle_id))
    trained = property(_awaited(lambda client: client.trained))
    filters = property(_awaited(lambda client: client.filters))
    components = property(_awaited(lambda client: client.components))
    sample = _awaited(Client.sample)
    render = _awaited(Client.render)
    faces = _awaited(Client.faces)
    parse = _awaited(Client.parse)
    plan = _awaited(Client.plan)
    invert = _awaited(Client.invert)
    edit = _awaited(Client.edit)
    edit_batch = _awaited(Client.edit_batch)
    embed_images = _awaited(Client.embed_images)
    embed_images_per_filter = _awaited(Client.embed_images_per_filter)
    embed_texts = _awaited(Client.embed_texts)
    classify = _awaited(Client.classify)
    find_writing = _awaited(Client.find_writing)

    async def close(self) -> None:
        await asyncio.to_thread(self._client.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
