"""Starting, refusing, failing and stopping."""

import asyncio
import os
import queue
import signal
import socket
import ssl
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import httpx
import openai
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from ppe_sdk import BackendError, BundleError, Client, ServerError
from ppe_sdk.errors import InputError
from ppe_sdk.remote import ppe_pb2 as pb
from ppe_sdk.runtimes import engine
from ppe_server import lifecycle
from ppe_server.settings import ServerSettings
from support.servers import eventually, held_call, replicas, serving

PLAIN = ("--filter", "none", "--http-port", 0)
TOKEN = "sixteen letters or more"


def is_serving(address):
    with grpc.insecure_channel(address) as channel:
        return health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest()).status == 1


def test_a_client_rides_out_the_start_and_sigterm_drains(other_clip_bundle):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with ThreadPoolExecutor(1) as pool, Client(f"127.0.0.1:{port}", "none") as client:
        early = pool.submit(client.embed_texts, "a private text")
        with (
            serving(other_clip_bundle, "--port", port, "--metrics-port", 0, *PLAIN) as server,
            grpc.insecure_channel(server.address) as channel,
            socket.create_connection(("127.0.0.1", httpx.URL(server.url).port)) as web,
        ):
            assert early.result().shape == (1, 32) and is_serving(server.address)
            requests, answer = held_call(channel)
            web.sendall(b"POST /v1/embeddings HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n")
            web.sendall(b"Content-Length: 20\r\n\r\n")
            time.sleep(2)
            server.process.send_signal(signal.SIGTERM)
            time.sleep(0.5)
            requests.put(pb.TextsRequest(texts=["another private text"]))
            requests.put(None)
            web.sendall(b'{"input": "private"}')
            assert web.recv(100).startswith(b"HTTP/1.1 200")
            assert list(pb.Floats.FromString(answer.result()).shape) == [1, 32] and server.process.wait(20) == 0
            assert server.process.stdout.read() + server.process.stderr.read() == ""


def test_calls_that_never_end_do_not_outlast_the_grace(other_clip_bundle):
    with (
        serving(other_clip_bundle, "--grace", 1, *PLAIN) as server,
        grpc.insecure_channel(server.address) as channel,
        socket.create_connection(("127.0.0.1", httpx.URL(server.url).port)) as web,
    ):
        requests, answer = held_call(channel)
        web.sendall(b"POST /v1/embeddings HTTP/1.1\r\nHost: localhost\r\nContent-Length: 20\r\n\r\n")
        time.sleep(0.5)
        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait(30) == 0 and answer.exception() is not None  # Unstopped, both would wait 60 s.
        requests.put(None)


def test_a_bundle_without_the_default_filter_is_not_served(ppe, other_clip_bundle):
    ppe("serve", "--port", 0, "--bundle", other_clip_bundle, fails="has no robust filter")


def test_a_client_uses_both_replicas(other_clip_bundle):
    with replicas(other_clip_bundle) as (address, counts), Client(address, "none") as client:
        for _ in range(20):
            client.embed_texts("a")
        assert min(counts()) >= 5 and sum(counts()) == 20


