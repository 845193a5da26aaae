"""The real server, in its own process, through the client and through bare gRPC."""

import asyncio
import base64
import inspect
import json
import queue
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import httpx
import numpy as np
import openai
import pytest
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from grpc_tools import protoc
from PIL import Image

from ppe_sdk import AsyncClient, Client, EditFailedError, Editor, Embedder, InputError, NoFaceError, PPEError
from ppe_sdk.editing.interface import EditorLike
from ppe_sdk.embedding.interface import EmbedderLike
from ppe_sdk.images.reading import read_photo
from ppe_sdk.remote import contract, messages
from ppe_sdk.remote import ppe_pb2 as pb
from ppe_sdk.runtimes.parity import cosine, psnr
from support.pictures import claiming, data_uri, encoded, labelled
from support.scenes import scene
from support.servers import eventually, held_call, metrics_of

LOCAL_ONLY = {"engines", "check", "prepare", "classifier", "count_tokens", "warm_up"}


@pytest.fixture(scope="module")
def client(server):
    with Client(server.address, "none", timeout=120) as opened:
        yield opened


@pytest.fixture(scope="module")
def channel(server):
    with grpc.insecure_channel(server.address, [("grpc.max_receive_message_length", -1)]) as opened:
        yield opened


def edit_stream(channel, items):
    return channel.stream_stream("/ppe.v1.PPE/EditStream", pb.EditItem.SerializeToString, pb.EditOutcome.FromString)(
        items
    )


def edit_item(id, latent, text):
    request = pb.EditRequest(
        latent=messages.write_floats(latent), changes=[pb.Change(text=text)], encoding=pb.ENCODING_RAW
    )
    return pb.EditItem(id=id, request=request)


def test_the_generated_code_is_the_contracts(tmp_path):
    folder = Path(contract.__file__).parent
    assert protoc.main(["", f"-I{folder}", f"--python_out={tmp_path}", f"--pyi_out={tmp_path}", "ppe.proto"]) == 0
    assert all(path.read_bytes() == (folder / path.name).read_bytes() for path in tmp_path.glob("ppe_pb2.*"))


@pytest.mark.parametrize("local", [Editor, Embedder])
def test_signatures_are_in_step(local):
    for name in {name for name in dir(local) if not name.startswith("_")} - LOCAL_ONLY:
        ours, theirs = (getattr(member, "fget", member) for member in (getattr(Client, name), getattr(local, name)))
        assert inspect.signature(ours) == inspect.signature(theirs), name


@pytest.mark.parametrize(("protocol", "local"), [(EditorLike, Editor), (EmbedderLike, Embedder)])
def test_the_protocols_hold_every_shared_call(protocol, local):
    def signatures(kind):
        members = {
            name: getattr(kind, name) for name in dir(kind) if not name.startswith("_") and name not in LOCAL_ONLY
        }
        return {name: inspect.signature(getattr(member, "fget", member)) for name, member in members.items()}

    assert signatures(protocol) == signatures(local)


def test_edits_are_the_local_ones(client, editor, portraits, tmp_path):
    latents = client.sample(2, seed=5)
    np.testing.assert_array_equal(latents, editor.sample(2, seed=5))
    np.testing.assert_array_equal(client.render(latents[:1]), editor.render(latents[:1]))
    photo = Image.fromarray(scene((500, 400), (portraits[0], 300, 100, 50))).convert("RGBA")
    photo.save(tmp_path / "me.png")
    arguments = (
        [latents[1], tmp_path / "me.png", client.invert(photo)],
        [{"smiling": 0.5, "a hat": 1}, "older", "older"],
        0.8,
    )
    for found, expected in zip(client.edit_batch(*arguments), editor.edit_batch(*arguments), strict=True):
        np.testing.assert_array_equal(found.image, expected.image)
        np.testing.assert_array_equal(found.photo.alpha, expected.photo.alpha)
        assert (found.steps, found.protected, found.photo.generated) == (
            expected.steps,
            expected.protected,
            expected.photo.generated,
        )
    assert (client.trained, client.bundle_id) == (editor.trained, editor.bundle_id)


