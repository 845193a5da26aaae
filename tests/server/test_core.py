"""The core, with no protocol in front of it."""

import asyncio
import threading
from contextlib import ExitStack, closing
from functools import partial

import numpy as np
import pytest

from ppe_sdk import BusyError, Embedder, InputError
from ppe_sdk.bundle.reader import Bundle
from ppe_sdk.images.photo import Photo
from ppe_sdk.runtimes import engine_set
from ppe_server.core import admission as admitting
from ppe_server.core.admission import Admission
from ppe_server.core.batcher import Batcher
from ppe_server.core.errors import Failure, StartingError, TokenError
from ppe_server.core.requests import ChosenFaces, EditOptions
from ppe_server.core.scheduler import Call
from ppe_server.core.service import Service
from ppe_server.metrics import Metrics
from ppe_server.settings import ServerSettings
from support.scenes import scene


def test_the_service_gives_the_sdks_results_and_opens_each_engine_once(small_bundle, small_editor, monkeypatch):
    photo, opened, usual = Photo(scene((96, 96))), [], engine_set.open_engine

    async def story(service):
        with pytest.raises(InputError) as caught:
            await service.embed_images(Call(), [photo, b"junk", b"more junk"])
        assert caught.value.item == 1
        return await asyncio.gather(
            service.edit(Call(), ChosenFaces(photo, aligned=True), {"afro": 3}, EditOptions(), lambda edit: edit.image),
            service.embed_images(Call(), [photo]),
        )

    with monkeypatch.context() as patch:
        patch.setattr(engine_set, "open_engine", lambda graph, *rest: opened.append(graph.name) or usual(graph, *rest))
        service = Service(Bundle(small_bundle), ServerSettings(filter="mine"), Metrics())
    assert sorted(opened) == sorted(Bundle(small_bundle).manifest.graphs)
    with closing(service), Embedder(small_bundle) as embedder:
        image, rows = asyncio.run(story(service))
        np.testing.assert_array_equal(image, small_editor.edit(photo, "afro", 3, aligned=True).image)
        np.testing.assert_array_equal(rows, embedder.embed_images([photo], filter="mine"))


def test_a_full_queue_still_takes_a_call_from_somebody_new():
    admission = Admission(8, "secret", "/bundles/a", lambda: None)
    with pytest.raises(TokenError):
        admission.authorise("Bearer other")
    with pytest.raises(StartingError):
        admission.authorise("Bearer secret")
    with ExitStack() as calls:
        for _ in range(8):
            calls.enter_context(admission.admit("hog"))
        with pytest.raises(BusyError), admission.admit("hog"):
            pass
        with admission.admit("new"), pytest.raises(BusyError), admission.admit("newer"):
            pass
    assert admission.places_taken == 0


def test_a_call_with_no_request_gives_up_its_place_and_the_oldest_is_dropped(monkeypatch):
    monkeypatch.setattr(admitting, "PATIENCE", 0)
    admission = Admission(1, None, "", lambda: None)

    async def held(request):
        with admission.admit("a") as call:
            return await admission.receive(request, call), admission.places_taken

    async def story():
        requests, calls = [asyncio.Future() for _ in range(5)], []
        for request in requests:
            calls.append(asyncio.create_task(held(request)))
            await asyncio.sleep(0.02)
            assert admission.places_taken == 0
        requests[1].set_result("late")
        with pytest.raises(BusyError, match="oldest"):
            await calls[0]
        assert await calls[1] == ("late", 1)

    asyncio.run(story())


def test_only_the_servers_own_faults_count_against_its_health():
    failures = []
    admission = Admission(1, None, "/bundles/a", lambda: failures.append(True))
    assert admission.report(TokenError("not in /bundles/a")) == Failure("ServerError", "not in BUNDLE", None)
    assert not failures
    assert admission.report(KeyError("a private text")) == Failure(
        "BackendError", "the server failed with a KeyError", None
    )
    assert failures


def test_the_batcher_joins_what_waits_and_drops_what_was_cancelled():
    calls, busy = [], threading.Event()

    def run(key, items):
        calls.append((key, items))
        busy.wait()
        if "bad" in items:
            error = InputError("bad")
            error.item = items.index("bad")
            raise error
        return [item.upper() for item in items]

    async def story():
        batcher = Batcher(4, lambda rows: None)
        x, y = partial(run, "x"), partial(run, "y")
        first = asyncio.create_task(batcher.submit(None, x, ["a"]))
        await asyncio.sleep(0.1)
        requests = [(x, ["b"]), (y, ["c"]), (x, ["gone"]), (x, ["d", "bad"]), (x, ["e"])]
        later = [asyncio.create_task(batcher.submit(None, *request)) for request in requests]
        await asyncio.sleep(0)
        later.pop(2).cancel()
        busy.set()
        return await asyncio.gather(first, *later, return_exceptions=True)

    *good, failed, last = asyncio.run(story())
    assert (good, failed.item, last) == ([["A"], ["B"], ["C"]], 1, ["E"])
    assert calls == [("x", ["a"]), ("x", ["b", "d", "bad", "e"]), ("x", ["b", "e"]), ("y", ["c"])]
