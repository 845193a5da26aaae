"""The real server's HTTP port, through the `openai` package, LangChain and plain requests."""

import base64
import http.client
import io
import json
import re
import shlex
import subprocess
from pathlib import Path

import httpx
import numpy as np
import openai
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_openai import OpenAIEmbeddings
from PIL import Image

from ppe_sdk import read_picture
from ppe_sdk.runtimes.parity import cosine
from support.pictures import data_uri, encoded, labelled
from support.scenes import scene
from support.servers import eventually, metrics_of


@pytest.fixture(scope="module")
def client(server):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key="unused", max_retries=0) as opened:
        yield opened


@pytest.fixture(scope="module")
def web(server):
    with httpx.Client(base_url=server.url, timeout=120) as opened:
        yield opened


@pytest.fixture(scope="module")
def pair(portraits):
    return encoded(scene((600, 320), (portraits[0], 300, 0, 10), (portraits[1], 260, 320, 10)), "PNG")


def picture_of(answer):
    return Image.open(io.BytesIO(base64.b64decode(answer.data[0].b64_json)))


@pytest.mark.parametrize("options", [{}, {"encoding_format": "float"}])
def test_embeddings_are_the_sdks(client, embedder, portraits, options):
    picture = encoded(portraits[0], "JPEG")
    answer = client.embeddings.create(input=["Crème", data_uri(picture), "data: a text"], model="robust", **options)
    texts = embedder.embed_texts(["Crème", "data: a text"], filter="robust")
    expected = np.insert(texts, 1, embedder.embed_images(picture, filter="robust"), 0)
    assert cosine(np.array([one.embedding for one in answer.data]), expected) > 0.9995
    assert [one.index for one in answer.data] == [0, 1, 2] and answer.model == "robust"
    assert client.embeddings.create(input="a pear", model="none", dimensions=512).usage.prompt_tokens == 4


def test_models_are_filters(client, embedder):
    assert [model.id for model in client.models.list()] == embedder.filters
    assert client.models.retrieve("none").id == "none"
    with pytest.raises(openai.NotFoundError, match=r"choose from .*robust") as caught:
        client.embeddings.create(input="a", model="text-embedding-3-small")
    assert (caught.value.code, caught.value.param) == ("model_not_found", "model")


@pytest.mark.parametrize(
    ("options", "param", "cause"),
    [
        ({"input": [1, 2]}, "input", "check_embedding_ctx_length=False"),
        ({"input": [[1, 2], [3]]}, "input", "send the texts themselves"),
        ({"input": []}, "input", "at least 1"),
        ({"input": ["a"] * 2049}, "input", "at most 2048"),
        ({"input": ["a", None]}, "input[1]", "string"),
        ({"input": [data_uri(b"junk"), "a", "word " * 80]}, "input[2]", "at most 77"),
        ({"input": ["a", "b", data_uri(b"junk")]}, "input[2]", "not a picture"),
        ({"input": ["a", "data:image/png;base64,A"]}, "input[1]", "base64 is damaged"),
        ({"input": ["a", "https://shop.example/a.jpg?w=1"]}, "input[1]", "no URL is fetched"),
        ({"input": "a", "dimensions": 256}, "dimensions", "has 512"),
    ],
)
def test_an_error_names_the_item_at_fault(client, options, param, cause):
    with pytest.raises(openai.BadRequestError) as caught:
        client.embeddings.create(model="none", **options)
    assert caught.value.param == param and caught.value.body["message"].startswith(param) and cause in str(caught.value)


def test_langchain(server, embedder):
    model = OpenAIEmbeddings(model="none", base_url=f"{server.url}/v1", api_key="-", check_embedding_ctx_length=False)
    assert cosine(np.array(model.embed_documents(["a pear", "b"])), embedder.embed_texts(["a pear", "b"])) > 0.9995