def test_embeddings_are_the_local_ones(client, embedder, portraits):
    pictures = [labelled(portraits[0], "pear"), encoded(portraits[1], "JPEG"), portraits[2][:400]]
    for name in ("robust", "learn-to-spell"):
        assert cosine(*(one.embed_images(pictures, filter=name) for one in (client, embedder))) > 0.9995
        assert cosine(*(one.embed_texts(["Crème", "b"], filter=name) for one in (client, embedder))) > 0.9995
    assert [[result.label for result in one.classify(pictures, ["Pear", "face"])] for one in (client, embedder)] == [
        ["Pear", "face", "face"]
    ] * 2
    assert [found.boxes for found in client.find_writing(pictures)] == [
        found.boxes for found in embedder.find_writing(pictures)
    ]
    assert (
        client.embed_images([]).shape == client.embed_texts([]).shape == (0, 512) and client.classify([], ["a"]) == []
    )


@pytest.mark.parametrize(
    "call",
    [
        lambda editor, _, w: editor.edit(w, "word " * 80),
        lambda editor, _, w: editor.edit(w[:3], "old"),
        lambda editor, _, w: editor.edit(scene((90, 90)), "old"),
        lambda editor, _, w: editor.edit_batch([w, Path(__file__)], "old"),
        lambda editor, _, w: editor.invert("absent.jpg"),
        lambda _, embedder, w: embedder.embed_images([scene((9, 9)), b"junk"]),
        lambda _, embedder, w: embedder.embed_texts(["a", "b", ""]),
        lambda _, embedder, w: embedder.embed_texts("a", filter="/etc/passwd"),
        lambda _, embedder, w: embedder.classify(scene((9, 9)), ["a " * 80]),
    ],
)
def test_errors_are_the_local_ones(client, editor, embedder, call):
    errors = []
    for pair in ((client, client), (editor, embedder)):
        with pytest.raises(PPEError) as caught:
            call(*pair, editor.sample(1)[0])
        errors.append((type(caught.value), str(caught.value), caught.value.item))
    assert errors[0] == errors[1]


def test_a_server_takes_no_file_as_an_edit_or_filter(client):
    with pytest.raises(InputError, match="only the names in its own bundle"):
        client.embed_texts("a", filter=Path("mine.safetensors"))


def test_people_colours_masks_and_previews(client, editor, portraits):
    photo = scene((900, 400), (portraits[0], 300, 0, 50), (portraits[1], 300, 300, 50), (portraits[2], 300, 600, 50))
    allowed, like = np.arange(900)[None].repeat(400, 0) > 150, encoded(portraits[1], "JPEG")
    options = {"face": [2, 0], "like": like, "mask": allowed, "size": 600}
    remote, local = (one.edit(photo, "hair colour and green eyes", **options) for one in (client, editor))
    assert remote.steps == local.steps == client.plan("hair colour and green eyes", like=like)
    np.testing.assert_array_equal(remote.image, local.image)
    np.testing.assert_array_equal(remote.mask, local.mask)
    assert [bool(part.any()) for part in np.split(local.mask, [99, 200, 400], 1)] == [False, True, False, True]
    assert client.faces(photo) == editor.faces(photo)
    np.testing.assert_array_equal(client.parse(client.invert(photo, face=1)), editor.parse(photo, face=1))
    assert client.edit(editor.sample(1)[0], "pink hair", size=100).image.shape == (100, 100, 3)
    with pytest.raises(EditFailedError, match="no beard"):
        client.edit(photo, "red beard", face=0)


def test_a_phone_photo_with_default_settings(client, portraits):
    photo = scene((4032, 3024), (portraits[0], 1200, 1400, 800))
    result = client.edit(photo, "with lipstick").image
    assert result.shape == photo.shape and 0 < (result != photo).mean() < 0.03


@pytest.mark.parametrize(("encoding", "least"), [("png", np.inf), ("jpeg", 38)])
def test_encodings(server, editor, encoding, least):
    with Client(server.address, encoding=encoding) as client:
        assert least <= psnr(client.render(editor.sample(1)), editor.render(editor.sample(1)))


def test_a_stream_answers_each_item(channel, editor):
    latents = editor.sample(2)
    items = [edit_item("a", latents[0], "older"), edit_item("bad", latents[0], ""), edit_item("b", latents[1], "bald")]
    outcomes = {outcome.id: outcome for outcome in edit_stream(channel, iter(items))}
    assert (outcomes["bad"].error.code, outcomes["bad"].error.kind) == (3, "InputError") and len(outcomes) == 3
    np.testing.assert_array_equal(
        read_photo(messages.read_picture_message(outcomes["b"].response.picture)).pixels,
        editor.edit(latents[1], "bald").image,
    )


