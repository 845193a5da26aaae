"""How many cores this process should use."""

import os

from ppe_sdk.errors import InputError


def thread_limit() -> int:
    """PPE_THREADS, or 0 to leave it to each runtime."""
    given = os.environ.get("PPE_THREADS") or "0"
    if not given.isdecimal():
        raise InputError(f"PPE_THREADS must be a whole number, not {given!r}")
    return int(given)


def usable_cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return thread_limit() or allowed or 1