def test_edits_are_the_sdks(client, editor, pair, tmp_path):
    (tmp_path / "me.png").write_bytes(pair)
    with (tmp_path / "me.png").open("rb") as file:
        answer = client.images.edit(image=file, prompt="a bit older", model="gpt-image-2", n=1, size="auto")
    np.testing.assert_array_equal(picture_of(answer), editor.edit(pair, "a bit older").image)
    assert answer.size == "600x320" and answer.steps == [{"text": "older", "kind": "trained", "strength": 0.6}]

    allowed = np.arange(600)[None].repeat(320, 0) > 150
    mask = encoded(np.dstack([np.zeros((320, 600, 3)), 255 * ~allowed]).astype(np.uint8), "PNG")
    extra = {"face": [0, 1], "strength": 0.8}
    answer = client.images.edit(image=[pair], prompt="pink hair", mask=mask, extra_body=extra)
    np.testing.assert_array_equal(picture_of(answer), editor.edit(pair, "pink hair", mask=allowed, **extra).image)

    listed = [{"image_url": data_uri(pair)}]
    small = picture_of(client.images.edit(images=listed, prompt="red lips", size="256x256", output_format="jpeg"))
    assert (small.format, small.width) == ("JPEG", 256)


def test_edits_that_cannot_be_made_say_why(client, pair):
    for options, param, code, cause in [
        ({"image": [pair, pair]}, "image", "input", "one picture, not 2"),
        ({"n": 2}, "n", "input", "less than or equal to 1"),
        ({"stream": True}, "stream", "input", "cannot be streamed"),
        ({"mask": pair}, None, "input", "no alpha channel"),
        ({"prompt": "asdf"}, None, "unclear_edit", "asdf"),
        ({"image": encoded(scene((90, 90)), "PNG")}, None, "no_face", "face"),
        ({"extra_body": {"face": "left"}}, "face", "input", "a number from 0"),
        ({"image": openai.omit, "images": [{"image_url": "file:///me.png"}]}, "image", "input", "no URL or path"),
    ]:
        with pytest.raises(openai.BadRequestError, match=cause) as caught:
            client.images.edit(**{"image": pair, "prompt": "red hair"} | options)
        assert (caught.value.param, caught.value.code) == (param, code)


def test_the_plain_routes_give_the_sdks_results(web, editor, embedder, portraits, pair):
    def post(path, **body):
        return web.post(f"/v1/{path}", json=body).json()["data"]

    note = encoded(np.asarray(read_picture(labelled(portraits[0], "pear"))), "PNG")
    (found,) = post("classify", images=[data_uri(note)], labels=["Pear", "face"], model="none", top=1)
    (expected,) = embedder.classify(note, ["Pear", "face"])
    assert found == {"label": "Pear", "probabilities": {"Pear": pytest.approx(expected.probability, abs=0.01)}}
    (writing,) = post("find-writing", images=[data_uri(note)])
    assert writing["boxes"] and writing["boxes"] == [list(box) for box in embedder.find_writing(note)[0].boxes]
    assert [tuple(face["box"]) for face in post("faces", image=data_uri(pair))] == [
        one.box for one in editor.faces(pair)
    ]
    assert post("plan", prompt="grey hair, no glasses") == list(map(vars, editor.plan("grey hair, no glasses")))


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "https://elsewhere.example"}, 403),
        ({"origin": "null"}, 403),
        ({"host": "localhost:1", "origin": "http://localhost:2"}, 403),
        ({"host": "rebound.example"}, 403),
        ({"host": "rebound.example:1", "origin": "http://rebound.example:1"}, 403),
        ({"host": "localhost:1", "origin": "http://localhost:1"}, 200),
        ({"host": "[::1]:1"}, 200),
    ],
)
def test_with_no_token_only_the_servers_own_pages_may_call(web, headers, status):
    answers = [web.post("/v1/embeddings", json={"input": "a"}, headers=headers), web.get("/docs", headers=headers)]
    assert [answer.status_code for answer in answers] == [status] * 2
    assert "access-control-allow-origin" not in answers[0].headers


