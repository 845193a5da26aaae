"""The core, with no protocol in front of it."""

import asyncio
import threading
from contextlib import closing
from functools import partial

import numpy as np
import pytest

from ppe_sdk import BusyError, Embedder, InputError
from ppe_sdk.bundle.reader import Bundle
from ppe_server.core.admission import Admission
from ppe_server.core.batcher import Batcher
from ppe_server.core.errors import Failure, StartingError, TokenError
from ppe_server.core.service import EditOptions, FaceSelection, Service
from ppe_server.metrics import Metrics
from support.scenes import scene


def test_the_service_gives_the_sdks_results(small_bundle, small_editor):
    photo = scene((96, 96))

    async def story(service):
        with pytest.raises(InputError) as caught:
            await service.embed_images([lambda: photo, lambda: b"junk"])
        assert caught.value.item == 1
        return await asyncio.gather(
            service.edit(
                lambda: (photo, FaceSelection(aligned=True), EditOptions()), {"afro": 3}, lambda edit: edit.image
            ),
            service.embed_images([lambda: photo], "mine"),
        )

    with (
        closing(Service(Bundle(small_bundle), "auto", "auto", Metrics())) as service,
        Embedder(small_bundle) as embedder,
    ):
        image, rows = asyncio.run(story(service))
        np.testing.assert_array_equal(image, small_editor.edit(photo, "afro", 3, aligned=True).image)
        np.testing.assert_array_equal(rows, embedder.embed_images(photo, filter="mine"))


def test_admission():
    admission = Admission(4, "secret", "/bundles/a", lambda: None)
    with pytest.raises(TokenError), admission.admit("Bearer other"):
        pass
    with pytest.raises(StartingError), admission.admit("Bearer secret"):
        pass
    admission.service, admit = object(), partial(admission.admit, "Bearer secret")
    with admit() as stream:
        for _ in range(3):
            stream.take_spare_place()
        assert stream.places == 2
        with admit(), admit(), pytest.raises(BusyError), admit():
            pass
    assert admission.places_taken == 0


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
        first = asyncio.create_task(batcher.submit(x, ["a"]))
        await asyncio.sleep(0.1)
        requests = [(x, ["b"]), (y, ["c"]), (x, ["gone"]), (x, ["d", "bad"]), (x, ["e"])]
        later = [asyncio.create_task(batcher.submit(*request)) for request in requests]
        await asyncio.sleep(0)
        later.pop(2).cancel()
        busy.set()
        return await asyncio.gather(first, *later, return_exceptions=True)

    *good, failed, last = asyncio.run(story())
    assert (good, failed.item, last) == ([["A"], ["B"], ["C"]], 1, ["E"])
    assert calls == [("x", ["a"]), ("x", ["b", "d", "bad", "e"]), ("x", ["b", "e"]), ("y", ["c"])]
