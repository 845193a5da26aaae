"""Where a command's work is done: on a bundle here, or on a server."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ppe_sdk import Editor, Embedder, InputError
from ppe_sdk.bundle import Bundle, bundle_folder

if TYPE_CHECKING:
    from ppe_sdk import Client


@dataclass(frozen=True)
class Connection:
    bundle: Path
    backend: str
    precision: str
    server: str | None

    @classmethod
    def of(
        cls, bundle: Path | None, backend: str, precision: str, server: str | None, ray: str | None = None
    ) -> "Connection":
        if server and (bundle or ray or backend != "auto" or precision != "auto"):
            raise InputError("a server has its own engines: leave out --bundle, --backend, --precision and --ray")
        return cls(bundle_folder(bundle).absolute(), backend, precision, server)

    def editor(self, attributes: Path | None = None) -> "Editor | Client":
        if self.server and attributes:
            raise InputError("a server has its own attributes: leave out --attributes")
        return (
            self._client() if self.server else Editor(self.bundle, self.backend, self.precision, attributes=attributes)
        )

    def embedder(self, filter: str | Path) -> "Embedder | Client":
        return self._client(filter) if self.server else Embedder(self.bundle, filter, self.backend, self.precision)

    def local_bundle_id(self) -> str:
        return Bundle(self.bundle).id

    def _client(self, *filter: str | Path) -> "Client":
        from ppe_sdk import Client

        return Client(self.server, *filter, ca=os.environ.get("PPE_CA"))  # type: ignore[arg-type]
