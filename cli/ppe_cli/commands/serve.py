"""`ppe serve` and `ppe studio`."""

import os
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from ppe_cli.options import BackendOption, BundleOption, PrecisionOption, ServerOption


def serve(
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any that is free.")] = 50051,
    http_port: Annotated[
        int | None, Option(min=0, max=65535, help="Also serve HTTP, with OpenAI's API and /docs.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A name by which HTTP may call a server with no token.")
    ] = None,
    host: Annotated[str, Option(help="Anything but loopback needs TLS and a token, or --insecure.")] = "127.0.0.1",
    certificate: Annotated[Path | None, Option(metavar="FILE", help="For TLS, as PEM.")] = None,
    key: Annotated[Path | None, Option(metavar="FILE", help="For TLS, as PEM.")] = None,
    token_file: Annotated[Path | None, Option(metavar="FILE", help="The bearer token. Default: PPE_TOKEN.")] = None,
    insecure: Annotated[bool, Option("--insecure", help="Allow any host without TLS or a token.")] = False,
    metrics_port: Annotated[int | None, Option(min=0, max=65535, help="Serve Prometheus metrics on loopback.")] = None,
    insecure_metrics: Annotated[
        bool, Option("--insecure-metrics", help="Serve them on --host instead, in plain text and to anyone.")
    ] = False,
    queue: Annotated[int, Option(min=1, help="Requests that may wait or run. More are refused.")] = 64,
    max_message: Annotated[int, Option(min=1, max=2000, metavar="MB", help="The largest request.")] = 64,
    max_megapixels: Annotated[int, Option(min=160, help="Decoded at once. More pictures wait.")] = 160,
    grace: Annotated[float, Option(min=0, metavar="SECONDS", help="From SIGTERM to the end of the process.")] = 25.0,
    filter: Annotated[str, Option(metavar="NAME", help="For calls that name no filter.")] = "robust",
    bundle: BundleOption = None,
    backend: BackendOption = "auto",
    precision: PrecisionOption = "auto",
) -> None:
    """Serve edits and embeddings over gRPC and HTTP, until SIGTERM.

    Example: ppe serve --http-port 8080 --metrics-port 9464
    """
    from ppe_server import ServerSettings, run_server

    settings = ServerSettings(
        bundle=bundle,
        backend=backend,
        precision=precision,
        host=host,
        port=port,
        http_port=http_port,
        allowed_hosts=allow_host or (),
        filter=filter,
        pixels=max_megapixels * 10**6,
        certificate=certificate,
        key=key,
        token_file=token_file,
        insecure=insecure,
        metrics_port=metrics_port,
        insecure_metrics=insecure_metrics,
        queue_capacity=queue,
        max_message_bytes=max_message * 2**20,
        grace_seconds=grace,
    )
    run_server(settings, partial(print, flush=True), on_overdue=partial(os._exit, 0))


def studio(
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any that is free.")] = 7860,
    server: ServerOption = None,
    bundle: BundleOption = None,
    backend: BackendOption = "auto",
    precision: PrecisionOption = "auto",
) -> None:
    """Try edits and filters in the browser, on this machine only.

    Example: ppe studio
    """
    from ppe_cli.studio.app import run_studio
    from ppe_sdk.connection import Connection

    run_studio(Connection(bundle, backend, precision, server), port)
