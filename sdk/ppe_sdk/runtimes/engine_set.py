"""A bundle with its engines, and what `Editor` and `Embedder` share in owning one."""

from functools import partial
from typing import Any, Self

from ppe_sdk.bundle.layout import bundle_folder
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.concurrency import Lazy, Lock
from ppe_sdk.errors import BackendError
from ppe_sdk.files import PathLike
from ppe_sdk.runtimes.engine import Engine, EngineReport
from ppe_sdk.runtimes.selection import open_engine


class EngineSet:
    """The bundle and each engine are opened at their first use. Pickled, it holds only what to open."""

    def __init__(self, bundle: PathLike | None, backend: str, precision: str) -> None:
        self._folder, self._backend, self._precision = bundle_folder(bundle).absolute(), backend, precision
        self._bundle = Lazy(partial(Bundle, self._folder))
        self._engines: dict[str, Engine] = {}
        self._opening, self._closed = Lock(), False

    @classmethod
    def of(cls, bundle: "PathLike | EngineSet | None", backend: str, precision: str) -> "EngineSet":
        """An editor and an embedder that are given one set share its engines."""
        return bundle if isinstance(bundle, EngineSet) else cls(bundle, backend, precision)

    @property
    def bundle(self) -> Bundle:
        return self._bundle.get()

    def __getitem__(self, graph: str) -> Engine:
        if graph not in self._engines:
            bundle = self.bundle
            with self._opening:
                if self._closed:
                    raise BackendError(f"the {graph} engine has been closed")
                if graph not in self._engines:
                    engine = open_engine(bundle.graph(graph), self._backend, self._precision)
                    self._engines = self._engines | {graph: engine}
        return self._engines[graph]

    def open(self, *graphs: str) -> None:
        """If one fails, all are closed."""
        try:
            for graph in graphs:
                self[graph]
        except BaseException:
            self.close()
            raise

    @property
    def opened(self) -> list[Engine]:
        return list(self._engines.values())

    def precisions(self) -> dict[str, str]:
        """Of the open engines, as `components` names them."""
        return {f"precision {graph}": engine.report.precision for graph, engine in self._engines.items()}

    def close(self) -> None:
        with self._opening:
            self._closed = True
        for engine in self.opened:
            engine.close()
        if bundle := self._bundle.peek():
            bundle.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return EngineSet, (self._folder, self._backend, self._precision)


class EngineOwner:
    _engines: EngineSet

    @property
    def engines(self) -> list[EngineReport]:
        """What runs each graph, and how closely it matched the bundle's probes."""
        return [engine.report for engine in self._engines.opened]

    @property
    def bundle_id(self) -> str:
        return self._engines.bundle.id

    def check(self) -> None:
        """Raises BackendError if an open engine no longer reproduces the bundle's probes."""
        for engine in self._engines.opened:
            engine.check()

    def close(self) -> None:
        """Free the engines now, instead of when this object is dropped."""
        self._engines.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
