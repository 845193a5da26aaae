"""Each feature through the SDK, gRPC and the command line."""

import itertools
import re
import statistics
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from benchmarks.bench import PPE, Bench, Run, measured
from benchmarks.timing import ms, race, table
from ppe_sdk import Client, Editor, Embedder

Rows = Iterator[Sequence[object]]

QUALITIES = ("bigger", "smaller", "wider", "narrower", "rounder", "sharper", "fuller")
FEATURES = ("nose", "lips", "jaw", "cheeks", "ears", "mouth")
NEW_TEXTS = (f"make her {feature} {quality}" for quality, feature in itertools.product(QUALITIES, FEATURES))
# Sentences that come to shipped edits, so that planning one is only reading it.
NEW_REQUESTS = (
    f"make him look {years} years older and remvoe the glasses, but keep the beard" for years in itertools.count(5)
)


def run(bench: Bench) -> None:
    with (
        bench.server() as (address, _, _),
        Client(address) as client,
        Editor(bench.bundle) as editor,
        Embedder(bench.bundle) as embedder,
    ):
        header = ["Work, for each item", "SDK", "gRPC", "Command line", "Its share of the SDK's rate"]
        table(header, _features(bench, editor, embedder, client))
    table(["From a cold start", "Time", "Peak memory"], _starts(bench))


def items_a_second(run: Run) -> float:
    """As the job's summary gives it: once its engines are open."""
    found = re.search(r"\(([\d.]+) a second\)", run.stderr)
    assert found is not None
    return float(found[1])


def _features(bench: Bench, editor: Editor, embedder: Embedder, client: Client) -> Rows:
    def row(
        work: str, local: Any, call: Callable[[Any], object], count: int = 1, command: Sequence = (), out: str = "e.npy"
    ) -> Sequence:
        rates: list[float] = []
        job = [lambda: rates.append(items_a_second(bench.command(*command, out=out)))] if command else []
        times = race(partial(call, local), partial(call, client), *job, rounds=9 if count == 1 else 2)
        here, there, rate = times[0] / count, times[1] / count, statistics.median(rates or [0])
        return work, ms(here), ms(there), ms(1 / rate) if rate else "", f"{rate * here:.0%}" if rate else ""

    latents = editor.sample(16)
    yield row("render", editor, lambda one: one.render(latents[:1]))
    yield row("edit", editor, lambda one: one.edit(latents[0], "grey hair"))
    yield row("edit, 16 at once", editor, lambda one: one.edit_batch(latents, "grey hair"), 16)
    yield row("plan a new request of 14 words", editor, lambda one: one.plan(next(NEW_REQUESTS)))
    yield row("edit by a new text", editor, lambda one: one.edit(latents[0], next(NEW_TEXTS)))
    for size in ("2 MP", "12 MP"):
        photo = bench.files(size, 1)[0]
        yield row(f"invert, {size}", editor, partial(lambda path, one: one.invert(path), photo))
        yield row(f"faces, {size}", editor, partial(lambda path, one: one.faces(path), photo))
        yield row(f"parse, {size}", editor, partial(lambda path, one: one.parse(path), photo))
        for text in ("smiling", "grey hair", "red lipstick"):
            yield row(
                f"photo edit, {size}, {text}", editor, partial(lambda *given: given[2].edit(*given[:2]), photo, text)
            )
        yield row(
            f"further edit, {size}", editor, partial(lambda face, one: one.edit(face, "smiling"), editor.invert(photo))
        )
        yield row(
            f"further edit, {size}, as a preview of 768 px",
            editor,
            partial(lambda face, one: one.edit(face, "smiling", size=768), editor.invert(photo)),
        )
    photos = bench.files("2 MP", 8)

    def edit_and_save(text: str, one: Editor | Client) -> None:
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda path: one.edit(path, text).save(bench.scratch / path.name), photos))

    for text in ("smiling", "grey hair"):
        work, job = f"photo edit and save, 2 MP, {text}, 8 on two threads", ("edit", photos[0].parent, text)
        yield row(work, editor, partial(edit_and_save, text), 8, job, "edits")
    for size, count in (("small", 1), ("small", 256), ("12 MP", 1), ("12 MP", 32)):
        files = bench.files(size, count)
        command = ("embed", files[0].parent) if count > 1 else ()
        yield row(
            f"image embedding, {size}, {count}",
            embedder,
            partial(lambda given, one: one.embed_images(given), files),
            count,
            command,
        )
    for count in (1, 2048, 8192):
        texts = bench.texts(count)
        (bench.scratch / "texts.txt").write_text("\n".join(texts))
        command = ("embed", "--texts", bench.scratch / "texts.txt") if count > 1 else ()  # type: ignore[assignment]
        yield row(
            f"text embedding, {count}",
            embedder,
            partial(lambda given, one: one.embed_texts(given), texts),
            count,
            command,
        )


def _starts(bench: Bench) -> Rows:
    def edit(size: str) -> Run:
        return bench.command("edit", bench.files(size, 1)[0], "grey hair", out="a.jpg")

    ready = f"import ppe_sdk; ppe_sdk.Editor({str(bench.bundle)!r})"
    starts: dict[str, Callable[[], Run]] = {
        "`ppe --help`": lambda: measured([PPE, "--help"]),
        "`Editor()`, imports included": lambda: measured([sys.executable, "-c", ready]),
        "`ppe edit --seed`, by a new text": lambda: bench.command("edit", "--seed", 1, "a hat", out="a.jpg"),
        "`ppe edit`, 2 MP": partial(edit, "2 MP"),
        "`ppe edit`, 48 MP": partial(edit, "48 MP"),
        "`ppe embed`, 1 picture": lambda: bench.command("embed", bench.files("small", 1)[0], out="e.npy"),
    }
    for work, start in starts.items():
        best = min((start() for _ in range(2)), key=lambda run: run.seconds)
        yield work, f"{best.seconds:.2f} s", f"{best.gigabytes:.2f} GB"
