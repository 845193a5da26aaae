"""Taking a state dict apart, and checking it against a network."""

from collections.abc import Mapping

from torch import Tensor, nn

from ppe_sdk.errors import ModelError


def with_prefix(state: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {key.removeprefix(prefix): value for key, value in state.items() if key.startswith(prefix)}


def check_tensors(tensors: Mapping[str, Tensor], shapes: Mapping[str, tuple[int, ...]], network: str) -> None:
    """Names each tensor that is missing, unexpected, misshapen or not finite."""
    faults = {
        "missing": [key for key in shapes if key not in tensors],
        "unexpected": [key for key in tensors if key not in shapes],
        "of the wrong shape": [key for key, value in tensors.items() if value.shape != shapes.get(key, value.shape)],
        "not finite": [key for key, value in tensors.items() if not value.isfinite().all()],
    }
    if listing := "; ".join(f"{fault}: {', '.join(keys)}" for fault, keys in faults.items() if keys):
        raise ModelError(f"its tensors do not make {network} ({listing})")


def load_into(network: nn.Module, state: Mapping[str, Tensor], name: str) -> None:
    """Checks the tensors, and leaves the network frozen. Batch norms' counters may be there or not."""
    given, own = (
        {key: value.float() for key, value in tensors.items() if not key.endswith("num_batches_tracked")}
        for tensors in (state, network.state_dict())
    )
    check_tensors(given, {key: tuple(value.shape) for key, value in own.items()}, name)
    network.eval().requires_grad_(False).load_state_dict(given, strict=False)
