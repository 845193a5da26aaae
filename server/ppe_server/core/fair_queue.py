"""A queue in which clients take turns, so that one with many calls does not keep the others waiting."""

from collections import deque
from collections.abc import Callable, Hashable


class FairQueue[T]:
    def __init__(self, is_wanted: Callable[[T], bool]) -> None:
        self._is_wanted = is_wanted
        self._waiting: dict[Hashable, deque[T]] = {}

    def put(self, client: Hashable, item: T) -> None:
        self._waiting.setdefault(client, deque()).append(item)

    def take(self, fits: Callable[[T], bool] = lambda item: True) -> T | None:
        """The oldest item that fits, of the client whose turn it is. Items that are no longer wanted are dropped."""
        for client in list(self._waiting):
            items = self._waiting[client]
            while items and not self._is_wanted(items[0]):
                items.popleft()
            found = next((item for item in items if self._is_wanted(item) and fits(item)), None)
            if found is not None or not items:
                del self._waiting[client]
            if found is not None:
                items.remove(found)
                self._waiting |= {client: items} if items else {}
                return found
        return None
