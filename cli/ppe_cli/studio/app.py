"""The studio's page and its server, which listens on loopback and reports to no one."""

import os
import signal
import tempfile
import threading
from contextlib import ExitStack, closing

os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import gradio as gr
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from ppe_cli.studio.classify_tab import classifying_tab
from ppe_cli.studio.edit_tab import editing_tab
from ppe_sdk import BundleError, ServerError
from ppe_sdk.connection import Connection


def run_studio(connection: Connection, port: int) -> None:
    with ExitStack() as opened:
        # Uploads and results lie here, and go when the studio stops.
        folder = os.environ["GRADIO_TEMP_DIR"] = opened.enter_context(tempfile.TemporaryDirectory(prefix="ppe-studio-"))
        embedder = opened.enter_context(closing(connection.embedder("none")))
        with gr.Blocks(title="ppe studio", analytics_enabled=False, delete_cache=(600, 3600)) as page:
            with gr.Tab("Edit a face"):
                try:
                    editing_tab(opened.enter_context(closing(connection.editor())), folder)
                except BundleError as error:
                    gr.Textbox(str(error), show_label=False)
            with gr.Tab("Classify a picture"):
                classifying_tab(embedder)
        try:
            page.launch(
                server_name="127.0.0.1",
                server_port=port,
                share=False,
                quiet=True,
                prevent_thread_lock=True,
                ssr_mode=False,
                footer_links=[],
                max_file_size="200mb",
                theme=gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
                # So that no web page can reach it under a name of its own.
                app_kwargs={
                    "middleware": [Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])]
                },
            )
        except OSError as error:
            raise ServerError(f"cannot listen on 127.0.0.1:{port}: choose another --port") from error
        opened.callback(page.close, verbose=False)
        print(f"the studio is at http://127.0.0.1:{port}; Ctrl-C stops it", flush=True)
        stopping = threading.Event()
        signal.signal(signal.SIGTERM, lambda *_: stopping.set())
        stopping.wait()
