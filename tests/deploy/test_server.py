import asyncio
import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import psutil
import pytest
from samples import ROOT, command, topics

import tellwhich
from tellwhich.deploy.server import create_app
from tellwhich.predictors.graph import Graph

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


@contextlib.asynccontextmanager
async def client_of(model):
    app = create_app(model)
    async with (
        app.router.lifespan_context(app),
        httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost") as client,
    ):
        yield client


def stalled_upload(address, declared, sent):
    client = socket.create_connection(("127.0.0.1", httpx.URL(address).port), timeout=60)
    client.sendall(b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % declared + b" " * sent)
    return client


def wait_until(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("It never happened.")


def queued_texts(address):
    return float(httpx.get(f"{address}/metrics", timeout=60).text.split("\ntellwhich_queued_texts ")[1].split()[0])


def post_all(model, bodies):
    async def ask():
        async with client_of(model) as client:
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
    assert httpx.post(address, json={"inputs": ["a" * 100] * 1025}, timeout=60).status_code == 413
    monkeypatch.setattr("tellwhich.deploy.lanes.MOST_SMALL_REQUESTS", 10)
    assert {answer.status_code for answer in post_all(model, [{"inputs": text} for text in TEXTS])[0]} == {200, 429}


def test_large_requests_cannot_fill_the_queue_for_small_ones(model, monkeypatch):
    monkeypatch.setattr("tellwhich.deploy.lanes.MOST_LARGE_REQUESTS", 2)
    answers, _ = post_all(model, [{"inputs": "word " * 20_000}] * 3 + [{"inputs": "word"}])
    assert [answer.status_code for answer in answers] == [200, 200, 429, 200]


@pytest.mark.parametrize("held_bytes", [10**6, 100], ids=["whole", "streamed"])
def test_a_large_request_gets_the_library_s_answers(model, monkeypatch, held_bytes):
    monkeypatch.setattr("tellwhich.deploy.piecewise.HELD_ANSWER_BYTES", held_bytes)
    texts = [" ".join([text] * 100) for text in TEXTS[:32]]
    (answer,), _ = post_all(model, [{"inputs": texts, "parameters": {"explain": True, "top_k": 2}}])
    for scores, expected in zip(answer.json(), model.classify(texts, top_k=2, explain=True), strict=True):
        assert tuple((score["label"], score["score"]) for score in scores) == expected.top
        assert tuple(tuple(word.values()) for word in scores[0]["words_for"]) == expected.explanation.supporting
    assert ("content-length" in answer.headers) == (held_bytes > 100)


def test_others_get_their_turn_during_the_costliest_explanations_which_end_when_their_client_leaves(address):
    texts = [" ".join(f"{row}x{number}" for number in range(4000))[:20_000] for row in range(32)]
    body = json.dumps({"inputs": texts, "parameters": {"explain": True}}).encode()
    with contextlib.ExitStack() as stack:
        for _ in range(4):
            stack.enter_context(stalled_upload(address, len(body), 0)).sendall(body)
        wait_until(lambda: queued_texts(address) == 4 * 32)
        for text in ("word", "word " * 20_000):
            assert httpx.post(address, json={"inputs": text}, timeout=60).status_code == 200
        assert queued_texts(address) == 4 * 32
    wait_until(lambda: queued_texts(address) == 0)


def test_a_one_word_request_overtakes_a_crowd_of_longer_ones(model):
    async def ask():
        async with client_of(model) as client:
            posts = [client.post("/", json={"inputs": ["a"] * 300}) for _ in range(150)]
            posts = list(map(asyncio.create_task, [*posts, client.post("/", json={"inputs": "a"})]))
            assert (await posts[-1]).status_code == 200
            assert not posts[-2].done()
            assert {answer.status_code for answer in await asyncio.gather(*posts)} == {200}

    asyncio.run(ask())


def test_a_slow_model_that_states_no_cost_is_kept_off_the_event_loop(monkeypatch):
    model, scores, threads = tellwhich.load(ROOT / "tests/saved/cnn.tellwhich"), Graph.scores, []

    def slow_scores(graph, inputs):
        threads.append(threading.current_thread())
        time.sleep(0.015 * len(inputs))
        return scores(graph, inputs)

    monkeypatch.setattr(Graph, "scores", slow_scores)
    assert not model.blend.costly
    assert post_all(model, [{"inputs": "word"}])[0][0].status_code == 200
    assert threads[-1] is not threading.current_thread()


def test_a_bad_request_spoils_no_other_in_its_batch():
    model = tellwhich.load(ROOT / "tests/saved/trees.tellwhich")
    pair = {"inputs": {"text": "a", "text_pair": "b"}}
    answers, _ = post_all(model, [pair, {"inputs": "a"}, pair, pair])
    assert [answer.status_code for answer in answers] == [200, 422, 200, 200]


@pytest.mark.parametrize("body", [b"[" * 10**6, b'{"inputs": [' + b"0," * 10**6 + b"0]}"], ids=["deep", "wide"])
def test_megabytes_of_wrong_json_are_refused(address, body):
    assert httpx.post(address, content=body, timeout=60).status_code == 422


def test_stalled_uploads_hold_limited_memory_and_cannot_keep_the_server_from_stopping(model_file):
    with serving(model_file) as (process, address), contextlib.ExitStack() as stack:
        # Eight such bodies fit in 64 MB, and a ninth does not.
        uploads = [stack.enter_context(stalled_upload(address, 8_000_000, 7_900_000)) for _ in range(9)]
        assert httpx.post(address, json={"inputs": "word"}).status_code == 200
        process.send_signal(signal.SIGTERM)
        assert "Traceback" not in process.communicate(timeout=30)[1]
        assert sorted(int(upload.recv(99).split()[1]) for upload in uploads) == [429] + [503] * 8
        assert process.returncode == -signal.SIGTERM


def test_a_stalled_upload_is_refused_in_the_end(model, monkeypatch):
    monkeypatch.setattr("tellwhich.deploy.gate.UPLOAD_SECONDS", 0.01)

    async def stalling():
        yield b'{"inputs"'
        await asyncio.Event().wait()

    async def ask():
        async with client_of(model) as client:
            return await client.post("/", content=stalling())

    assert asyncio.run(ask()).status_code == 408


def test_the_process_for_large_requests_is_replaced_if_it_dies_and_goes_with_the_server(model_file):
    large = {"inputs": "word " * 20_000}
    with serving(model_file) as (process, address), ThreadPoolExecutor() as threads:
        server = psutil.Process(process.pid)
        lost = threads.submit(httpx.post, address, json=large, timeout=60)
        wait_until(server.children)
        server.children()[0].kill()
        assert lost.result().status_code == 503
        assert httpx.post(address, json=large, timeout=60).status_code == 200
        (second,) = server.children()
        process.send_signal(signal.SIGTERM)
        process.wait(60)
        assert not second.is_running()


def test_a_text_that_takes_too_long_is_given_up(model, monkeypatch):
    monkeypatch.setattr("tellwhich.deploy.aside.CALL_SECONDS", 0.001)
    answers, _ = post_all(model, [{"inputs": "word " * 20_000}, {"inputs": "word"}])
    assert [answer.status_code for answer in answers] == [503, 200]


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


@pytest.fixture(scope="module")
def with_extras():
    data = topics(300)
    features = {"plan": ["Free", "Enterprise", "12"] * 100, "seats": list(range(300))}
    return tellwhich.train(tellwhich.Dataset(data.texts, data.labels, features=features), fast=True)


def test_each_text_is_told_which_of_its_extra_values_mean_nothing_to_the_model(with_extras):
    cases = [
        ({"plan": " enterprise ", "seats": "1,200"}, None),
        ({"plan": "Enterprize", "seats": 3}, {"plan": "unknown_category"}),
        ({"plan": 12.0, "seats": "many"}, {"seats": "not_a_number"}),
        ({"plan": 13, "seats": "n/a"}, {"plan": "unknown_category", "seats": "not_a_number"}),
        ({"plan": "", "seats": None}, None),
    ]
    items = [{"text": TEXTS[0], "features": features} for features, _ in cases]
    large = [{**item, "text": "word " * 4_000} for item in items]
    bodies = [{"inputs": items[:2]}, {"inputs": items[2:]}, {"inputs": large}]

    answers, _ = post_all(with_extras, bodies)

    found = [scores[0].get("unusable_features") for answer in answers for scores in answer.json()]
    assert found == [expected for _, expected in cases] * 2


@pytest.mark.parametrize("name", ["linear", "linear-2"])
def test_older_model_files_also_tell_of_unusable_values(name):
    model = tellwhich.load(ROOT / f"tests/saved/{name}.tellwhich")
    items = [{"text": "a", "features": {"n": 3, "via": "web"}}, {"text": "a", "features": {"n": "x", "via": "owl"}}]
    (answer,), _ = post_all(model, [{"inputs": items}])
    sound, unsound = (scores[0].get("unusable_features") for scores in answer.json())
    assert (sound, unsound) == (None, {"n": "not_a_number", "via": "unknown_category"})


@pytest.mark.parametrize("path", sorted(ROOT.glob("tests/saved/*-2.tellwhich")), ids=lambda path: path.stem)
def test_the_extra_columns_are_found_in_every_kind_of_member(path):
    for own in tellwhich.load(path).per_column:
        assert tuple(own.extra_columns) == own.columns.features


def test_the_manual_states_the_limits_and_the_grace_period():
    from tellwhich.deploy import aside, gate, lanes, messages, server

    stated = [
        f"a grace period of {server.GRACE_SECONDS} seconds",
        f"a body of {gate.MOST_BODY_BYTES:,} bytes",
        f"{messages.MOST_TEXTS:,} texts in a request, or {messages.MOST_EXPLAINED_TEXTS} with explanations",
        f"{gate.UPLOAD_SECONDS} seconds for a body to arrive",
        f"{gate.MOST_HELD_BYTES:,} bytes in all bodies",
        f"{lanes.MOST_SMALL_REQUESTS:,} small requests under way, or {lanes.MOST_LARGE_REQUESTS} large",
        f"{aside.CALL_SECONDS} seconds for one text",
    ]
    manual = (ROOT / "docs/serving.md").read_text()
    assert [words for words in stated if words not in manual] == []
