"""Load `tellwhich serve` on loopback.

Throughput: wrk, against a plain FastAPI wrapper round a scikit-learn pipeline too.
Pressure: how long /health and a one-word request wait during the costliest requests that the limits allow.
"""

import argparse
import asyncio
import contextlib
import json
import random
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil

import tellwhich

SCRIPT = """
local bodies, place = {}, 0
for line in io.lines("%s") do bodies[#bodies + 1] = line end
request = function()
  place = place %% #bodies + 1
  return wrk.format("POST", "/predict", {["Content-Type"] = "application/json"}, bodies[place])
end
"""


def plain_wrapper(folder, port):
    import uvicorn
    from fastapi import FastAPI
    from pydantic import BaseModel

    from tools import ScikitLearn

    data, peer, app = tellwhich.read(folder / "train.parquet"), ScikitLearn(None), FastAPI()
    peer.train(data.texts, data.labels)

    class Query(BaseModel):
        inputs: str

    @app.post("/predict")
    async def predict(query: Query):  # Without `async`, a thread pool would make it slower.
        return {"label": peer.predict([query.inputs])[0]}

    uvicorn.run(app, host="127.0.0.1", port=port, access_log=False, log_level="warning")


@contextlib.contextmanager
def serving(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    server = subprocess.Popen([sys.executable, *map(str, arguments), "--port", str(port)], stderr=subprocess.DEVNULL)
    address = f"http://127.0.0.1:{port}"
    try:
        with httpx.Client(transport=httpx.HTTPTransport(retries=9)) as client:
            client.post(f"{address}/predict", json={"inputs": "a"}, timeout=120)
        yield server, address
    finally:
        server.terminate()
        server.wait()


def megabytes(server):
    process = psutil.Process(server.pid)
    return sum(own.memory_info().rss for own in [process, *process.children()]) >> 20


def load(name, arguments, script, seconds):
    with serving(*arguments) as (server, address):
        wrk = subprocess.Popen(
            ["wrk", "-t1", "-c16", f"-d{seconds}s", "--latency", "-s", script, address],
            stdout=subprocess.PIPE,
            text=True,
        )
        memory = []
        for _ in range(5):
            time.sleep(seconds / 5)
            memory.append(megabytes(server))
        found = re.findall(r"(?:50%|99%|Requests/sec|Non-2xx|Socket errors).*", wrk.communicate()[0])
        figures = "; ".join(" ".join(line.split()) for line in found)
        print(f"{name}, {seconds} s: {figures}; memory {memory} MB", flush=True)


def throughput(folder, models, scratch, soak_seconds):
    bodies, lua = scratch / "bodies", scratch / "load.lua"
    texts = tellwhich.read(folder / "test.parquet").texts
    bodies.write_text("".join(json.dumps({"inputs": text}) + "\n" for text in texts))
    lua.write_text(SCRIPT % bodies)
    load("scikit-learn", [__file__, folder], lua, 15)
    for name, model in models.items():
        load(name, ["-m", "tellwhich", "serve", model], lua, soak_seconds if name == "--fast" else 15)


def costly_requests(texts, paired):
    """Yield the name and body of each costly request that the server's limits allow, and how many to send at once."""
    chance, words = random.Random(0), " ".join(texts).encode("ascii", "ignore").decode().replace('"', "").split()

    def prose(characters):
        return " ".join(chance.choices(words, k=characters // 2))[:characters]

    def body(inputs, **parameters):
        if paired:
            inputs = [{"text": text[: len(text) // 2], "text_pair": text[len(text) // 2 :]} for text in inputs]
        return json.dumps({"inputs": inputs, "parameters": parameters}, ensure_ascii=False).encode()

    yield "32 long texts, explained", body([prose(20_000) for _ in range(32)], explain=True), 4
    yield "1,024 long texts", body([prose(7_500) for _ in range(1024)]), 8
    yield "1,024 one-word texts", body(chance.choices(words, k=1024)), 100
    yield "one text of 8 MB", body([prose(7_900_000)]), 8
    yield "8 MB of Chinese", body(["".join(map(chr, chance.choices(range(0x4E00, 0x9FA0), k=2_600_000)))]), 8
    yield "8 MB of stacked accents", body(["a" + "\u0301\u0323" * 1_990_000]), 8
    yield "a paragraph each", body([prose(2_000)]), 500
    yield "8 MB of wrong JSON", b'{"inputs": [' + b"[[0]]," * 1_300_000 + b"0]}", 8
    features = {f"{number:x}": [] for number in range(5_000)}
    yield "60 KB of wrong JSON", json.dumps({"inputs": {"text": "", "features": features}}).encode(), 100
    yield "8 MB of unclosed HTML", body(["<p>" + "<a " * 2_600_000]), 1


async def post(port, body):
    """Send a request and discard its answer. Bare sockets leave the processor to the server."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    try:
        writer.write(b"POST / HTTP/1.1\r\nConnection: close\r\nContent-Length: %d\r\n\r\n" % len(body) + body)
        while await reader.read(2**20):
            pass
    except ConnectionError:
        pass  # Refused before the whole body was sent.
    finally:
        writer.transport.abort()


async def press(port, body, clients, seconds):
    async def client():
        while True:
            await post(port, body)
            await asyncio.sleep(0.1)

    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(asyncio.gather(*(client() for _ in range(clients))), seconds)


def slowest_seconds(request, finished):
    slowest = 0
    while not finished.wait(0.02):
        started = time.perf_counter()
        request().raise_for_status()
        slowest = max(slowest, time.perf_counter() - started)
    return slowest


def under_pressure(name, model, texts, seconds):
    """Print the longest that /health and a one-word request take while each costly request is sent over and over."""
    paired = tellwhich.load(model).columns.pair is not None
    word = {"inputs": {"text": "word", "text_pair": "word" if paired else None}}
    print(f"\n| {name}: request | at once | /health, s | one word, s | memory, MB |\n| --- | --- | --- | --- | --- |")
    with (
        serving("-m", "tellwhich", "serve", model) as (server, address),
        httpx.Client(base_url=address, timeout=300, headers={"Connection": "close"}) as client,
        ThreadPoolExecutor() as threads,
    ):
        client.post("/", content=json.dumps(word).ljust(100_000))  # Starts the process for large requests.
        probes = (lambda: client.get("/health"), lambda: client.post("/", json=word))
        for kind, body, clients in costly_requests(texts, paired):
            finished = threading.Event()
            waits = [threads.submit(slowest_seconds, probe, finished) for probe in probes]
            asyncio.run(press(client.base_url.port, body, clients, seconds))
            finished.set()
            health, one_word = (wait.result() for wait in waits)
            print(f"| {kind} | {clients} | {health:.2f} | {one_word:.2f} | {megabytes(server):,} |", flush=True)
        # One upload that never ends, so that stopping takes the whole grace period.
        with socket.create_connection(("127.0.0.1", client.base_url.port)) as stalled:
            stalled.sendall(b"POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\n")
            client.get("/health")
            started = time.perf_counter()
            server.terminate()
            server.wait(60)
        print(f"SIGTERM then took {time.perf_counter() - started:.1f} s.", flush=True)


def awkward_model(texts):
    """Return a model with all else that makes a request costly: pairs, cleaned mail and 1,000 classes."""
    texts = texts[:3000]
    data = tellwhich.Dataset(texts, [f"class {row % 1000}" for row in range(len(texts))], pairs=texts[::-1])
    return tellwhich.train(data, family="naive-bayes", clean="email")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="One data set.")
    parser.add_argument("--only", choices=["throughput", "pressure"], help="By default, both parts run.")
    parser.add_argument("--models", type=Path, help="A folder in which to keep the trained models for the next run.")
    parser.add_argument("--soak-seconds", type=int, default=300, help="Of throughput, for the --fast model.")
    parser.add_argument("--pressure-seconds", type=float, default=2.5, help="For each kind of costly request.")
    parser.add_argument("--port", type=int, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.port:
        return plain_wrapper(given.folder, given.port)
    data = tellwhich.read(given.folder / "train.parquet")
    with tempfile.TemporaryDirectory() as scratch:
        folder = given.models or Path(scratch)
        folder.mkdir(exist_ok=True)

        def kept(name, train):
            path = folder / f"{given.folder.name}-{name}.tellwhich"
            if not path.exists():
                train().save(path)
            return path

        models = {
            "--fast": kept("fast", lambda: tellwhich.train(data, fast=True)),
            "default": kept("default", lambda: tellwhich.train(data)),
        }
        if given.only != "pressure":
            throughput(given.folder, models, Path(scratch), given.soak_seconds)
        if given.only != "throughput":
            models["pairs, mail, 1,000 classes"] = kept("awkward", lambda: awkward_model(data.texts))
            for name, model in models.items():
                under_pressure(name, model, data.texts, given.pressure_seconds)
    return None


if __name__ == "__main__":
    main()
