"""Load `tellwhich serve`, and a plain FastAPI wrapper round a scikit-learn pipeline, with wrk on loopback."""

import argparse
import json
import re
import socket
import subprocess
import sys
import tempfile
import time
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


def load(name, arguments, script, seconds):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    server, address = (
        subprocess.Popen([sys.executable, *map(str, arguments), "--port", str(port)]),
        f"http://127.0.0.1:{port}",
    )
    try:
        httpx.Client(transport=httpx.HTTPTransport(retries=9)).post(
            f"{address}/predict", json={"inputs": "a"}, timeout=60
        )
        wrk = subprocess.Popen(
            ["wrk", "-t1", "-c16", f"-d{seconds}s", "--latency", "-s", script, address],
            stdout=subprocess.PIPE,
            text=True,
        )
        memory = []
        for _ in range(5):
            time.sleep(seconds / 5)
            memory.append(psutil.Process(server.pid).memory_info().rss >> 20)
        found = re.findall(r"(?:50%|99%|Requests/sec|Non-2xx|Socket errors).*", wrk.communicate()[0])
        print(
            f"{name}, {seconds} s:",
            "; ".join(" ".join(line.split()) for line in found),
            f"; memory {memory} MB",
            flush=True,
        )
    finally:
        server.terminate()
        server.wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="One data set.")
    parser.add_argument("--soak-seconds", type=int, default=300, help="For the --fast model.")
    parser.add_argument("--port", type=int, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.port:
        sys.exit(plain_wrapper(given.folder, given.port))
    with tempfile.TemporaryDirectory() as scratch:
        bodies, lua, model = (Path(scratch, name) for name in ("bodies", "load.lua", "model"))
        texts = tellwhich.read(given.folder / "test.parquet").texts
        bodies.write_text("".join(json.dumps({"inputs": text}) + "\n" for text in texts))
        lua.write_text(SCRIPT % bodies)
        load("scikit-learn", [__file__, given.folder], lua, 15)
        for fast in (True, False):
            tellwhich.train(given.folder / "train.parquet", fast=fast).save(model)
            load(
                "--fast" if fast else "default",
                ["-m", "tellwhich", "serve", model],
                lua,
                given.soak_seconds if fast else 15,
            )
