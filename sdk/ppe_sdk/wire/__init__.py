"""What the client and the server share of the gRPC contract. `make proto` writes `ppe_pb2` from sdk/proto."""

import ipaddress

from ppe_sdk.wire import ppe_pb2

SERVICE = ppe_pb2.DESCRIPTOR.services_by_name["PPE"]
ERROR_TRAILER, ITEM_TRAILER = "ppe-error", "ppe-item"
# In one request.
MAX_PICTURES, MAX_TEXTS, MAX_SAMPLES = 256, 1024, 1024


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
