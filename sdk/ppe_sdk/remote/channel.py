"""A connection to a server: TLS, the token, deadlines, retries, and statuses turned back into errors."""

import os
import random
import re
import time
from contextlib import suppress
from functools import partial
from typing import Any

import grpc
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from ppe_sdk import errors
from ppe_sdk.concurrency import Lazy, never_free_in_a_fork
from ppe_sdk.files import PathLike, local_path
from ppe_sdk.pacing import PACER, pause
from ppe_sdk.remote.addresses import Address
from ppe_sdk.remote.contract import ERROR_TRAILER, ITEM_TRAILER, SERVICE, item_prefix

FIRST_WAIT, LONGEST_WAIT = 0.05, 1.0
OPTIONS = {
    "grpc.max_receive_message_length": -1,
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1000,
    "grpc.lb_policy_name": "round_robin",
    "grpc.keepalive_time_ms": 30_000,
}


# gRPC says what went wrong with a connection only in words.
TLS_FAILURE = re.compile(r"ssl|tls|handshake|certificate|peer name", re.IGNORECASE)
DROPPED = re.compile(r"socket closed|connection reset|end of tcp stream|broken pipe|http1", re.IGNORECASE)


class _Connection:
    # The process that first connected. gRPC's threads and sockets are of no use to a fork of it.
    _process: int | None = None

    def __init__(self, address: Address, uses_tls: bool, roots: bytes | None) -> None:
        _Connection._process = _Connection._process or os.getpid()
        self._check_process()
        target, options = address.target, [*OPTIONS.items(), ("grpc.default_authority", address.authority)]
        options += [("grpc.enable_http_proxy", 0)] if address.is_local else []
        if uses_tls:
            self._channel = grpc.secure_channel(target, grpc.ssl_channel_credentials(roots), options)
        else:
            self._channel = grpc.insecure_channel(target, options)
        self._methods: dict[str, grpc.UnaryUnaryMultiCallable] = {
            method.name: self._channel.unary_unary(
                f"/{SERVICE.full_name}/{method.name}", None, GetMessageClass(method.output_type).FromString
            )
            for method in SERVICE.methods
        }
        never_free_in_a_fork(self)

    def method(self, name: str) -> grpc.UnaryUnaryMultiCallable:
        self._check_process()
        return self._methods[name]

    def close(self) -> None:
        if self._process == os.getpid():
            self._channel.close()

    def _check_process(self) -> None:
        if self._process != os.getpid():
            raise errors.ServerError(
                "gRPC cannot be used in a fork of a process that has used it: "
                'start workers with multiprocessing.get_context("spawn")'
            )


class Channel:
    """It connects at its first call, and again in each process that it is pickled to."""

    def __init__(self, address: str, token: str | None, ca: PathLike | None, timeout: float) -> None:
        parts = Address.read(address)
        if not timeout > 0:
            raise errors.InputError(f"a timeout is a number of seconds above 0, not {timeout!r}")
        if not isinstance(token, str | None) or not isinstance(ca, str | os.PathLike | None) or "\n" in str(ca):
            raise errors.InputError("a token is a string, and ca is the path of a certificate's file")
        token = token and token.strip("\ufeff \t\r\n")  # As it comes from a file.
        if token is not None and not (token.isascii() and token.isprintable()):
            raise errors.InputError("a token is one line of ASCII")
        self.address, self._timeout, self._closed = address, timeout, False
        self._metadata = (("authorization", f"Bearer {token}"),) if token else ()
        self._uses_tls = parts.scheme == "https" or (not parts.scheme and (not parts.is_local or ca is not None))
        try:
            roots = local_path(ca).read_bytes() if ca and self._uses_tls else None
        except OSError as error:
            raise errors.InputError(f"cannot read {ca}: {error.strerror}") from error
        self._connection = Lazy(partial(_Connection, parts, self._uses_tls, roots))

    def call(self, method: str, request: Message) -> Any:
        """Tries again, until the deadline, while the server is away or busy. Every call is safe to repeat."""
        content, deadline, wait = request.SerializeToString(), time.monotonic() + self._timeout, FIRST_WAIT
        while not self._closed:
            pause()
            try:
                send, timeout = self._connection.get().method(method), deadline - time.monotonic()
                if PACER.get() is None:
                    return send(content, timeout, self._metadata)
                return _unless_abandoned(send.future(content, timeout, self._metadata))
            except grpc.RpcError as failure:
                error = self._error(failure)
                may_pass = failure.code() == grpc.StatusCode.UNAVAILABLE or isinstance(error, errors.BusyError)
                if not may_pass or time.monotonic() + 2 * wait > deadline:
                    raise error from None
            time.sleep(wait * random.uniform(0.5, 1.5))
            wait = min(2 * wait, LONGEST_WAIT)
        raise errors.ServerError("the client has been closed")

    def close(self) -> None:
        self._closed = True
        if connection := self._connection.peek():
            connection.close()

    def _error(self, failure: Any) -> errors.PPEError:
        trailers, code = dict(failure.trailing_metadata() or ()), failure.code()
        kind = getattr(errors, trailers.get(ERROR_TRAILER, ""), None)
        if isinstance(kind, type) and issubclass(kind, errors.PPEError):
            item = int(trailers[ITEM_TRAILER]) if ITEM_TRAILER in trailers else None
            error = kind(failure.details().removeprefix(item_prefix(item)))
            error.item = item
            return error
        if code == grpc.StatusCode.RESOURCE_EXHAUSTED and "larger than max" in failure.details():
            return errors.InputError(f"the request is larger than the server takes ({failure.details()})")
        if code == grpc.StatusCode.DEADLINE_EXCEEDED:
            return errors.ServerError(f"{self.address} did not answer within {self._timeout:g} s")
        status = code.name.lower().replace("_", " ")
        return errors.ServerError(f"{self.address} is {status}: {failure.details()}{self._tls_hint(failure.details())}")

    def _tls_hint(self, details: str) -> str:
        if self._uses_tls and TLS_FAILURE.search(details):
            return ". TLS failed: give its certificate as ca= or PPE_CA, or write http:// before it if it has no TLS"
        if not self._uses_tls and DROPPED.search(details):
            return ". If it uses TLS, give its certificate as ca= or PPE_CA, or write https:// before it"
        return ""


def _unless_abandoned(call: grpc.Future) -> Any:
    try:
        while True:
            with suppress(grpc.FutureTimeoutError):
                return call.result(FIRST_WAIT)
            pause()
    except grpc.FutureCancelledError:
        raise errors.ServerError("the client has been closed") from None
    finally:
        call.cancel()
