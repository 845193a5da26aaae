"""Who may call, and how many calls may wait or run. One instance serves every protocol."""

import asyncio
import hmac
import logging
import traceback
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable, Iterator
from contextlib import contextmanager

from ppe_sdk.errors import BusyError
from ppe_server.core.errors import CALLERS_FAULTS, Failure, StalledError, StartingError, TokenError
from ppe_server.core.scheduler import Call
from ppe_server.core.service import Service

log = logging.getLogger(__name__)

# A request that takes longer to arrive gives up its place until it has. One that takes the second long is dropped.
PATIENCE, IDLE_TIMEOUT = 1.0, 60.0
# As shares of the queue: the places past its end for clients that have none; and the calls open without one.
SPARE_SHARE, PLACELESS_SHARE = 1 / 8, 4


class Admission:
    """For use on the event loop alone. `on_failure` is called when a call fails through no fault of its own."""

    def __init__(
        self, queue_capacity: int, token: str | None, bundle_path: str, on_failure: Callable[[], None]
    ) -> None:
        # None until the engines are warm.
        self.service: Service | None = None
        self.queue_capacity, self.has_token = queue_capacity, bool(token)
        self._authorisation = f"Bearer {token}".encode()
        self._bundle_path, self._on_failure = bundle_path, on_failure
        self._placed: set[Call] = set()
        self._places: Counter[Hashable] = Counter()
        # The oldest comes first.
        self._placeless: dict[asyncio.Timeout, None] = {}

    @property
    def places_taken(self) -> int:
        return len(self._placed)

    def authorise(self, authorisation: str) -> Service:
        """By the header's value."""
        if self.has_token and not hmac.compare_digest(authorisation.encode(), self._authorisation):
            raise TokenError("the server needs its token: give it to the client, or set PPE_TOKEN")
        if self.service is None:
            raise StartingError("the server is still starting")
        return self.service

    def has_room(self, client: Hashable) -> bool:
        return self.places_taken < int(self.queue_capacity * (1 if self._places[client] else 1 + SPARE_SHARE))

    @contextmanager
    def admit(self, client: Hashable) -> Iterator[Call]:
        """Enter it before a request is read, so that a refusal costs nothing."""
        self._give_place(call := Call(client))
        try:
            with call.held:
                yield call
        finally:
            self._take_place_back(call)

    async def receive[T](self, request: Awaitable[T], call: Call | None = None) -> T:
        """Waits for a request. A stream that waits for its next item has no `call`, and so no place."""
        deadline, loop = asyncio.timeout(IDLE_TIMEOUT), asyncio.get_running_loop()

        def wait_aside() -> None:
            if call:
                self._take_place_back(call)
            self._placeless[deadline] = None
            if len(self._placeless) > PLACELESS_SHARE * self.queue_capacity:
                del self._placeless[oldest := next(iter(self._placeless))]
                if not oldest.expired():
                    oldest.reschedule(loop.time())

        impatience = loop.call_later(PATIENCE if call else 0, wait_aside)
        try:
            async with deadline:
                received = await request
        except TimeoutError as error:
            if deadline in self._placeless:
                raise StalledError(f"the client sent no whole request for {IDLE_TIMEOUT:g} s") from error
            raise BusyError("too many calls are open with no request, and this was the oldest") from error
        finally:
            impatience.cancel()
            self._placeless.pop(deadline, None)
        if call and call not in self._placed:
            self._give_place(call)
        return received

    def _give_place(self, call: Call) -> None:
        if not self.has_room(call.client):
            raise BusyError(f"the server's queue of {self.queue_capacity} requests is full")
        self._placed.add(call)
        self._places[call.client] += 1

    def _take_place_back(self, call: Call) -> None:
        if call in self._placed:
            self._placed.remove(call)
            self._places -= Counter([call.client])

    def report(self, error: Exception) -> Failure:
        """What to tell the caller. A fault of the server's is also logged, without a message that might quote one."""
        if not isinstance(error, CALLERS_FAULTS):
            log.error("%s at\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
            self._on_failure()
        return Failure.of(error, self._bundle_path)
