"""How many decoded pixels the server holds at once."""

import asyncio
from dataclasses import dataclass

# Large pictures share this much of the budget, so that the rest is always there for small ones.
LARGE_SHARE = 0.75


@dataclass(eq=False)
class Reservation:
    budget: "PixelBudget"
    pixels: int
    is_large: bool

    def shrink(self, share: float = 0) -> None:
        """To this share of what it holds. By default it gives all back."""
        freed = self.pixels - int(share * self.pixels)
        self.pixels -= freed
        self.budget.give_back(freed, self.is_large)


class PixelBudget:
    """For use on the event loop alone. A picture is large if two would not fit into the small ones' share."""

    def __init__(self, pixels: int) -> None:
        self._large_share = int(LARGE_SHARE * pixels)
        self._small_share = pixels - self._large_share
        # By whether they are large.
        self._held = {False: 0, True: 0}
        self._waiting: list[tuple[Reservation, asyncio.Future[None]]] = []

    @property
    def held(self) -> int:
        return sum(self._held.values())

    async def reserve(self, pixels: int) -> Reservation:
        wanted = Reservation(self, min(pixels, self._large_share), 2 * pixels > self._small_share)
        if pixels == 0:
            return wanted
        self._waiting.append((wanted, granted := asyncio.get_running_loop().create_future()))
        self._grant()
        try:
            await granted
        except asyncio.CancelledError:
            self._grant() if granted.cancelled() else wanted.shrink()
            raise
        return wanted

    def give_back(self, pixels: int, is_large: bool) -> None:
        self._held[is_large] -= pixels
        self._grant()

    def _grant(self) -> None:
        """Each size in the order of asking. Small ones may use the large ones' share, unless a large one waits."""
        self._waiting = [(wanted, granted) for wanted, granted in self._waiting if not granted.done()]
        blocked: set[bool] = set()
        for wanted, granted in self._waiting:
            is_large, whole = wanted.is_large, self._large_share + self._small_share
            share = self._large_share if is_large else self._small_share if True in blocked else whole
            if is_large in blocked or self._held[is_large] + wanted.pixels > share or self.held + wanted.pixels > whole:
                blocked.add(is_large)
            else:
                self._held[is_large] += wanted.pixels
                granted.set_result(None)
