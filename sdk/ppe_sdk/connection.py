"""Where work is done: on a bundle here, or on a server."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ppe_sdk.bundle.layout import bundle_folder
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.clip.filters import ROBUST
from ppe_sdk.editing.catalogue import EditCatalogue
from ppe_sdk.editing.editor import Editor
from ppe_sdk.editing.interface import EditorLike
from ppe_sdk.embedding.embedder import Embedder
from ppe_sdk.embedding.interface import EmbedderLike
from ppe_sdk.errors import InputError
from ppe_sdk.files import PathLike

if TYPE_CHECKING:
    from ppe_sdk.remote.client import Client


@dataclass(frozen=True)
class Connection:
    """The arguments of `Editor` and `Embedder`, or else a `server`, for which PPE_TOKEN and PPE_CA are read."""

    bundle: PathLike | None = None
    backend: str = "auto"
    precision: str = "auto"
    server: str | None = None

    def __post_init__(self) -> None:
        if self.server and (self.bundle or self.backend != "auto" or self.precision != "auto"):
            raise InputError("a server has its own engines: leave out --bundle, --backend and --precision")

    def absolute(self) -> "Connection":
        """Means the same in a process with another working folder, or another home."""
        return self if self.server else replace(self, bundle=bundle_folder(self.bundle).absolute())

    def editor(self, attributes: PathLike | None = None) -> EditorLike:
        if not self.server:
            return Editor(self.bundle, self.backend, self.precision, attributes=attributes)
        if attributes:
            raise InputError("a server has its own attributes: leave out --attributes")
        return _client(self.server, ROBUST)

    def embedder(self, filter: str | Path) -> EmbedderLike:
        return (
            _client(self.server, filter) if self.server else Embedder(self.bundle, filter, self.backend, self.precision)
        )

    def trained_edits(self) -> list[str]:
        """The texts that name one. No engine is opened."""
        if not self.server:
            return list(EditCatalogue(Bundle(self.bundle)).kinds)
        with self.editor() as client:
            return list(client.trained)


def _client(server: str, filter: str | Path) -> "Client":
    from ppe_sdk.remote.client import Client  # gRPC is imported only by programs that use it.

    return Client(server, filter, ca=os.environ.get("PPE_CA"))  # type: ignore[arg-type]
