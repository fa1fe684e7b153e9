import asyncio
import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import numpy as np
import pytest
from samples import CUES, ROOT, command, topics

import tellwhich
from tellwhich.deploy import batching
from tellwhich.deploy.server import create_app

TEXTS = topics(40, seed=5).texts


@contextlib.contextmanager
def serving(path, **environment):
    process = subprocess.Popen(
        command("serve", path, "--port", 0),
        stderr=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env={**os.environ, **environment},
    )
    try:
        address = process.stderr.readline().split()[2]
        httpx.get(f"{address}/health", timeout=60).raise_for_status()
        yield process, address
    finally:
        process.kill()


@pytest.fixture(scope="module")
def address(model_file):
    with serving(model_file) as (_, found):
        yield found


def post_all(model, bodies):
    async def ask():
        async with httpx.AsyncClient(
            transport=httpx.ASGITransport(create_app(model)), base_url="http://localhost"
        ) as client:
            return await asyncio.gather(*(client.post("/predict", json=body) for body in bodies)), (
                await client.get("/metrics")
            ).text

    return asyncio.run(ask())


def test_hugging_face_s_client_gets_the_library_s_answers(address, model):
    script = """
import json, sys, huggingface_hub
found = huggingface_hub.InferenceClient(sys.argv[1], token="none").text_classification(sys.argv[2], top_k=2)
print(json.dumps([[own.label, own.score] for own in found]))
"""
    found = subprocess.check_output(
        [sys.executable, "-c", script, address, TEXTS[0]],
        env={**os.environ, "HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_TELEMETRY": "1"},
    )
    assert json.loads(found) == [list(pair) for pair in model.classify(TEXTS[0], top_k=2).top]


def test_requests_are_batched_without_changing_an_answer(model):
    answers, metrics = post_all(model, [{"inputs": text} for text in TEXTS])
    found = [[score["score"] for score in answer.json()[0]] for answer in answers]
    assert np.array(found) == pytest.approx(-np.sort(-model.predict_proba(TEXTS)), abs=1e-12)
    figures = dict(line.rsplit(" ", 1) for line in metrics.splitlines() if not line.startswith("#"))
    assert float(figures["tellwhich_batch_texts_count"]) < float(figures["tellwhich_batch_texts_sum"]) == 40


def test_pairs_extra_columns_tags_and_review():
    def ask(name, inputs, **parameters):
        model = tellwhich.load(ROOT / f"tests/saved/{name}.tellwhich")
        return model, post_all(model, [{"inputs": inputs, "parameters": parameters}])[0][0]

    model, answer = ask("trees", {"text": TEXTS[0], "text_pair": TEXTS[1]})
    assert answer.json()[0][0]["score"] == model.classify(TEXTS[0], pairs=TEXTS[1]).confidence
    model, answer = ask("linear", [{"text": "", "features": {"n": 3, "via": "web"}}], precision=0.8)
    assert answer.json()[0][0]["review"] is True
    model, answer = ask("tags", TEXTS[0])
    assert {score["label"] for score in answer.json()[0] if score["predicted"]} == set(model.predict(TEXTS[0]))
    assert [ask(name, "a text")[1].status_code for name in ("trees", "linear")] == [422, 422]


def test_too_much_is_refused(address, model, monkeypatch):
    assert httpx.post(address, json={"inputs": ["a"] * 1025}).status_code == 413
    assert httpx.post(address, content=iter([b" " * 10**6] * 9)).status_code == 413
    monkeypatch.setattr(batching, "MOST_QUEUED_TEXTS", 10)
    assert {answer.status_code for answer in post_all(model, [{"inputs": text} for text in TEXTS])[0]} == {200, 429}


def test_a_key_or_a_local_name_is_required(address, model_file):
    assert httpx.get(f"{address}/info", headers={"Host": "elsewhere.example"}).status_code == 403
    with serving(model_file, TELLWHICH_API_KEY="open sesame") as (_, locked):
        given = [{}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer open sesame"}]
        assert [httpx.post(locked, json={"inputs": "a"}, headers=own).status_code for own in given] == [401, 401, 200]
        assert httpx.get(f"{locked}/metrics").status_code == 401


def test_sigterm_finishes_a_request_in_flight_and_no_text_is_logged(model_file):
    body = b'{"inputs": "confidential words"}'
    with (
        serving(model_file) as (process, address),
        socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2]))) as client,
    ):
        httpx.post(f"{address}/?confidential", content=b'{"inputs": ["confidential", 3]}')
        client.sendall(
            b"POST / HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n" % len(body)
        )
        assert b" 100 " in client.recv(99)
        process.send_signal(signal.SIGTERM)
        with pytest.raises(httpx.TransportError):
            for _ in range(5000):
                httpx.get(f"{address}/health")
        client.sendall(body)
        assert b" 200 " in client.recv(999)
        assert "confidential" not in "".join(process.communicate(timeout=60))


def test_schemathesis_finds_no_server_error(address, tmp_path):
    program = Path(sys.executable).with_name("schemathesis")
    checks = "not_a_server_error,response_schema_conformance"
    done = subprocess.run(
        [program, "run", f"{address}/openapi.json", "-c", checks, "-n", "40", "--seed", "1"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout


def test_the_page_shows_a_label_and_its_reasons_as_text(tab, tmp_path):
    data = topics(300)
    tellwhich.train(tellwhich.Dataset(data.texts, [f"<img src=x>{label}" for label in data.labels]), fast=True).save(
        tmp_path / "m"
    )
    with serving(tmp_path / "m") as (_, address):
        tab.goto(address)
        tab.fill("#text", " ".join(CUES["login"][:3]))
        tab.click("button")
        assert tab.inner_text("#answer h2") == "<img src=x>login"
        assert CUES["login"][0] in tab.inner_text("#answer")
        assert (tab.locator("img").count(), tab.problems) == (0, [])
        assert all(url.startswith(address) for url in tab.requests_made)
