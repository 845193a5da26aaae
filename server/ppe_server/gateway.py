"""What stands between a connection and the service: the token, the bounded queue, and errors as statuses."""

import asyncio
import hmac
import logging
import time
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any

import grpc
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass
from grpc import StatusCode

from ppe_sdk import BackendError, BundleError, BusyError, InputError, ModelError, PPEError, ServerError
from ppe_sdk.wire import ERROR_TRAILER, ITEM_TRAILER, SERVICE
from ppe_sdk.wire import ppe_pb2 as pb
from ppe_server.metrics import Metrics
from ppe_server.service import Service

log = logging.getLogger(__name__)

# A client that sends or reads nothing for this long loses its place in the queue.
PATIENCE = 60.0
STREAM_WINDOW = 8
LONGEST_MESSAGE = 600


class _StartingError(ServerError):
    pass


class _TokenError(ServerError):
    pass


class _StalledError(ServerError):
    pass


STATUSES = {
    InputError: StatusCode.INVALID_ARGUMENT,
    ModelError: StatusCode.INVALID_ARGUMENT,
    BundleError: StatusCode.FAILED_PRECONDITION,
    BusyError: StatusCode.RESOURCE_EXHAUSTED,
    _StartingError: StatusCode.UNAVAILABLE,
    _TokenError: StatusCode.UNAUTHENTICATED,
    _StalledError: StatusCode.DEADLINE_EXCEEDED,
}


class Gateway:
    """`on_failure` is called when a request fails through no fault of its own."""

    def __init__(
        self, metrics: Metrics, room: int, token: str | None, hidden: str, on_failure: Callable[[], None]
    ) -> None:
        self.service: Service | None = None
        self._metrics, self._room, self._hidden, self._on_failure = metrics, room, hidden, on_failure
        self._authorisation, self._taken = token and f"Bearer {token}".encode(), 0
        metrics.queued.set_function(lambda: self._taken)

    def handler(self) -> grpc.GenericRpcHandler:
        """On the wire a single call is a stream of one. Handled so, it can be refused before its message is read."""
        methods: dict[str, grpc.RpcMethodHandler] = {
            method.name: grpc.stream_stream_rpc_method_handler(partial(self._handle, method))
            for method in SERVICE.methods
        }
        return grpc.method_handlers_generic_handler(SERVICE.full_name, methods)

    async def _handle(self, method: Any, _: Any, context: Any) -> None:
        started, status = time.perf_counter(), StatusCode.CANCELLED
        try:
            service = self._admit(context)
            try:
                await (
                    self._stream(service, context)
                    if method.client_streaming
                    else self._single(service, method, context)
                )
            finally:
                self._taken -= 1
            status = StatusCode.OK
        except Exception as error:
            status, kind, message = self._describe(error)
            item = getattr(error, "item", None)
            context.set_trailing_metadata(
                [(ERROR_TRAILER, kind), *([] if item is None else [(ITEM_TRAILER, str(item))])]
            )
            context.set_code(status)
            context.set_details(message)
        finally:
            self._metrics.calls.labels(method.name, status.name).inc()
            self._metrics.seconds.labels(method.name).observe(time.perf_counter() - started)

    def _admit(self, context: Any) -> Service:
        if self._authorisation:
            given = dict(context.invocation_metadata() or ()).get("authorization", "")
            if not hmac.compare_digest(given.encode(), self._authorisation):
                raise _TokenError("the server needs its token: give it to the client, or set PPE_TOKEN")
        if self.service is None:
            raise _StartingError("the server is still starting")
        if self._taken >= self._room:
            raise BusyError(f"the server's queue of {self._room} requests is full")
        self._taken += 1
        return self.service

    async def _single(self, service: Service, method: Any, context: Any) -> None:
        request = await _read(context, GetMessageClass(method.input_type))
        if request is None:
            raise InputError("the call had no request, or one larger than the server takes")
        await _write(context, await getattr(service, method.name)(request))

    async def _stream(self, service: Service, context: Any) -> None:
        """It holds one place in the queue, and takes more only while the queue is under half full."""
        running: set[asyncio.Task] = set()
        writing = asyncio.Lock()

        async def answer(item: pb.EditItem) -> None:
            try:
                outcome = pb.EditOutcome(id=item.id, response=await service.Edit(item.request))
            except Exception as error:
                status, kind, message = self._describe(error)
                outcome = pb.EditOutcome(id=item.id, error=pb.Error(code=status.value[0], kind=kind, message=message))
            async with writing:
                await _write(context, outcome)

        extra = 0
        try:
            while (item := await _read(context, pb.EditItem)) is not None:
                running.add(asyncio.create_task(answer(item)))
                if len(running) > extra and extra + 1 < STREAM_WINDOW and 2 * self._taken < self._room:
                    extra, self._taken = extra + 1, self._taken + 1
                if len(running) > extra:
                    done, running = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                    await asyncio.gather(*done)
            await asyncio.gather(*running)
        finally:
            self._taken -= extra
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)

    def _describe(self, error: Exception) -> tuple[StatusCode, str, str]:
        """The status, the SDK's name for the error, and its message."""
        status = next((status for kind, status in STATUSES.items() if isinstance(error, kind)), StatusCode.INTERNAL)
        if status == StatusCode.INTERNAL:
            # Without the message, which might quote a request.
            log.error("%s at\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
            self._on_failure()
            if not isinstance(error, PPEError):
                error = BackendError(f"the server failed with a {type(error).__name__}")
        kind = next(kind.__name__ for kind in type(error).__mro__ if not kind.__name__.startswith("_"))
        return status, kind, str(error).replace(self._hidden, "BUNDLE")[:LONGEST_MESSAGE]


async def _read(context: Any, kind: Any) -> Any:
    """None at the end of the stream."""
    try:
        async with asyncio.timeout(PATIENCE):
            content = await context.read()
        return None if content is grpc.aio.EOF else kind.FromString(content)
    except DecodeError as error:
        raise InputError(f"the message is not a {kind.DESCRIPTOR.full_name}") from error
    except TimeoutError as error:
        raise _StalledError(f"the client sent nothing for {PATIENCE:g} s") from error


async def _write(context: Any, message: Any) -> None:
    try:
        async with asyncio.timeout(PATIENCE):
            await context.write(message.SerializeToString())
    except (TimeoutError, grpc.aio.BaseError) as error:
        raise _StalledError("the client is gone, or does not read") from error
