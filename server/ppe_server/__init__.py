"""The server: a core that knows no protocol, and gRPC and HTTP in front of it."""

from ppe_server.lifecycle import run_server
from ppe_server.settings import ServerSettings

__all__ = ["ServerSettings", "run_server"]