def test_a_body_past_the_limit_is_refused_unread(server, web):
    connection = http.client.HTTPConnection(server.url.removeprefix("http://"), timeout=30)
    connection.request("POST", "/v1/embeddings", headers={"Content-Length": str(2**40)})
    assert json.load(connection.getresponse())["error"]["code"] == "request_too_large"
    connection.close()
    assert web.post("/v1/embeddings", content=(bytes(2**20) for _ in range(70))).status_code == 413
    assert web.post("/v1/embeddings", json={"input": [[]] * 200_000}).status_code == 413


def test_work_stops_when_its_caller_hangs_up(server, web):
    abandoned = 'ppe_calls_total{method="/v1/embeddings",status="499"}'
    before = metrics_of(server).get(abandoned, 0)
    with pytest.raises(httpx.ReadTimeout):
        web.post("/v1/embeddings", json={"input": ["word " * 70] * 2000}, timeout=httpx.Timeout(60, read=1))
    eventually(lambda: metrics_of(server).get(abandoned) == before + 1)


def test_the_manuals_examples(server, editor, pair, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "http.md").read_text()
    page = page.replace("127.0.0.1:8080", server.url.removeprefix("http://"))
    monkeypatch.chdir(tmp_path)
    read_picture(pair).save("me.jpg")
    names, expected = {}, editor.edit("me.jpg", "grey hair").image
    for program in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(program, names)
    np.testing.assert_array_equal(Image.open("out.png"), expected)
    commands = re.findall(r"^curl .*", page, re.MULTILINE)
    embedded, _, plan = (subprocess.run(shlex.split(one), capture_output=True, check=True).stdout for one in commands)
    assert np.dot(json.loads(embedded)["data"][0]["embedding"], names["vector"]) > 0.9995
    assert [step["text"] for step in json.loads(plan)["data"]] == ["older", "with glasses"]
    assert (
        base64.b64decode(json.loads(Path("answer.json").read_text())["data"][0]["b64_json"])
        == Path("out.png").read_bytes()
    )


def test_the_pages_and_probes(web):
    paths = web.get("/openapi.json").json()["paths"]
    assert {"/v1/embeddings", "/v1/images/edits", "/v1/classify", "/v1/plan", "/readyz"} <= set(paths)
    assert [web.get(path).status_code for path in ("/livez", "/readyz", "/v1/absent")] == [200, 200, 404]
    assert web.get("/v1/embeddings").json()["error"]["type"] == "invalid_request_error"


FIELDS = [
    "input",
    "model",
    "image",
    "images",
    "prompt",
    "labels",
    "template",
    "like",
    "face",
    "size",
    "mask",
    "strength",
]
TEXTS = st.text(st.characters(), max_size=8) | st.sampled_from(["none", "data:image/png;base64,AAAA", "\ud800", "{}"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("image_url"), inner),
    max_leaves=4,
)
SOUND = {
    "embeddings": {"input": "a"},
    "images/edits": {"image": data_uri(b"junk"), "prompt": "old"},
    "classify": {"images": [], "labels": ["a"]},
    "find-writing": {"images": []},
    "faces": {"image": data_uri(b"junk")},
    "plan": {"prompt": "old"},
}


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from(list(SOUND)), st.dictionaries(st.sampled_from(FIELDS), VALUES, max_size=2), st.data())
def test_no_body_is_the_servers_fault(web, path, fields, data):
    content = data.draw(st.just(json.dumps(SOUND[path] | fields).encode()) | st.binary(max_size=20))
    kind = data.draw(st.sampled_from(["application/json"] * 4 + ["multipart/form-data; boundary=a", "text/plain"]))
    answer = web.post(f"/v1/{path}", content=content, headers={"content-type": kind})
    assert answer.status_code in (200, 400, 404)
    assert answer.status_code == 200 or set(answer.json()["error"]) == {"message", "type", "param", "code"}
