"""The server under load. The clients share its cores."""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import grpc
import numpy as np
import psutil

from benchmarks.bench import Bench
from benchmarks.timing import ms, race, table
from ppe_sdk import Client, Editor, Embedder
from ppe_sdk.remote import messages
from ppe_sdk.remote import ppe_pb2 as pb

CLIENTS, QUEUE = 32, 64
SOAK = 5000

Rows = Iterator[Sequence[object]]


def run(bench: Bench) -> None:
    with bench.server() as (address, _, process), Editor(bench.bundle) as editor, Embedder(bench.bundle) as embedder:
        table(["Server", "Result"], _rows(bench, address, process, editor, embedder))


def _rows(bench: Bench, address: str, process: psutil.Process, editor: Editor, embedder: Embedder) -> Rows:
    clients, latents = [Client(address) for _ in range(CLIENTS)], editor.sample(96)
    files, texts = [path.read_bytes() for path in bench.files("small", 256)], bench.texts(2048)

    def sample_count(call: Callable, items: Sequence | np.ndarray) -> None:
        def send(number: int) -> None:
            for item in items[number::CLIENTS]:
                call(clients[number], item)

        with ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(send, range(CLIENTS)))

    def edit(one: Editor | Client, latent: np.ndarray) -> object:
        return one.edit(latent, "smiling")

    here, there = race(partial(edit, editor, latents[0]), partial(edit, clients[0], latents[0]), rounds=21)
    yield "an idle edit, over the local call", f"+{ms(there - here)}, on {ms(here)}"
    for work, batch, single, items in (
        ("edits", partial(editor.edit_batch, edits="smiling"), edit, latents),
        ("image embeddings", embedder.embed_images, Client.embed_images, files),
        ("text embeddings", embedder.embed_texts, Client.embed_texts, texts),
    ):
        local, served = race(partial(batch, items), partial(sample_count, single, items), rounds=2)  # type: ignore[arg-type]
        yield (
            f"{CLIENTS} clients sending single {work}",
            f"{len(items) / served:,.0f} a second, {local / served:.0%} of the SDK's batch",
        )
        if work == "edits":
            waits = _at_a_rate(partial(edit, clients[0], latents[0]), 0.8 * len(items) / served)
            yield (
                "edits evenly spaced, at 80% of that",
                f"median {ms(np.median(waits))}, p99 {ms(np.percentile(waits, 99))}",
            )

    yield _overload(address, process, latents[0])
    mixed = [partial(edit, latent=latents[0]), *(partial(Client.embed_images, images=file) for file in files[:4])]
    mixed += [partial(Client.embed_texts, texts=text) for text in texts[:45]]
    sizes = []
    for count in (SOAK // 5, SOAK):
        sample_count(lambda client, call: call(client), list(itertools.islice(itertools.cycle(mixed), count)))
        sizes.append(process.memory_info().rss)
    yield (
        f"memory over {SOAK:,} mixed requests, once warm",
        f"{sizes[0] / 1e9:.2f} GB, then {sizes[1] / sizes[0] - 1:+.1%}",
    )


def _at_a_rate(call: Callable[[], object], rate: float, count: int = 200) -> list[float]:
    start = time.perf_counter()

    def timed(number: int) -> float:
        due = start + number / rate
        time.sleep(max(due - time.perf_counter(), 0))
        call()
        return time.perf_counter() - due

    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(timed, range(count)))


def _overload(address: str, process: psutil.Process, latent: np.ndarray) -> Sequence[object]:
    """Ten times the queue's room arrives in two seconds: about ten times what two cores render in that time."""
    request = pb.EditRequest(
        latent=messages.write_floats(latent), changes=[pb.Change(text="smiling")], encoding=pb.ENCODING_RAW
    )
    content, refusals, before, most = request.SerializeToString(), [], process.memory_info().rss, 0

    def finished(sent: float, future: grpc.Future) -> None:
        if future.exception() is not None:
            refusals.append(time.perf_counter() - sent)

    with grpc.insecure_channel(address) as channel:
        call, futures = channel.unary_unary("/ppe.v1.PPE/Edit", None, len), []  # type: ignore[var-annotated]
        for _ in range(10 * QUEUE):
            sent = time.perf_counter()
            futures.append(call.future(content))
            futures[-1].add_done_callback(partial(finished, sent))
            time.sleep(0.2 / QUEUE)
            most = max(most, process.memory_info().rss)
        for future in futures:
            future.exception()
    return (
        "at ten times capacity",
        f"{len(refusals)} refused, the slowest in {ms(max(refusals))}; memory {most / before - 1:+.1%}",
    )
