"""The HTTP port: the routes behind the gate, their OpenAPI pages, and the probes."""

import asyncio
import socket
from contextlib import AbstractContextManager, nullcontext
from importlib.metadata import version
from typing import Any

import uvicorn
from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import JSONResponse

from ppe_sdk.errors import ServerError
from ppe_server.core.admission import Admission
from ppe_server.http import analysis, edits, embeddings
from ppe_server.http.errors import ErrorResponse, as_input_error, error_response
from ppe_server.http.gate import Gate
from ppe_server.metrics import Metrics
from ppe_server.settings import ServerSettings

NO_TELEMETRY: Any = dict.fromkeys(("tracing", "metrics", "logs", "operation_spans", "auto_configure"), False)
# Longer than a load balancer keeps an idle connection, so that it never sends on one that is being closed.
KEEP_ALIVE_SECONDS = 75


def listen_on(host: str, port: int) -> socket.socket:
    try:
        listening = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise ServerError(f"cannot listen on port {port} of {host}: {error.strerror}") from error
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Connections inherit it.
    return listening


class _Server(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        return nullcontext()


class HttpListener:
    """Making one takes the port."""

    def __init__(self, settings: ServerSettings, admission: Admission, metrics: Metrics) -> None:
        self._is_serving = False
        config = uvicorn.Config(
            self._app(settings, admission, metrics),
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="critical",  # Its messages can quote a request.
            access_log=False,
            server_header=False,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            limit_connection_max_age=settings.connection_seconds,
            ssl_keyfile=settings.key,
            ssl_certfile=settings.certificate,
        )
        config.load()
        self._server, self._socket = _Server(config), listen_on(settings.host, settings.http_port or 0)
        self.address = f"http{'s' * config.is_ssl}://{settings.address}:{self._socket.getsockname()[1]}"

    async def start(self) -> None:
        self._running = asyncio.create_task(self._server.serve([self._socket]))

    async def set_serving(self, serving: bool) -> None:
        self._is_serving = serving

    async def stop(self, grace_seconds: float) -> None:
        self._is_serving, self._server.should_exit = False, True
        if not (await asyncio.wait([self._running], timeout=grace_seconds))[0]:
            for connection in list(self._server.server_state.connections):
                connection.transport.abort()
            await self._running

    def _app(self, settings: ServerSettings, admission: Admission, metrics: Metrics) -> FastAPI:
        app = FastAPI(title="ppe-sdk", version=version("ppe-sdk"), redoc_url=None, telemetry=NO_TELEMETRY)
        # The gate checks the token. This only lets the pages ask for it.
        token = [Depends(HTTPBearer(auto_error=False))] * admission.has_token
        for router in (embeddings.router, edits.router, analysis.router):
            app.include_router(router, dependencies=token, responses={"4XX": {"model": ErrorResponse}})
        app.add_middleware(Gate, settings, admission, metrics)
        if admission.has_token:
            app.add_middleware(CORSMiddleware, allow_origins=["*"], allow_methods=["*"], allow_headers=["*"])

        @app.exception_handler(RequestValidationError)
        @app.exception_handler(ValidationError)
        async def invalid(request: Request, error: ValidationError | RequestValidationError) -> JSONResponse:
            raise as_input_error(error)

        @app.exception_handler(HTTPException)
        async def refused(request: Request, error: HTTPException) -> JSONResponse:
            return error_response(error.status_code, f"{error.detail}: /docs lists what this server takes")

        @app.get("/livez", tags=["Probes"])
        async def live() -> dict[str, str]:
            return {"status": "live"}

        @app.get("/readyz", tags=["Probes"])
        async def ready() -> JSONResponse:
            """503 until the engines are warm, and while one fails its probes."""
            return JSONResponse({"status": "ready"}) if self._is_serving else error_response(503, "not ready")

        return app
