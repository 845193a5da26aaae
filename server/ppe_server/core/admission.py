"""Who may call, and how many calls may wait or run. One instance serves every protocol."""

import hmac
import logging
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ppe_sdk.errors import BusyError
from ppe_server.core.errors import CALLERS_FAULTS, Failure, StartingError, TokenError
from ppe_server.core.service import Service

log = logging.getLogger(__name__)


class Ticket:
    """An admitted call, and its places in the queue."""

    def __init__(self, admission: "Admission", service: Service) -> None:
        self._admission, self.service, self.places = admission, service, 0

    def take_place(self) -> None:
        self.places += 1
        self._admission.places_taken += 1

    def take_spare_place(self) -> None:
        """For a stream with more to do. It gets one only while the queue is under half full."""
        if 2 * self._admission.places_taken < self._admission.queue_capacity:
            self.take_place()


class Admission:
    """For use on the event loop alone. `on_failure` is called when a call fails through no fault of its own."""

    def __init__(
        self, queue_capacity: int, token: str | None, bundle_path: str, on_failure: Callable[[], None]
    ) -> None:
        # None until the engines are warm.
        self.service: Service | None = None
        self.queue_capacity, self.places_taken = queue_capacity, 0
        self._authorisation = f"Bearer {token}".encode() if token else None
        self._bundle_path, self._on_failure = bundle_path, on_failure

    @contextmanager
    def admit(self, authorisation: str) -> Iterator[Ticket]:
        """Enter it before a request is read, so that a refusal costs nothing. `authorisation` is the header's value."""
        if self._authorisation and not hmac.compare_digest(authorisation.encode(), self._authorisation):
            raise TokenError("the server needs its token: give it to the client, or set PPE_TOKEN")
        if self.service is None:
            raise StartingError("the server is still starting")
        if self.places_taken >= self.queue_capacity:
            raise BusyError(f"the server's queue of {self.queue_capacity} requests is full")
        ticket = Ticket(self, self.service)
        ticket.take_place()
        try:
            yield ticket
        finally:
            self.places_taken -= ticket.places

    def report(self, error: Exception) -> Failure:
        """What to tell the caller. A fault of the server's is also logged, without a message that might quote one."""
        if not isinstance(error, CALLERS_FAULTS):
            log.error("%s at\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
            self._on_failure()
        return Failure.of(error, self._bundle_path)
