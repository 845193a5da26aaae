"""Batch jobs, which go on where they stopped. Each runs here, on a server or on Ray, and returns a `Summary`."""

from ppe_sdk.connection import Connection
from ppe_sdk.jobs.api import classify_pictures, edit_pictures, embed_pictures, embed_texts, find_writing
from ppe_sdk.jobs.driver import RunOptions
from ppe_sdk.jobs.summary import Summary

__all__ = [
    "Connection",
    "RunOptions",
    "Summary",
    "classify_pictures",
    "edit_pictures",
    "embed_pictures",
    "embed_texts",
    "find_writing",
]
