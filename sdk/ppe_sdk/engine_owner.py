"""What `Editor` and `Embedder` share: a bundle, its engines, and freeing them."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import Self

from ppe_sdk.bundle import Bundle
from ppe_sdk.choosing import open_engine
from ppe_sdk.engine import Engine, EngineReport
from ppe_sdk.errors import BackendError


class EngineOwner:
    def __init__(self, bundle: Bundle, graphs: Sequence[str], backend: str, precision: str) -> None:
        self._engines: dict[str, Engine] = {}
        self._bundle, self._choice = bundle, (backend, precision)
        self._opened, self._opening, self._closed = ExitStack(), threading.Lock(), False
        try:
            for name in graphs:
                self._engine(name)
        except BaseException:
            self.close()
            raise

    def _engine(self, name: str) -> Engine:
        """Opens it, if this is its first use."""
        if name not in self._engines:
            with self._opening:
                if self._closed:
                    raise BackendError(f"the {name} engine has been closed")
                if name not in self._engines:
                    engine = self._opened.enter_context(closing(open_engine(self._bundle.graph(name), *self._choice)))
                    self._engines = self._engines | {name: engine}
        return self._engines[name]

    @property
    def engines(self) -> list[EngineReport]:
        """What runs each graph, and how closely it matched the bundle's probes."""
        return [engine.report for engine in self._engines.values()]

    @property
    def bundle_id(self) -> str:
        return self._bundle.id

    def check(self) -> None:
        """Raises BackendError if an open engine no longer reproduces the bundle's probes."""
        for engine in self._engines.values():
            engine.check()

    def close(self) -> None:
        """Free the engines now, instead of when this object is collected."""
        with self._opening:
            self._closed = True
            self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
