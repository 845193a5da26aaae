"""The points at which long work can be held up or stopped: by a server that shares its cores, or a cancelled task."""

import io
from collections.abc import Callable
from contextvars import ContextVar, copy_context
from typing import Any

# Called between two pieces of work, on the thread that does them. It may block, or raise `Abandoned`.
PACER: ContextVar[Callable[[], None] | None] = ContextVar("pacer", default=None)


class Abandoned(BaseException):
    """Nobody waits for the result any more. It is no Exception, so that nothing takes it for a fault."""


def run_paced[T](pacer: Callable[[], None], work: Callable[[], T]) -> T:
    context = copy_context()
    context.run(PACER.set, pacer)
    return context.run(work)


def pause() -> None:
    """Never call it while holding a lock."""
    if pacer := PACER.get():
        pacer()


class PacedBytes(io.BytesIO):
    """Codecs read and write a block at a time, so this lets a large picture be stopped halfway."""

    def read(self, size: int | None = -1) -> bytes:
        pause()
        return super().read(size)

    def write(self, content: Any) -> int:
        pause()
        return super().write(content)
