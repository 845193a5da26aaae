"""The server's own reasons to refuse a call, and what a caller is told of any error."""

from dataclasses import dataclass

from ppe_sdk.errors import BackendError, BundleError, InputError, ModelError, PPEError, ServerError

LONGEST_MESSAGE = 600
# The server is sound when a call ends in one of these.
CALLERS_FAULTS = (InputError, ModelError, BundleError, ServerError)


class StartingError(ServerError):
    """The engines are not yet warm."""


class TokenError(ServerError):
    """The token is missing or wrong."""


class ForbiddenError(ServerError):
    """A web page that is not the server's own."""


class TooLargeError(InputError):
    """A request past the server's limit."""


class UnknownFilterError(InputError):
    """A filter that the bundle does not have."""


class StalledError(ServerError):
    """The client sends or reads nothing."""


@dataclass(frozen=True)
class Failure:
    # The name of the SDK's class for it.
    kind: str
    message: str
    # In a call that takes a list, the place of the item at fault.
    item: int | None

    @classmethod
    def of(cls, error: Exception, bundle_path: str) -> "Failure":
        """It shows neither the bundle's path, nor the message of an error that was not raised on purpose."""
        if not isinstance(error, PPEError):
            error = BackendError(f"the server failed with a {type(error).__name__}")
        kind = next(kind for kind in type(error).__mro__ if kind.__module__ == PPEError.__module__)
        return cls(kind.__name__, str(error).replace(bundle_path, "BUNDLE")[:LONGEST_MESSAGE], error.item)
