"""Lanes, turns and the budget of pixels. Events order the work, so nothing here depends on speed."""

import asyncio
import threading
import time
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ppe_sdk import Embedder, InputError
from ppe_sdk.images.reading import decoded_pixels, read_picture
from ppe_sdk.pacing import Abandoned, pause, run_paced
from ppe_sdk.runtimes import engine
from ppe_server.core import scheduler
from ppe_server.core.fair_queue import FairQueue
from ppe_server.core.pixel_budget import PixelBudget
from ppe_server.core.scheduler import Call, Scheduler
from support.pictures import encoded


def run(story, places=1):
    budget = PixelBudget(160)
    with closing(Scheduler(places, budget)) as opened:
        asyncio.run(asyncio.wait_for(story(opened, budget), 30))


async def until(condition):
    while not condition():
        await asyncio.sleep(0.005)


def test_clients_take_turns():
    waiting = FairQueue(lambda item: item != "a2")
    for item in ("a1", "a2", "a3", "a4", "b1", "c1", "b2"):
        waiting.put(item[0], item)
    assert list(iter(waiting.take, None)) == ["a1", "b1", "c1", "a3", "b2", "a4"]


def test_a_short_call_passes_endless_ones_which_take_turns_and_stop_when_abandoned(monkeypatch):
    monkeypatch.setattr(scheduler, "LANE_ENDS", (0.01, 0.02))
    monkeypatch.setattr(scheduler, "TURN_SECONDS", 0.01)
    pieces, stopped = [], []

    def endless(name):
        try:
            while True:
                pieces.append(name)
                time.sleep(0.001)
                pause()
        finally:
            stopped.append(name)

    async def story(opened, budget):
        calls = [Call() for _ in "abc"]
        long = [
            asyncio.create_task(opened.run(call, lambda name=name: endless(name), 10))
            for call, name in zip(calls, "abc", strict=True)
        ]
        await until(lambda: min(call.seconds for call in calls) > 0.02)
        pieces.clear()
        assert await opened.run(Call(), lambda: "short") == "short"
        await until(lambda: set(pieces) == set("abc"))
        for task in long:
            task.cancel()
        await until(lambda: len(stopped) == 3 and budget.held == 0)
        assert await opened.run(Call(seconds=9), lambda: "the last lane is free") == "the last lane is free"

    run(story)


def test_long_work_gives_way_to_short_work_but_not_for_ever(monkeypatch):
    async def story(opened, _):
        monkeypatch.setattr(scheduler, "GIVE_WAY_SECONDS", 60)
        with opened.short_work:
            long = asyncio.create_task(opened.run(Call(seconds=9), pause))
            assert not (await asyncio.wait([long], timeout=0.1))[0]
        await long
        monkeypatch.setattr(scheduler, "GIVE_WAY_SECONDS", 0.02)
        with opened.short_work:
            await opened.run(Call(seconds=9), pause)

    run(story)


def test_pixels_are_held_until_the_work_has_really_stopped_and_a_result_until_it_is_sent():
    began, may_end = threading.Event(), threading.Event()

    async def story(opened, budget):
        stuck = asyncio.create_task(opened.run(Call(), lambda: (began.set(), may_end.wait()), 100, True))
        await until(began.is_set)
        stuck.cancel()
        await asyncio.wait([stuck])
        assert budget.held == 100
        may_end.set()
        with (call := Call()).held:
            await opened.run(call, str, 100, keeps_result=True)
            assert budget.held == 25
        with pytest.raises(InputError):
            await opened.run(Call(), lambda: read_picture(b"junk"), 100, keeps_result=True)
        assert budget.held == 0

    run(story)


def test_small_pictures_pass_large_ones_that_wait_but_do_not_starve_them():
    async def story(_, budget):
        first, second = await budget.reserve(119), asyncio.create_task(budget.reserve(119))
        await asyncio.sleep(0)
        small = [await budget.reserve(12) for _ in range(3)]
        fourth = asyncio.create_task(budget.reserve(12))
        await asyncio.sleep(0)
        assert budget.held == 155
        first.shrink()
        await second
        assert not fourth.done()
        small[0].shrink()
        await fourth

    run(story)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 200), st.integers(0, 4), st.integers(0, 12)), max_size=12))
def test_the_budget_is_never_passed_and_always_comes_back(plans):
    async def story(_, budget):
        async def hold(pixels, steps):
            reservation = await budget.reserve(pixels)
            try:
                for _ in range(steps + 1):
                    assert budget.held <= 160
                    await asyncio.sleep(0)
            finally:
                reservation.shrink()

        tasks = [asyncio.create_task(hold(pixels, steps)) for pixels, steps, _ in plans]
        for moment in range(6):
            await asyncio.sleep(0)
            for task, (*_, cancelled_at) in zip(tasks, plans, strict=True):
                if cancelled_at == moment:
                    task.cancel()
        outcomes = await asyncio.gather(*tasks, return_exceptions=True)
        assert budget.held == 0 and not any(isinstance(outcome, Exception) for outcome in outcomes)

    run(story)


def test_paced_work_is_cut_into_pieces_and_gives_the_same(small_bundle, monkeypatch):
    pictures, pauses = list(np.random.default_rng(0).integers(0, 256, (3, 64, 64, 3), np.uint8)), []
    monkeypatch.setattr(engine, "PIECE_SECONDS", 0)
    with Embedder(small_bundle) as embedder:
        prepared = [embedder.prepare(picture) for picture in pictures]
        paced = run_paced(lambda: pauses.append(True), lambda: embedder.embed_images(prepared))
        np.testing.assert_allclose(paced, embedder.embed_images(prepared), atol=0.01)
    assert len(pauses) == 3


def test_a_picture_is_measured_by_its_header_and_its_decoding_can_be_stopped():
    noise, reads = np.random.default_rng(0).integers(0, 256, (800, 1000, 3), np.uint8), iter(range(20, -1, -1))
    png = encoded(noise, "PNG")
    sizes = [decoded_pixels(png, 200), decoded_pixels(encoded(noise, "JPEG"), 200), decoded_pixels(b"junk")]
    assert sizes == [800_000, 50_000, 0]

    def give_up_soon():
        if not next(reads):
            raise Abandoned

    with pytest.raises(Abandoned):
        run_paced(give_up_soon, lambda: read_picture(png))
