"""Reading a server's address, and telling this machine from others."""

import ipaddress
from dataclasses import dataclass
from urllib.parse import urlsplit

from ppe_sdk.errors import InputError


@dataclass(frozen=True)
class Address:
    scheme: str
    # As gRPC takes it.
    target: str
    # The host and port that a certificate must be for.
    authority: str
    is_local: bool

    @classmethod
    def read(cls, address: str) -> "Address":
        try:
            scheme, _, places = address.rpartition("://")
            parts = [urlsplit(f"//{place.strip()}") for place in places.split(",")]
            is_sound = all(part.hostname and part.port and not part.path.strip("/") for part in parts)
            if not is_sound or scheme.lower() not in ("", "http", "https"):
                raise ValueError
            target = f"dns:///{parts[0].netloc}"
            if len(parts) > 1:
                target = "ipv4:" + ",".join(f"{ipaddress.IPv4Address(part.hostname)}:{part.port}" for part in parts)
        except (ValueError, TypeError, AttributeError) as error:
            raise InputError(
                "a server's address is HOST:PORT, or several IPv4:PORT with commas between, "
                f"perhaps after https:// or http://, not {address!r}"
            ) from error
        return cls(scheme.lower(), target, parts[0].netloc, all(is_loopback(part.hostname or "") for part in parts))


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
