"""Sharing objects among threads, and carrying them safely into other processes, by a fork or by pickling."""

import ctypes
import os
import threading
from collections.abc import Callable
from contextvars import Context
from typing import Any
from weakref import WeakSet

from ppe_sdk.errors import BackendError

_locks: WeakSet["Lock"] = WeakSet()
_thread_owners: WeakSet[Any] = WeakSet()
_forked_midway = False


class Lock:
    """If a process is forked while any of these is held, the child would wait forever. It raises instead."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        _locks.add(self)

    def __enter__(self) -> None:
        if _forked_midway:
            raise BackendError(
                "this process was forked while another thread was using an engine: "
                'start workers with multiprocessing.get_context("spawn")'
            )
        self._lock.acquire()

    def __exit__(self, *exception: object) -> None:
        self._lock.release()

    def locked(self) -> bool:
        return self._lock.locked()


class FairLock(Lock):
    """A thread that lets go cannot take it again ahead of one that waits."""

    def __init__(self) -> None:
        super().__init__()
        self._turnstile = Lock()

    def __enter__(self) -> None:
        with self._turnstile:
            super().__enter__()


class Lazy[T]:
    """A value that is made once, at its first use. Only `make` is pickled, so another process makes its own.

    Nothing is made while unpickling, since a pool whose worker fails there waits forever. `make` must not refer to
    the object that holds this one, or neither would be freed when dropped.
    """

    def __init__(self, make: Callable[[], T]) -> None:
        self._make, self._lock = make, Lock()
        self._made: list[T] = []

    def get(self) -> T:
        if not self._made:
            with self._lock:
                if not self._made:
                    self._made.append(Context().run(self._make))  # Unpaced, since others wait for it.
        return self._made[0]

    def peek(self) -> T | None:
        """The value, if it has been made."""
        return self._made[0] if self._made else None

    def __reduce__(self) -> tuple[Any, ...]:
        return Lazy, (self._make,)


def never_free_in_a_fork(owner: object) -> None:
    """For an object that waits for its threads when it is freed. A forked child does not have them."""
    _thread_owners.add(owner)


def _after_fork_in_child() -> None:
    global _forked_midway
    _forked_midway |= any(lock.locked() for lock in _locks)
    for owner in _thread_owners:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(owner))  # Any Python reference would be dropped at exit.


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork_in_child)
