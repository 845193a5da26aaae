"""What the client and the server share of the gRPC contract. `make proto` writes `ppe_pb2` from sdk/proto."""

from ppe_sdk.remote import ppe_pb2

SERVICE = ppe_pb2.DESCRIPTOR.services_by_name["PPE"]
ERROR_TRAILER, ITEM_TRAILER = "ppe-error", "ppe-item"


def item_prefix(item: int | None) -> str:
    """What a message about one item of a list begins with."""
    return "" if item is None else f"item {item}: "
