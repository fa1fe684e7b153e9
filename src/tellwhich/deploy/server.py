"""The HTTP server."""

import ipaddress
import json
import os
import socket
from functools import cache
from importlib.resources import files
from typing import Any

import prometheus_client as prometheus
from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import ValidationError

from tellwhich.deploy.batching import Batcher, Overloaded
from tellwhich.deploy.gate import Gate
from tellwhich.deploy.messages import Parameters, Problem, Query, Score, scores_of
from tellwhich.errors import InputError
from tellwhich.model.classifier import Model
from tellwhich.progress import say
from tellwhich.version import VERSION

KEY_VARIABLE = "TELLWHICH_API_KEY"
MOST_TEXTS, MOST_EXPLAINED_TEXTS = 1_024, 32
PATHS = ("/", "/predict", "/health", "/info", "/metrics", "/openapi.json")
_NO_PARAMETERS = Parameters()  # type: ignore[call-arg]


def _json(content: Any, status: int = 200, **headers: str) -> Response:
    return Response(json.dumps(content), status, headers, "application/json")


def create_app(model: Model, key: str | None = None, host: str = "127.0.0.1") -> FastAPI:
    # The interactive documentation pages are off, since they load scripts from elsewhere.
    app = FastAPI(title="tellwhich", version=VERSION, docs_url=None, redoc_url=None)
    registry = prometheus.CollectorRegistry()
    prometheus.ProcessCollector(registry=registry)
    requests = prometheus.Counter("tellwhich_requests", "Requests answered.", ["path", "status"], registry=registry)
    latency = prometheus.Histogram("tellwhich_request_seconds", "Time to answer.", registry=registry)
    sizes = prometheus.Histogram(
        "tellwhich_batch_texts", "Texts per batch.", buckets=[1, 4, 16, 64, 256], registry=registry
    )
    batcher, counter = Batcher(model, sizes.observe), cache(requests.labels)
    prometheus.Gauge("tellwhich_queued_texts", "Texts waiting.", registry=registry).set_function(
        lambda: batcher.queued_texts
    )

    def observe(path: str, status: int, seconds: float) -> None:
        counter(path if path in PATHS else "other", status).inc()
        latency.observe(seconds)

    async def predict(request: Request) -> Response:
        """Give each text's labels with their probabilities, the chosen label first."""
        try:
            query = Query.model_validate_json(request.scope["body"])
            asked = query.parameters or _NO_PARAMETERS
            most = MOST_EXPLAINED_TEXTS if asked.explain else MOST_TEXTS
            if len(query.items()) > most:
                return _json({"error": f"A request may hold {most:,} texts. Send them in several."}, 413)
            if not query.items():
                return _json([])
            inputs = model.inputs(query.as_inputs(model.columns.features))
            found = await batcher.ask(inputs, (asked.precision, len(model.labels), asked.explain))
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            where = ".".join(map(str, first["loc"][:2])) or "body"
            return _json({"error": f'{where}: {first["msg"]}. Send {{"inputs": "a text"}}.'}, 422)
        except InputError as error:
            return _json({"error": str(error)}, 422)
        except Overloaded:
            return _json({"error": "Too many texts are waiting. Try again shortly."}, 429, **{"Retry-After": "1"})
        return _json([scores_of(own, asked.top_k) for own in found])

    _document(app, predict)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/info")
    async def info() -> dict[str, Any]:
        described = model.to_dict()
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
    answers: dict[int | str, dict[str, Any]] = {status: {"model": Problem} for status in (401, 403, 413, 422, 429)}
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
        blank = model.inputs("", model.columns.pair and "", dict.fromkeys(model.columns.features, ""))
        model.blend.warm_up(blank)
        model.predictions(blank)
        shown = f"[{host}]" if ":" in host else host
        say(f"Serving on http://{shown}:{listener.getsockname()[1]} (Ctrl-C stops it)")
        # No access log: a careless client could put a text in the address.
        config = uvicorn.Config(
            create_app(model, key, host), access_log=False, log_level="warning", server_header=False
        )
        uvicorn.Server(config).run([listener])
