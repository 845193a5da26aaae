"""Running calls' work on threads, so that long calls take turns and short ones pass them.

There are three lanes, each with its own places. A call starts in the first, and moves on as its work adds up. In the
last, calls take turns. Those past the first also leave the cores to short work for a moment, if there is any.
Work moves or stops only where it calls `ppe_sdk.pacing.pause`.
"""

import asyncio
import time
import traceback
from bisect import bisect
from collections.abc import Callable, Hashable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field

from ppe_sdk.pacing import Abandoned, run_paced
from ppe_server.core.fair_queue import FairQueue
from ppe_server.core.pixel_budget import PixelBudget

# The seconds of work after which a call leaves the first lane and the second; and the length of a turn in the last.
LANE_ENDS, TURN_SECONDS = (0.2, 3.0), 0.5
# Long work starts in the first lane too, and stays until it pauses. So that lane has this many times the places.
FIRST_LANE_WIDTH = 4
# Long work gives way for at most so long, and then runs for as long. One short call may hold gaps of the second length.
GIVE_WAY_SECONDS, GAP_SECONDS = 0.4, 0.01
# About what decoding costs. It is counted beforehand, so that a large picture never starts in the first lane.
PIXELS_A_SECOND = 35e6
# A result that waits to be sent takes at most this share of the memory that its picture took to edit.
RESULT_SHARE = 0.25
# The queue and the lanes limit them. A thread is started only when none is idle.
MOST_THREADS = 10_000


@dataclass(eq=False)
class Call:
    """One admitted request, from the `client` that takes turns with the others."""

    client: Hashable = None
    seconds: float = 0
    # Closed once the answer has been sent.
    held: ExitStack = field(default_factory=ExitStack)


class ShortWork:
    """Enter it on the event loop, for as long as such work runs."""

    def __init__(self) -> None:
        self._running, self._ended = 0, 0.0

    def __enter__(self) -> None:
        self._running += 1

    def __exit__(self, *exception: object) -> None:
        self._running, self._ended = self._running - 1, time.monotonic()

    def give_way(self) -> float:
        """On a thread. Returns the time until which the caller may then run on, so that it is never starved."""
        started = time.monotonic()
        while self._running or time.monotonic() < self._ended + GAP_SECONDS:
            if time.monotonic() > started + GIVE_WAY_SECONDS:
                return time.monotonic() + GIVE_WAY_SECONDS
            time.sleep(GAP_SECONDS)
        return 0


class _Lane:
    def __init__(self, places: int) -> None:
        self._free = places
        self._waiting: FairQueue[asyncio.Future[None]] = FairQueue(lambda turn: not turn.done())

    async def enter(self, client: Hashable) -> None:
        if self._free:
            self._free -= 1
            return
        self._waiting.put(client, turn := asyncio.get_running_loop().create_future())
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.leave()
            raise

    def leave(self) -> None:
        if turn := self._waiting.take():
            turn.set_result(None)
        else:
            self._free += 1


class _Job:
    """`pause` runs on the work's thread, and all else on the event loop."""

    def __init__(self, call: Call, lanes: list[_Lane], short_work: ShortWork) -> None:
        self._short_work, self._in_lane = short_work, ExitStack()
        self._call, self._lanes, self._loop = call, lanes, asyncio.get_running_loop()
        self._lane: _Lane | None = None
        self._moving: asyncio.Task | None = None
        self._entered = self._until = self._runs_until = 0.0
        self.is_abandoned = False

    async def take_turn(self) -> None:
        self.leave()
        number, self._moving = bisect(LANE_ENDS, self._call.seconds), asyncio.current_task()
        if not self.is_abandoned:
            await self._lanes[number].enter(self._call.client)
            self._lane, self._entered = self._lanes[number], time.monotonic()
            if number == 0:
                self._in_lane.enter_context(self._short_work)
            left = LANE_ENDS[number] - self._call.seconds if number < len(LANE_ENDS) else TURN_SECONDS
            self._until = self._entered + left
        self._moving = None

    def leave(self) -> None:
        if lane := self._lane:
            self._lane = None
            self._call.seconds += time.monotonic() - self._entered
            self._in_lane.close()
            lane.leave()

    def abandon(self) -> None:
        self.is_abandoned = True
        if self._moving:
            self._moving.cancel()

    def pause(self) -> None:
        if not self.is_abandoned and time.monotonic() > self._until:
            with suppress(CancelledError):
                asyncio.run_coroutine_threadsafe(self.take_turn(), self._loop).result()
        if not self.is_abandoned and self._lane is not self._lanes[0] and time.monotonic() > self._runs_until:
            self._runs_until = self._short_work.give_way()
        if self.is_abandoned:
            raise Abandoned


class Scheduler:
    def __init__(self, places: int, budget: PixelBudget) -> None:
        self._lanes = [_Lane(FIRST_LANE_WIDTH * places), *(_Lane(places) for _ in LANE_ENDS)]
        self.short_work = ShortWork()
        self._budget, self._threads = budget, ThreadPoolExecutor(MOST_THREADS)

    async def run[T](self, call: Call, work: Callable[[], T], pixels: int = 0, keeps_result: bool = False) -> T:
        """`work` decodes so many pixels. Cancelling this stops it at its next pause."""
        reservation, job = await self._budget.reserve(pixels), _Job(call, self._lanes, self.short_work)
        call.seconds += pixels / PIXELS_A_SECOND
        try:
            await job.take_turn()
        except asyncio.CancelledError:
            reservation.shrink()
            raise

        def finished(future: asyncio.Future) -> None:
            job.leave()
            if future.exception() or job.is_abandoned or not keeps_result:
                reservation.shrink()
            else:
                reservation.shrink(RESULT_SHARE)
                call.held.callback(reservation.shrink)

        running = asyncio.get_running_loop().run_in_executor(self._threads, _run_and_forget, job.pause, work)
        running.add_done_callback(finished)
        try:
            await asyncio.wait([running])
        except asyncio.CancelledError:
            job.abandon()
            raise
        return running.result()

    def close(self) -> None:
        """Off the event loop, which running work may still need."""
        self._threads.shutdown()


def _run_and_forget[T](pacer: Callable[[], None], work: Callable[[], T]) -> T:
    """An error would keep the frames that it passed through, and their pixels, until a garbage collection."""
    try:
        return run_paced(pacer, work)
    except BaseException as error:
        cause: BaseException | None = error
        while cause:
            traceback.clear_frames(cause.__traceback__)
            cause = cause.__context__
        raise
