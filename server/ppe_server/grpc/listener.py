"""The gRPC port, with the standard health and reflection services beside ours."""

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from ppe_sdk.errors import ServerError
from ppe_sdk.remote.contract import SERVICE
from ppe_server.core.admission import Admission
from ppe_server.grpc.call_handler import CallHandler
from ppe_server.metrics import Metrics
from ppe_server.settings import ServerSettings

OPTIONS = {
    "grpc.so_reuseport": 0,
    # Pings find a client that is gone without a word, and clients may ping too.
    "grpc.keepalive_time_ms": 30_000,
    "grpc.keepalive_permit_without_calls": 1,
    "grpc.http2.min_ping_interval_without_data_ms": 5_000,
}


class GrpcListener:
    """Making one takes the port. `identity` is TLS's key and certificate."""

    def __init__(
        self, settings: ServerSettings, identity: tuple[bytes, bytes] | None, admission: Admission, metrics: Metrics
    ) -> None:
        options = OPTIONS | {
            "grpc.max_receive_message_length": settings.max_message_bytes,
            "grpc.max_connection_age_ms": 1000 * settings.connection_seconds,
        }
        calls = CallHandler(admission, metrics, settings.max_message_bytes)
        self._server = grpc.aio.server(handlers=[calls.handler()], options=list(options.items()))
        self._health = health.aio.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        reflection.enable_server_reflection(
            [SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server
        )
        self.address = f"{settings.address}:{self._bind(f'{settings.address}:{settings.port}', identity)}"

    async def start(self) -> None:
        await self.set_serving(False)
        await self._server.start()

    async def set_serving(self, serving: bool) -> None:
        statuses = health_pb2.HealthCheckResponse
        for name in ("", SERVICE.full_name):
            await self._health.set(name, statuses.SERVING if serving else statuses.NOT_SERVING)

    async def stop(self, grace_seconds: float) -> None:
        await self._health.enter_graceful_shutdown()
        await self._server.stop(grace_seconds)

    def _bind(self, address: str, identity: tuple[bytes, bytes] | None) -> int:
        try:
            if identity is None:
                return self._server.add_insecure_port(address)
            return self._server.add_secure_port(address, grpc.ssl_server_credentials([identity]))
        except RuntimeError as error:
            or_the_key = ", or the key does not fit the certificate" if identity else ""
            raise ServerError(f"cannot listen on {address}: it is taken, or not this machine's{or_the_key}") from error
