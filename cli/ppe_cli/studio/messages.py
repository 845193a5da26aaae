"""Errors, as the page shows them."""

import html
from collections.abc import Iterator
from contextlib import contextmanager

import gradio as gr

from ppe_sdk import PPEError


@contextmanager
def shown_errors() -> Iterator[None]:
    try:
        yield
    except PPEError as error:
        raise gr.Error(html.escape(str(error)), print_exception=False) from error
