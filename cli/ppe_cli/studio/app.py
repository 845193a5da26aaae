"""The studio's server, which listens on loopback, writes nothing to disk and reports to no one."""

import asyncio
import logging
import signal
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

import uvicorn
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ppe_cli.studio.classifying import classify
from ppe_cli.studio.editing import EditingDesk
from ppe_sdk import BundleError, PPEError
from ppe_sdk.connection import Connection
from ppe_sdk.pacing import Abandoned, run_paced
from ppe_server.core.errors import ForbiddenError
from ppe_server.http.errors import as_input_error
from ppe_server.http.forms import read_form
from ppe_server.http.gate import check_own_page
from ppe_server.http.listener import listen_on
from ppe_server.settings import LOOPBACK

log = logging.getLogger(__name__)

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cache-Control": "no-cache",
}

# From a form's fields to the JSON that answers it.
Work = Callable[[dict[str, Any]], Any]


def run_studio(connection: Connection, port: int) -> None:
    with ExitStack() as opened:
        listening = opened.enter_context(listen_on(LOOPBACK, port))
        works: dict[str, Work] = {
            "classify": partial(classify, opened.enter_context(closing(connection.embedder("none"))))
        }
        try:
            desk = EditingDesk(opened.enter_context(closing(connection.editor())))
            works |= {"gallery": desk.gallery, "open": desk.open, "edit": desk.edit}
        except BundleError as error:
            works |= dict.fromkeys(("gallery", "open", "edit"), partial(_refuse, str(error)))
        routes = [Route(f"/api/{name}", partial(_answer, work), methods=["POST"]) for name, work in works.items()]
        page = Mount("/", StaticFiles(directory=Path(__file__).with_name("data"), html=True))
        app = Starlette(routes=[*routes, page], middleware=[Middleware(_OwnPageOnly)])
        config = uvicorn.Config(app, ws="none", lifespan="off", log_level="critical", timeout_graceful_shutdown=1)
        print(f"the studio is at http://{LOOPBACK}:{listening.getsockname()[1]}; Ctrl-C stops it", flush=True)
        signal.signal(signal.SIGTERM, lambda *_: None)  # uvicorn raises it again, once it has stopped.
        uvicorn.Server(config).run([listening])


def _refuse(reason: str, fields: dict[str, Any]) -> None:
    raise BundleError(reason)


class _OwnPageOnly:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if "status" in message:
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        try:
            check_own_page(Headers(scope=scope), ["localhost"])
        except ForbiddenError:
            await Response("the studio answers only its own page", 403)(scope, receive, send)
        else:
            await self._app(scope, receive, send_with_headers)


async def _answer(work: Work, request: Request) -> Response:
    """The work stops if the page no longer waits for it."""
    try:
        fields = dict(await read_form(request))
        leaving = asyncio.ensure_future(request.receive())

        def stop_if_gone() -> None:
            if leaving.done():
                raise Abandoned

        try:
            return JSONResponse(await asyncio.to_thread(run_paced, stop_if_gone, partial(work, fields)))
        finally:
            leaving.cancel()
    except (Abandoned, ClientDisconnect, asyncio.CancelledError):  # The last, when the studio stops.
        return Response(status_code=503)
    except (PPEError, ValidationError) as error:
        return JSONResponse({"error": str(as_input_error(error) if isinstance(error, ValidationError) else error)}, 400)
    except Exception:
        log.exception("the studio failed")
        return JSONResponse({"error": "the studio failed: its terminal says why"}, 500)
