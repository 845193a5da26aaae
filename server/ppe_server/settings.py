"""A server's settings, and the rule that keeps it off the network unless it is protected."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ppe_sdk.clip.filters import ROBUST
from ppe_sdk.errors import InputError
from ppe_sdk.remote.addresses import is_loopback

LOOPBACK = "127.0.0.1"
SHORTEST_TOKEN = 16


@dataclass(frozen=True, kw_only=True)
class ServerSettings:
    """The options of `ppe serve`."""

    bundle: Path | None = None
    backend: str = "auto"
    precision: str = "auto"
    filter: str = ROBUST
    host: str = LOOPBACK
    port: int = 50051
    http_port: int | None = None
    # The names by which HTTP clients may call a server that has no token, beside localhost and addresses.
    allowed_hosts: Sequence[str] = ()
    certificate: Path | None = None
    key: Path | None = None
    token_file: Path | None = None
    insecure: bool = False
    metrics_port: int | None = None
    insecure_metrics: bool = False
    queue_capacity: int = 64
    max_message_bytes: int = 64 * 2**20
    # The most that are held decoded at once.
    pixels: int = 160_000_000
    grace_seconds: float = 25.0
    # Clients connect again after this long, and so find new replicas.
    connection_seconds: int = 60

    @property
    def address(self) -> str:
        return f"[{self.host}]" if ":" in self.host else self.host

    @property
    def metrics_host(self) -> str:
        return self.host if self.insecure_metrics else LOOPBACK

    def credentials(self) -> tuple[str | None, tuple[bytes, bytes] | None]:
        """The token, and the key with its certificate."""
        if (self.certificate is None) != (self.key is None):
            raise InputError("TLS needs both --certificate and --key")
        token = os.environ.get("PPE_TOKEN")
        if self.token_file is not None:
            token = self.token_file.read_text("utf-8-sig", errors="replace")
        if token is not None:
            token = token.strip()
            if len(token) < SHORTEST_TOKEN or not (token.isascii() and token.isprintable()):
                raise InputError(f"a token is one line of at least {SHORTEST_TOKEN} ASCII characters")
        if not (is_loopback(self.host) or self.insecure or (token and self.key)):
            raise InputError(
                f"{self.host} is not loopback, so it needs TLS (--certificate and --key) and a token "
                "(--token-file or PPE_TOKEN), or else --insecure"
            )
        return token, (self.key.read_bytes(), self.certificate.read_bytes()) if self.key and self.certificate else None
