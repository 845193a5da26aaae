"""An HTTP call from start to end: checked, admitted, read, answered while its caller stays, and any error worded."""

import asyncio
import ipaddress
import time
from collections.abc import Collection
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import numpy as np
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ppe_server.core.admission import IDLE_TIMEOUT, Admission
from ppe_server.core.errors import ForbiddenError, StalledError, TooLargeError
from ppe_server.http.errors import failure_response
from ppe_server.http.forms import is_form
from ppe_server.metrics import Metrics
from ppe_server.settings import ServerSettings

API, PROBES = "/v1/", ("/livez", "/readyz")
# An answer is sent in pieces, so that one which is not read is held here, where it counts, and not in the socket.
SENT_AT_ONCE = 2**20
# Parsed, JSON of many small values takes twenty times its size.
MOST_JSON_VALUES = 200_000
# What the metrics call a request that its caller gave up.
ABANDONED = "499"


class Gate:
    """ASGI middleware. A route finds the `service` and its `call` in the request's state."""

    def __init__(self, app: ASGIApp, settings: ServerSettings, admission: Admission, metrics: Metrics) -> None:
        self._app, self._admission, self._metrics, self._limit = app, admission, metrics, settings.max_message_bytes
        self._hosts = {name.lower() for name in ("localhost", settings.host, *settings.allowed_hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] in PROBES:
            await self._app(scope, receive, send)
            return
        started, statuses = time.perf_counter(), [ABANDONED]

        async def send_noting_status(message: Message) -> None:
            statuses.extend([str(message["status"])] if "status" in message else [])
            await _send_in_pieces(send, message)

        try:
            await self._answer(Request(scope, receive), send_noting_status)
        except ClientDisconnect:
            pass
        except Exception as error:
            failure = self._admission.report(error)
            if len(statuses) == 1:
                await failure_response(error, failure)(scope, receive, send_noting_status)
        finally:
            route = getattr(scope.get("route"), "path", "refused")
            self._metrics.count(route, statuses[-1], time.perf_counter() - started)

    async def _answer(self, request: Request, send: Send) -> None:
        if not self._admission.has_token:
            check_own_page(request.headers, self._hosts)
        if not request.scope["path"].startswith(API):
            await self._app(request.scope, request.receive, send)
            return
        request.state.service = self._admission.authorise(request.headers.get("authorization", ""))
        self._check_size(int(request.headers.get("content-length", 0)))
        with self._admission.admit(request.client and request.client.host) as call, ExitStack() as tasks:
            request.state.call = call
            unread = [{"type": "http.request", "body": await self._admission.receive(self._body(request), call)}]

            async def replay() -> Message:
                return unread.pop()

            answering = asyncio.ensure_future(self._app(request.scope, replay, send))
            leaving = asyncio.ensure_future(request.receive())
            for task in (answering, leaving):
                tasks.callback(task.cancel)
            await asyncio.wait([answering, leaving], return_when=asyncio.FIRST_COMPLETED)
            if answering.done():
                answering.result()
            else:
                answering.cancel()
                await asyncio.wait([answering])

    async def _body(self, request: Request) -> bytes:
        chunks, size = [], 0
        async for chunk in request.stream():
            self._check_size(size := size + len(chunk))
            chunks.append(chunk)
        if not is_form(request.headers) and sum(map(_separators, chunks)) > MOST_JSON_VALUES:
            raise TooLargeError(f"the request has more than {MOST_JSON_VALUES:,} commas and brackets: split it")
        return b"".join(chunks)

    def _check_size(self, size: int) -> None:
        if size > self._limit:
            raise TooLargeError(f"the request is larger than the {self._limit // 2**20} MB that the server takes")


def _separators(json: bytes) -> int:
    letters = np.frombuffer(json, np.uint8)
    return int(np.count_nonzero((letters == ord(",")) | (letters == ord("["))))


def check_own_page(headers: Headers, hosts: Collection[str]) -> None:
    """A browser says which page calls. A page whose own name has been pointed at this machine shows in `Host`."""
    host, origin = headers.get("host", "localhost").lower(), headers.get("origin")
    if origin is not None and origin.lower().partition("://")[2] != host:
        raise ForbiddenError("a web page from another origin may call only a server that has a token")
    with suppress(ValueError):
        if (name := urlsplit(f"//{host}").hostname or "") in hosts or ipaddress.ip_address(name):
            return
    raise ForbiddenError("without a token, the server answers only to localhost, an address, or a name of --allow-host")


async def _send_in_pieces(send: Send, message: Message) -> None:
    body = message.get("body", b"")
    try:
        async with asyncio.timeout(IDLE_TIMEOUT):
            for start in range(0, len(body) - SENT_AT_ONCE, SENT_AT_ONCE):
                await send({**message, "body": body[start : start + SENT_AT_ONCE], "more_body": True})
            await send({**message, "body": body[(len(body) - 1) // SENT_AT_ONCE * SENT_AT_ONCE :]} if body else message)
    except TimeoutError as error:
        raise StalledError("the client does not read") from error
