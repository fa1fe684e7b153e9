"""The HTTP server."""

import ipaddress
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib.resources import files
from typing import Any

import prometheus_client as prometheus
from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse

from tellwhich.base.errors import InputError
from tellwhich.base.progress import say
from tellwhich.base.version import VERSION
from tellwhich.deploy.gate import Gate, refused
from tellwhich.deploy.lanes import Lanes
from tellwhich.deploy.messages import Problem, Query, Refusal, Score
from tellwhich.model.classifier import Model

KEY_VARIABLE = "TELLWHICH_API_KEY"
GRACE_SECONDS = 5  # For requests in flight. `docker stop` waits ten in all.
PATHS = ("/", "/predict", "/health", "/info", "/metrics", "/openapi.json")


def create_app(model: Model, key: str | None = None, host: str = "127.0.0.1") -> FastAPI:
    registry = prometheus.CollectorRegistry()
    prometheus.ProcessCollector(registry=registry)
    requests = prometheus.Counter("tellwhich_requests", "Requests answered.", ["path", "status"], registry=registry)
    latency = prometheus.Histogram("tellwhich_request_seconds", "Time to answer.", registry=registry)
    sizes = prometheus.Histogram(
        "tellwhich_batch_texts", "Texts per batch.", buckets=[1, 4, 16, 64, 256], registry=registry
    )
    lanes, counter = Lanes(model, sizes.observe), cache(requests.labels)
    prometheus.Gauge("tellwhich_queued_texts", "Texts waiting.", registry=registry).set_function(
        lambda: lanes.queued_texts
    )

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        try:
            yield
        finally:
            await lanes.close()

    # The interactive documentation pages are off, since they load scripts from elsewhere.
    app = FastAPI(title="tellwhich", version=VERSION, docs_url=None, redoc_url=None, lifespan=lifespan)

    def observe(path: str, status: int, seconds: float) -> None:
        counter(path if path in PATHS else "other", status).inc()
        latency.observe(seconds)

    async def predict(request: Request) -> Response:
        """Give each text's labels with their probabilities, the chosen label first."""
        try:
            return await lanes.answer(request.scope["body"])
        except Refusal as refusal:
            return refused(refusal)

    _document(app, predict)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    described = model.to_dict()

    @app.get("/info")
    async def info() -> dict[str, Any]:
        return {name: described[name] for name in ("labels", "multi_label", "estimate", "columns", "rows", "version")}

    @app.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
    async def metrics() -> Response:
        return Response(prometheus.generate_latest(registry), media_type=prometheus.CONTENT_TYPE_LATEST)

    page = (files(__package__) / "try.html").read_text("utf-8")
    policy = (
        "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; connect-src 'self'; img-src data:"
    )

    @app.get("/", response_class=HTMLResponse)
    async def try_it() -> Response:
        return HTMLResponse(page, headers={"Content-Security-Policy": f"{policy}; frame-ancestors 'none'"})

    app.add_middleware(Gate, key=key, host=host, observe=observe)
    return app


def _document(app: FastAPI, predict: Any) -> None:
    """Add the two routes. They parse their own bodies, for speed, so the schema of those is added by hand."""
    schema = Query.model_json_schema(ref_template="#/components/schemas/{model}")
    definitions = schema.pop("$defs")
    body = {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
    refusals = (401, 403, 408, 413, 422, 429, 503)
    answers: dict[int | str, dict[str, Any]] = {status: {"model": Problem} for status in refusals}
    for path, name in (("/predict", "predict"), ("/", "predict_at_root")):
        app.post(path, name=name, response_model=list[list[Score]], responses=answers, openapi_extra=body)(predict)
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        document = generate()
        document["components"]["schemas"] |= definitions
        return document

    app.openapi = openapi  # type: ignore[method-assign]


def listen(host: str, port: int, key: str | None) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(
            host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE
        )[0]
        if not key and not (host and ipaddress.ip_address(address[0]).is_loopback):
            raise InputError(
                f"On {host or 'every address'}, other machines could use this model.",
                f"Set {KEY_VARIABLE} to a long random secret, or leave out --host.",
            )
        return socket.create_server(address, family=family, backlog=2048)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host} port {port}: {error.strerror}.", "Choose another --port or --host."
        ) from error


def serve(model: Model, host: str, port: int) -> None:
    import uvicorn

    key = os.environ.get(KEY_VARIABLE, "").strip() or None
    with listen(host, port, key) as listener:
        app = create_app(model, key, host)
        shown = f"[{host}]" if ":" in host else host
        say(f"Serving on http://{shown}:{listener.getsockname()[1]} (Ctrl-C stops it)")
        # No access log: a careless client could put a text in the address.
        config = uvicorn.Config(
            app, access_log=False, log_level="warning", server_header=False, timeout_graceful_shutdown=GRACE_SECONDS
        )
        uvicorn.Server(config).run([listener])