def test_bad_requests_harm_no_neighbour(server, channel, client, editor, embedder):
    latents, texts = editor.sample(8, seed=2), [f"thing number {i}" for i in range(8)]
    pictures = [encoded(np.random.default_rng(i).integers(0, 256, (4, 4, 3), np.uint8)) for i in range(8)]
    edits = editor.edit_batch(latents, "smiling", np.linspace(-1, 1, 8))
    of_pictures, of_texts = embedder.embed_images(pictures), embedder.embed_texts(texts)

    def status(method, content):
        with pytest.raises(grpc.RpcError) as caught:
            channel.unary_unary(f"/ppe.v1.PPE/{method}")(
                content if isinstance(content, bytes) else content.SerializeToString()
            )
        return caught.value.code()

    def drop_a_stream():
        items = queue.Queue()
        for i in range(4):
            items.put(edit_item(str(i), latents[i], "bald"))
        stream = edit_stream(channel, iter(items.get, None))
        answered = next(stream).HasField("response")
        stream.cancel()
        items.put(None)
        return answered

    invalid = grpc.StatusCode.INVALID_ARGUMENT
    images = [
        pb.ImagesRequest(pictures=[pb.Picture(encoded=content)], filter="none")
        for content in (b"junk", claiming(50_000), bytes(70 * 2**20))
    ]
    bad = [
        lambda: status("EmbedImages", images[0]) == invalid,
        lambda: status("EmbedImages", images[1]) == invalid,
        lambda: status("EmbedImages", images[2]) == grpc.StatusCode.RESOURCE_EXHAUSTED,
        lambda: status("Edit", b"\xff\xff junk") == invalid,
        lambda: status("Edit", edit_item("", latents[0] * np.nan, "old").request) == invalid,
        lambda: (
            status("Edit", pb.EditRequest(face=pb.Face(frames=[np.nan] * 4), changes=[pb.Change(text="old")]))
            == invalid
        ),
        lambda: status("EmbedTexts", pb.TextsRequest(texts=["word " * 80], filter="none")) == invalid,
        drop_a_stream,
    ]

    def act(number):
        kind, i = number % 4, number // 4
        with Client(server.address, "none", timeout=120) as own:
            if kind == 0:
                return np.array_equal(own.edit(latents[i], "smiling", np.linspace(-1, 1, 8)[i]).image, edits[i].image)
            if kind == 1:
                return all(cosine(own.embed_images(pictures[i]), of_pictures[i : i + 1]) > 0.9995 for _ in range(3))
            if kind == 2:
                return all(cosine(own.embed_texts(texts[i]), of_texts[i : i + 1]) > 0.9995 for _ in range(5))
            return all(bad[i]() for _ in range(2))

    def post(path, **body):
        return httpx.post(f"{server.url}/v1/{path}", timeout=120, **body).status_code

    def hang_up():
        with pytest.raises(httpx.TimeoutException):
            httpx.post(f"{server.url}/v1/embeddings", json={"input": ["word " * 70] * 2000}, timeout=0.5)
        return True

    bad_over_http = [
        lambda: post("embeddings", json={"input": data_uri(b"junk")}) == 400,
        lambda: post("embeddings", json={"input": data_uri(claiming(50_000))}) == 400,
        lambda: post("embeddings", content=bytes(70 * 2**20)) == 413,
        lambda: post("embeddings", content=b"\xff\xff junk") == 400,
        lambda: post("images/edits", files={"image": pictures[0]}, data={"prompt": "old"}) == 400,
        lambda: post("plan", json={"prompt": "asdf"}) == 400,
        lambda: post("embeddings", json={"input": "word " * 80}) == 400,
        hang_up,
    ]
    photo = encoded(editor.render(latents[:1])[0, ::4, ::4], "PNG")
    smaller, web = editor.edit(photo, "red lipstick").image, openai.OpenAI(base_url=f"{server.url}/v1", api_key="-")

    def act_over_http(number):
        kind, i = number % 4, number // 4
        if kind == 0:
            answer = web.images.edit(image=photo, prompt="red lipstick").data[0].b64_json
            return np.array_equal(read_photo(base64.b64decode(answer)).pixels, smaller)
        if kind == 3:
            return all(bad_over_http[i]() for _ in range(2))
        given, expected = (data_uri(pictures[i]), of_pictures) if kind == 1 else (texts[i], of_texts)
        rows = (web.embeddings.create(input=given, model="none").data[0].embedding for _ in range(3))
        return all(np.dot(row, expected[i]) > 0.9995 for row in rows)

    with ThreadPoolExecutor(64) as pool:
        over_grpc, over_http = pool.map(act, range(32)), pool.map(act_over_http, range(32))
        assert [*over_grpc, *over_http] == [True] * 64
    with pytest.raises(NoFaceError):
        client.invert(pictures[0])
    metrics = metrics_of(server)
    assert metrics["ppe_queued"] <= 1 and metrics["ppe_serving"] == 1
    assert metrics['ppe_batch_rows_sum{graph="text"}'] > metrics['ppe_batch_rows_count{graph="text"}']
    assert not [name for name in metrics if "INTERNAL" in name or '"500"' in name]


