"""What `Editor` and `Embedder` share: a bundle, its engines, and freeing them."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import Self

from ppe_sdk.bundle import Bundle
from ppe_sdk.engine import Engine, EngineReport, open_engine


class EngineOwner:
    def __init__(self, bundle: Bundle, graphs: Sequence[str], backend: str, precision: str) -> None:
        self._engines: dict[str, Engine] = {}
        with ExitStack() as opened:
            for name in graphs:
                self._engines[name] = opened.enter_context(closing(open_engine(bundle.graph(name), backend, precision)))
            self._opened = opened.pop_all()

    @property
    def engines(self) -> list[EngineReport]:
        """What runs each graph, and how closely it matched the bundle's probes."""
        return [engine.report for engine in self._engines.values()]

    def close(self) -> None:
        """Free the engines now, instead of when this object is collected."""
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
