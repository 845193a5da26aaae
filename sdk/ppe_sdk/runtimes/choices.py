"""What this machine remembers for the next start: the backend that was named, and the compilers that gave up."""

from ppe_sdk.bundle.layout import graph_file
from ppe_sdk.bundle.reader import Bundle, Graph
from ppe_sdk.files import short_hash
from ppe_sdk.runtimes import cache


def name_backend(bundle: Bundle, backend: str) -> None:
    cache.store(_naming_key(bundle), backend.encode())


def named_backend(bundle: Bundle) -> str | None:
    return _text(_naming_key(bundle))


class CompilerFailure:
    """It holds for one graph and one `device`, which names the compiler's version too."""

    def __init__(self, graph: Graph, backend: str, precision: str, device: str) -> None:
        recipe = short_hash(graph.bundle.digest(graph_file(graph.name, precision)), graph.info.max_batch, device)
        self._key = f"{graph.name}-{backend}-{precision}-failure-{recipe}"

    def recall(self) -> str | None:
        return _text(self._key)

    def remember(self, reason: str) -> None:
        cache.store(self._key, reason.encode())

    def forget(self) -> None:
        cache.drop(self._key)


def _naming_key(bundle: Bundle) -> str:
    return f"backend-{short_hash(str(bundle.folder.resolve()))}"


def _text(key: str) -> str | None:
    return path.read_bytes().decode() if (path := cache.find(key)) else None