def test_idle_streams_and_calls_hold_no_place(server, channel, editor):
    waiting = [queue.Queue() for _ in range(100)]
    streams = [edit_stream(channel, iter(items.get, None)) for items in waiting]
    calls = [held_call(channel) for _ in range(60)]
    try:
        eventually(lambda: metrics_of(server)["ppe_queued"] == 0)
        assert channel.unary_unary("/ppe.v1.PPE/Info")(b"")
        waiting[0].put(edit_item("late", editor.sample(1)[0], "bald"))
        assert next(streams[0]).HasField("response")
    finally:
        for items in [*waiting, *(requests for requests, _ in calls)]:
            items.put(None)
    assert not any(list(stream) for stream in streams)


@pytest.mark.skipif(not shutil.which("grpcurl"), reason="needs grpcurl")
def test_grpcurl(server, editor, embedder, portraits):
    def grpcurl(method, request):
        command = ["grpcurl", "-plaintext", "-d", "@", server.address, f"ppe.v1.PPE/{method}"]
        done = subprocess.run(command, input=json.dumps(request), capture_output=True, text=True, check=False)
        return json.loads(done.stdout) if done.returncode == 0 else done.stderr

    row = grpcurl("EmbedTexts", {"texts": ["a pear"], "filter": "none"})["values"]
    assert np.dot(row, embedder.embed_texts("a pear")[0]) > 0.9995
    assert "item 1: the text is empty" in grpcurl("EmbedTexts", {"texts": ["a pear", " "]})
    photo = encoded(portraits[0][::4, ::4], "PNG")
    request = {"photo": {"picture": {"encoded": base64.b64encode(photo).decode()}}, "changes": [{"text": "red hair"}]}
    answer = base64.b64decode(grpcurl("Edit", request)["picture"]["encoded"])
    np.testing.assert_array_equal(read_photo(answer).pixels, editor.edit(photo, "red hair").image)


def test_the_async_client_has_the_clients_calls():
    for name in {"__init__", *(name for name in dir(Client) if not name.startswith("_"))}:
        ours, theirs = getattr(AsyncClient, name), getattr(Client, name)
        assert isinstance(ours, property) == isinstance(theirs, property)
        assert isinstance(ours, property) or inspect.signature(ours) == inspect.signature(theirs), name


def test_the_async_client_gives_the_same_and_cancels_on_the_server(server, client, portraits):
    cancelled = 'ppe_calls_total{method="Classify",status="CANCELLED"}'

    async def story():
        async with AsyncClient(server.address, "none") as awaited:
            rows, latents, filters = await asyncio.gather(awaited.embed_texts("a"), awaited.sample(1), awaited.filters)
            assert cosine(rows, client.embed_texts("a")) > 0.9995 and filters == client.filters
            np.testing.assert_array_equal(await awaited.render(latents), client.render(latents))
            with pytest.raises(InputError, match="empty") as caught:
                await awaited.embed_texts(["a", " "])
            assert caught.value.item == 1
            long = asyncio.create_task(awaited.classify(portraits[0], [f"{n} {'word ' * 60}" for n in range(2000)]))
            await asyncio.to_thread(eventually, lambda: metrics_of(server)["ppe_queued"] == 1)
            long.cancel()
            await asyncio.to_thread(eventually, lambda: metrics_of(server).get(cancelled) == 1)

    asyncio.run(story())


def test_reflection(channel):
    database = ProtoReflectionDescriptorDatabase(channel)
    assert (
        "ppe.v1.PPE" in database.get_services() and database.FindFileContainingSymbol("ppe.v1.PPE").package == "ppe.v1"
    )


def test_the_command_line_works_through_it(ppe, server, editor, portraits, tmp_path):
    Image.fromarray(portraits[0]).save("me.png")
    ppe("edit", "me.png", "smiling", "-o", "out.png", "--server", server.address)
    np.testing.assert_array_equal(Image.open("out.png"), editor.edit(portraits[0], "smiling").image)
    Path("bad.jpg").write_text("junk")
    out = ppe("classify", "bad.jpg", "me.png", "-l", "cat", "-l", "face", "--server", server.address, status=1).out
    assert "bad.jpg is not a picture" in out and "me.png,face" in out
