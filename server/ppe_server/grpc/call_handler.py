"""A gRPC call from start to end: admitted, read, answered, and any error turned into a status."""

import asyncio
import time
from contextlib import ExitStack
from functools import partial
from typing import Any

import grpc
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass
from grpc import StatusCode

from ppe_sdk.errors import BundleError, BusyError, InputError, ModelError
from ppe_sdk.remote import ppe_pb2 as pb
from ppe_sdk.remote.contract import ERROR_TRAILER, ITEM_TRAILER, SERVICE, item_prefix
from ppe_server.core.admission import IDLE_TIMEOUT, Admission
from ppe_server.core.errors import StalledError, StartingError, TokenError
from ppe_server.core.service import Service
from ppe_server.grpc import methods
from ppe_server.metrics import Metrics

# The most items of one stream that are under way at once.
STREAM_WINDOW = 8

STATUSES = {
    InputError: StatusCode.INVALID_ARGUMENT,
    ModelError: StatusCode.INVALID_ARGUMENT,
    BundleError: StatusCode.FAILED_PRECONDITION,
    BusyError: StatusCode.RESOURCE_EXHAUSTED,
    StartingError: StatusCode.UNAVAILABLE,
    TokenError: StatusCode.UNAUTHENTICATED,
    StalledError: StatusCode.DEADLINE_EXCEEDED,
}


class CallHandler:
    def __init__(self, admission: Admission, metrics: Metrics, max_message_bytes: int) -> None:
        self._admission, self._metrics = admission, metrics
        self._unary_methods = methods.unary_methods(max_message_bytes)

    def handler(self) -> grpc.GenericRpcHandler:
        """On the wire a single call is a stream of one. Handled so, it can be refused before its message is read."""
        handlers: dict[str, grpc.RpcMethodHandler] = {
            method.name: grpc.stream_stream_rpc_method_handler(partial(self._handle, method))
            for method in SERVICE.methods
        }
        return grpc.method_handlers_generic_handler(SERVICE.full_name, handlers)

    async def _handle(self, method: Any, _: Any, context: Any) -> None:
        started, status = time.perf_counter(), StatusCode.CANCELLED
        try:
            service = self._admission.authorise(dict(context.invocation_metadata() or ()).get("authorization", ""))
            if method.client_streaming:
                await self._edit_stream(service, context)
            else:
                await self._unary(service, method, context)
            status = StatusCode.OK
        except Exception as error:
            status, failure = _status_of(error), self._admission.report(error)
            item = [] if failure.item is None else [(ITEM_TRAILER, str(failure.item))]
            context.set_trailing_metadata([(ERROR_TRAILER, failure.kind), *item])
            context.set_code(status)
            context.set_details(item_prefix(failure.item) + failure.message)
        finally:
            self._metrics.count(method.name, status.name, time.perf_counter() - started)

    async def _unary(self, service: Service, method: Any, context: Any) -> None:
        with self._admission.admit(context.peer()) as call:
            request = _parsed(await self._admission.receive(context.read(), call), GetMessageClass(method.input_type))
            if request is None:
                raise InputError("the call had no request, or one larger than the server takes")
            await _write(context, await self._unary_methods[method.name](service, call, request))

    async def _edit_stream(self, service: Service, context: Any) -> None:
        """Each item under way has a place in the queue. A stream has several only while that is under half full."""
        admission, client, writing = self._admission, context.peer(), asyncio.Lock()
        running: set[asyncio.Task] = set()

        async def answer(item: pb.EditItem) -> None:
            with ExitStack() as admitted:
                try:
                    call = admitted.enter_context(admission.admit(client))
                    outcome = pb.EditOutcome(id=item.id, response=await methods.edit(service, call, item.request))
                except Exception as error:
                    code, failure = _status_of(error).value[0], admission.report(error)
                    outcome = pb.EditOutcome(
                        id=item.id, error=pb.Error(code=code, kind=failure.kind, message=failure.message)
                    )
                async with writing:
                    await _write(context, outcome)

        try:
            while (item := _parsed(await admission.receive(context.read()), pb.EditItem)) is not None:
                running.add(asyncio.create_task(answer(item)))
                await asyncio.sleep(0)  # It takes its place.
                while running and (
                    len(running) >= STREAM_WINDOW or 2 * admission.places_taken >= admission.queue_capacity
                ):
                    done, running = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                    await asyncio.gather(*done)
            await asyncio.gather(*running)
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)


def _status_of(error: Exception) -> StatusCode:
    return next((status for kind, status in STATUSES.items() if isinstance(error, kind)), StatusCode.INTERNAL)


def _parsed(content: Any, kind: Any) -> Any:
    """None at the end of the stream."""
    try:
        return None if content is grpc.aio.EOF else kind.FromString(content)
    except DecodeError as error:
        raise InputError(f"the message is not a {kind.DESCRIPTOR.full_name}") from error


async def _write(context: Any, message: Any) -> None:
    try:
        async with asyncio.timeout(IDLE_TIMEOUT):
            await context.write(message.SerializeToString())
    except (TimeoutError, grpc.aio.BaseError) as error:
        raise StalledError("the client is gone, or does not read") from error
