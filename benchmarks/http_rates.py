"""Pictures over HTTP, through the `openai` package, beside the same over gRPC. The clients share the server's cores."""

import base64
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import openai

from benchmarks.bench import Bench
from benchmarks.timing import race, table
from ppe_sdk import Client
from ppe_sdk.batching import batched

Send = Callable[[list[bytes]], object]


def run(bench: Bench) -> None:
    with bench.server() as server, Client(server.address, encoding="jpeg") as client:
        web = openai.OpenAI(base_url=f"{server.url}/v1", api_key="none")
        table(["Pictures a second", "gRPC", "HTTP", "Share"], _rows(bench, client, web))


def _rows(bench: Bench, client: Client, web: openai.OpenAI) -> Iterator[Sequence[object]]:
    def embed(files: list[bytes]) -> object:
        uris = [f"data:image/jpeg;base64,{base64.b64encode(file).decode()}" for file in files]
        return web.embeddings.create(input=uris, model="robust")

    def edit(files: list[bytes]) -> object:
        answer = web.images.edit(image=files[0], prompt="grey hair", output_format="jpeg")
        return [base64.b64decode(image.b64_json or "") for image in answer.data or ()]

    embedding: tuple[Send, Send] = (client.embed_images, embed)
    editing: tuple[Send, Send] = (lambda files: client.edit(files[0], "grey hair"), edit)
    for title, sends, size, count, at_once, clients in (
        ("small JPEGs embedded, one at a time", embedding, "small", 32, 1, 1),
        ("the same, from 32 clients", embedding, "small", 128, 1, 32),
        ("the same, 64 in a request", embedding, "small", 128, 64, 1),
        ("12 MP JPEGs embedded, from 4 clients", embedding, "12 MP", 32, 1, 4),
        ("2 MP photos given grey hair", editing, "2 MP", 4, 1, 1),
    ):
        requests = list(batched((path.read_bytes() for path in bench.files(size, count)), at_once))
        grpc, http = race(*(partial(_send_all, send, requests, clients) for send in sends), rounds=3)
        yield title, f"{count / grpc:.1f}", f"{count / http:.1f}", f"{grpc / http:.0%}"


def _send_all(send: Send, requests: list[list[bytes]], clients: int) -> None:
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(send, requests))
