"""What every object that runs a bundle offers, whether the bundle is here or on a server."""

from typing import Protocol, Self


class BundleHandle(Protocol):
    @property
    def bundle_id(self) -> str:
        """Differs between bundles that could give different results."""

    @property
    def components(self) -> dict[str, str]:
        """An id for each thing that a result can depend on. A job compares those that it uses."""

    def close(self) -> None: ...

    def __enter__(self) -> Self: ...

    def __exit__(self, *exception: object) -> None: ...
