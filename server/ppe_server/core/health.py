"""Whether the engines still work."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

log = logging.getLogger(__name__)

RECHECK_SECONDS = 5.0


async def watch_health(
    failed: asyncio.Event, check: Callable[[], None], report: Callable[[bool], Awaitable[None]]
) -> None:
    """After each failure, and then until it passes again, reports whether `check` passes."""
    while await failed.wait():
        failed.clear()
        try:
            await asyncio.to_thread(check)
        except Exception as error:
            log.error("not serving: %s", error)
            await report(False)
            failed.set()
        else:
            await report(True)
        await asyncio.sleep(RECHECK_SECONDS)
