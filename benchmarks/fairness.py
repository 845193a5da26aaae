"""Small calls beside heavy ones, work that is abandoned, SIGTERM, and memory under a flood of huge pictures."""

import asyncio
import io
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from itertools import count

import grpc
import numpy as np
import psutil
from PIL import Image

from benchmarks.bench import Bench, Served, peak_kilobytes
from benchmarks.timing import ms, table
from ppe_sdk import AsyncClient

HUGE, CROWD, FACE_SIDE = 10_900, 8, 240
# For how long small calls are timed beside each case; and the grace that SIGTERM is given.
SECONDS, GRACE, FLOOD_SECONDS = 12, 4, 60
# The server counts as idle when it uses less than this share of a core over one glance.
IDLE, GLANCE = 0.2, 0.1

Work = Callable[[], Awaitable[object]]


def run(bench: Bench) -> None:
    with bench.server("--grace", GRACE) as server:
        asyncio.run(_measure(bench, server))


async def _measure(bench: Bench, server: Served) -> None:
    async with AsyncClient(server.address, timeout=600) as client:
        picture, (latent,), fresh = bench.files("small", 1)[0].read_bytes(), await client.sample(1), count()
        crowd, huge, portrait = _crowd(bench.faces), _huge(None), _huge(bench.faces[0])
        small: list[Work] = [
            lambda: client.embed_texts("a pear"),
            lambda: client.embed_images(picture),
            lambda: client.edit(latent, "smiling"),
        ]
        heavy: dict[str, list[Work]] = {
            "two edits of a crowd of 64": [lambda: client.edit(crowd, "smiling", face="all")] * 2,
            "sixteen 119 MP PNGs in one call": [lambda: client.embed_images([huge] * 16)],
            "4,000 labels": [lambda: client.classify(picture, [f"thing {next(fresh)}" for _ in range(4000)])],
            "four calls with a 119 MP PNG": [lambda: client.embed_images(huge)] * 4,
            "64 idle streams": [lambda: _idle_stream(server.address)] * 64,
        }
        idle = [np.median(times) for times in await _times(small, 3)]
        rows: list[Sequence[object]] = [("nothing: the call's own time", *map(ms, idle), "")]
        warm = server.process.memory_info().rss
        for title, works in heavy.items():
            running = [asyncio.create_task(_repeat(work)) for work in works]
            waits = [np.array(times) - own for times, own in zip(await _times(small, SECONDS), idle, strict=True)]
            stopped = await _abandon(running, server.process)
            rows.append((title, *(f"{ms(max(np.median(one), 0))}, {ms(max(one.max(), 0))}" for one in waits), stopped))
        header = ["Beside", "A text waits: median, most", "A picture", "An edit of a latent", "Abandoned, it stops in"]
        table(header, rows)

        flood: list[Work] = [lambda: client.embed_images(huge), lambda: client.edit(portrait, "smiling, grey hair")]
        running = [asyncio.create_task(_repeat(work)) for work in flood * 24]
        await asyncio.sleep(FLOOD_SECONDS)
        peak, started = peak_kilobytes(server.process.pid), time.perf_counter()
        server.process.terminate()
        await asyncio.to_thread(server.process.wait)
        ended = time.perf_counter() - started
        for task in running:
            task.cancel()
        table(
            ["48 clients embed and edit 119 MP PNGs", "Result"],
            [
                ("memory", f"{warm / 1e9:.1f} GB before, and {peak / 1e6:.1f} GB at most"),
                (f"SIGTERM, with a grace of {GRACE} s", f"ended in {ended:.1f} s"),
            ],
        )


async def _repeat(work: Work) -> None:
    while True:
        await work()


async def _times(works: Sequence[Work], seconds: float) -> list[list[float]]:
    times: list[list[float]] = [[] for _ in works]
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        for work, record in zip(works, times, strict=True):
            await asyncio.sleep(0.1)
            started = time.perf_counter()
            await work()
            record.append(time.perf_counter() - started)
    return times


async def _abandon(running: list[asyncio.Task], process: psutil.Process) -> str:
    started = time.perf_counter()
    for task in running:
        task.cancel()
    for task in running:
        with suppress(asyncio.CancelledError):
            await task  # One that had failed says so here.
    while await asyncio.to_thread(process.cpu_percent, GLANCE) > 100 * IDLE:
        pass
    return f"{time.perf_counter() - started:.1f} s"


async def _idle_stream(address: str) -> None:
    async with grpc.aio.insecure_channel(address) as channel:
        await channel.stream_stream("/ppe.v1.PPE/EditStream")().read()


def _crowd(faces: np.ndarray) -> bytes:
    sheet = Image.new("RGB", (CROWD * FACE_SIDE,) * 2)
    for place in range(CROWD**2):
        face = Image.fromarray(faces[place % len(faces)]).resize((FACE_SIDE,) * 2)
        sheet.paste(face, (place % CROWD * FACE_SIDE, place // CROWD * FACE_SIDE))
    sheet.save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def _huge(face: np.ndarray | None) -> bytes:
    """Plain, so that the file is small."""
    picture = Image.new("RGB", (HUGE, HUGE), "grey")
    if face is not None:
        picture.paste(Image.fromarray(face).resize((HUGE // 2,) * 2, Image.Resampling.NEAREST), (HUGE // 4,) * 2)
    picture.save(file := io.BytesIO(), "PNG")
    return file.getvalue()