def test_tls_and_the_token(other_clip_bundle, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=ppe -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    with serving(
        other_clip_bundle, "--key", key, "--certificate", certificate, *PLAIN, environment={"PPE_TOKEN": TOKEN}
    ) as server:
        for token in (TOKEN, f"{TOKEN}\n", f"\ufeff{TOKEN}\r\n"):
            assert Client(server.address, token=token, ca=certificate).filters == ["none"]
        for mistaken in ({"token": TOKEN.encode()}, {"ca": certificate.read_text()}):
            with pytest.raises(InputError, match="a token is a string, and ca is the path"):
                Client(server.address, **mistaken)
        with pytest.raises(ServerError, match="TLS failed"):
            Client(f"https://{server.address}", timeout=1).info()
        for options, message in [
            ({"ca": certificate, "token": "wrong"}, "needs its token"),
            ({"token": TOKEN}, "If it uses TLS"),
        ]:
            with pytest.raises(ServerError, match=message):
                Client(server.address, timeout=1, **options).info()

        with httpx.Client(base_url=server.url, verify=(trust := ssl.create_default_context(cafile=certificate))) as web:
            page = {"origin": "https://shop.example", "access-control-request-method": "POST"}
            assert web.options("/v1/embeddings", headers=page).headers["access-control-allow-origin"] == "*"
            assert web.get("/readyz").status_code == 200
        secure = openai.OpenAI(
            base_url=f"{server.url}/v1", api_key=TOKEN, http_client=openai.DefaultHttpxClient(verify=trust)
        )
        assert server.url.startswith("https://") and [model.id for model in secure.models.list()] == ["none"]
        with pytest.raises(openai.AuthenticationError, match="needs its token"):
            secure.with_options(api_key="wrong").embeddings.create(input="a", model="none")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--host", "0.0.0.0"], "not loopback"),
        (["--host", "::", "--token-file", "token"], "not loopback"),
        (["--host", "0.0.0.0", "--key", "token", "--certificate", "token"], "not loopback"),
        (["--key", "token"], "both"),
        (["--token-file", "empty"], "at least 16"),
    ],
)
def test_an_unprotected_address_is_refused(ppe, tmp_path, options, message):
    (tmp_path / "token").write_text(f"{TOKEN}\r\n")
    (tmp_path / "empty").touch()
    ppe("serve", *options, "--bundle", "absent", fails=message)


def test_health_follows_the_engines(other_clip_bundle, monkeypatch):
    monkeypatch.setattr("ppe_server.core.health.RECHECK_SECONDS", 0.05)
    lines, warm, dead, ended = queue.Queue(), threading.Event(), threading.Event(), threading.Event()
    run, service = engine._run_in_batches, lifecycle.Service

    def run_unless_dead(*arguments):
        if dead.is_set():
            raise BackendError("the device is gone")
        return run(*arguments)

    def story():
        try:
            url, address = (lines.get(timeout=30).split()[-1] for _ in range(2))
            assert not is_serving(address)
            assert [httpx.get(url + path).status_code for path in ("/livez", "/readyz", "/v1/models")] == [
                200,
                503,
                503,
            ]
            warm.set()
            eventually(lambda: is_serving(address))
            dead.set()
            with pytest.raises(BackendError, match="the device is gone"):
                Client(address, "none").embed_texts("a")
            eventually(lambda: not is_serving(address) and httpx.get(f"{url}/readyz").status_code == 503)
            dead.clear()
            eventually(lambda: is_serving(address))
        finally:
            warm.set()
            if not ended.is_set():  # With no server to catch it, the signal would end pytest.
                os.kill(os.getpid(), signal.SIGTERM)

    monkeypatch.delattr(asyncio.SelectorEventLoop, "add_signal_handler")  # As on Windows.
    monkeypatch.setattr(engine, "_run_in_batches", run_unless_dead)
    monkeypatch.setattr(lifecycle, "Service", lambda *arguments: warm.wait() and service(*arguments))
    settings = ServerSettings(bundle=other_clip_bundle, filter="none", port=0, http_port=0, grace_seconds=1)
    with ThreadPoolExecutor(1) as pool:
        told = pool.submit(story)
        try:
            lifecycle.run_server(settings, lines.put)
        finally:
            ended.set()
        told.result()


def test_messages_hide_the_bundles_path_and_nothing_else(tiny_bundle, tmp_path, monkeypatch):
    (tmp_path / "tiny").symlink_to(tiny_bundle)
    monkeypatch.chdir(tmp_path)
    with serving("tiny") as server, Client(server.address) as client, pytest.raises(BundleError) as caught:
        client.edit(client.sample(1)[0], "smiling")
    assert "none for tiny.pt" in str(caught.value) and "--bundle BUNDLE" in str(caught.value)
