"""The HTTP server."""

import ipaddress
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse

from tellwhich.base.errors import InputError
from tellwhich.base.progress import say
from tellwhich.base.version import VERSION
from tellwhich.deploy.gate import Gate, refused
from tellwhich.deploy.lanes import Lanes
from tellwhich.deploy.messages import REVIEW_PROMISE, Problem, Query, Refusal, Score
from tellwhich.deploy.monitoring import CONTENT_TYPE, Monitor
from tellwhich.deploy.page import PAGE_POLICY, try_page
from tellwhich.model.classifier import AnyModel

KEY_VARIABLE = "TELLWHICH_API_KEY"
GRACE_SECONDS = 5  # For requests in flight. `docker stop` waits ten in all.
CONNECTION_BACKLOG = 2048
INFO_FIELDS = ("labels", "multi_label", "estimate", "columns", "rows", "version")
REFUSAL_STATUSES = (401, 403, 408, 413, 422, 429, 503)


def create_app(model: AnyModel, key: str | None = None, host: str = "127.0.0.1") -> FastAPI:
    monitor = Monitor()
    lanes = Lanes(model, monitor.observe_batch)
    monitor.watch_queue(lambda: lanes.queued_texts)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        try:
            yield
        finally:
            await lanes.close()

    # The interactive documentation pages are off, since they load scripts from elsewhere.
    app = FastAPI(title="tellwhich", version=VERSION, docs_url=None, redoc_url=None, lifespan=lifespan)
    _add_prediction_routes(app, lanes)
    _add_status_routes(app, model, monitor)
    _add_page(app)
    app.add_middleware(Gate, key=key, host=host, observe=monitor.observe_request)
    return app


def _add_prediction_routes(app: FastAPI, lanes: Lanes) -> None:
    """They parse their own bodies, for speed, so the schema of those is added by hand."""

    async def predict(request: Request) -> Response:
        """Give each text's labels with their probabilities, the chosen label first."""
        try:
            return await lanes.answer(request.scope["body"])
        except Refusal as refusal:
            return refused(refusal)

    schema = Query.model_json_schema(ref_template="#/components/schemas/{model}")
    _add_schemas(app, schema.pop("$defs"))
    body = {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
    refusals: dict[int | str, dict[str, Any]] = {status: {"model": Problem} for status in REFUSAL_STATUSES}
    for path, name in (("/predict", "predict"), ("/", "predict_at_root")):
        add_route = app.post(path, name=name, response_model=list[list[Score]], responses=refusals, openapi_extra=body)
        add_route(predict)


def _add_schemas(app: FastAPI, schemas: dict[str, Any]) -> None:
    """Have the OpenAPI document define these too."""
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        document = generate()
        document["components"]["schemas"] |= schemas
        return document

    app.openapi = openapi  # type: ignore[method-assign]


def _add_status_routes(app: FastAPI, model: AnyModel, monitor: Monitor) -> None:
    described = model.to_dict()

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/info")
    async def info() -> dict[str, Any]:
        return {name: described[name] for name in INFO_FIELDS} | {"review": REVIEW_PROMISE}

    @app.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
    async def metrics() -> Response:
        return Response(monitor.latest(), media_type=CONTENT_TYPE)


def _add_page(app: FastAPI) -> None:
    page = try_page()

    @app.get("/", response_class=HTMLResponse)
    async def try_it() -> Response:
        return HTMLResponse(page, headers={"Content-Security-Policy": PAGE_POLICY})


def listen(host: str, port: int, key: str | None) -> socket.socket:
    """An empty `host` stands for every address."""
    try:
        addresses = socket.getaddrinfo(host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
        family, _, _, _, address = addresses[0]
        only_this_machine = bool(host) and ipaddress.ip_address(address[0]).is_loopback
        if not key and not only_this_machine:
            raise InputError(
                f"On {host or 'every address'}, other machines could use this model.",
                f"Set {KEY_VARIABLE} to a long random secret, or leave out --host.",
            )
        return socket.create_server(address, family=family, backlog=CONNECTION_BACKLOG)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host} port {port}: {error.strerror}.", "Choose another --port or --host."
        ) from error


def serve(model: AnyModel, host: str, port: int) -> None:
    import uvicorn

    key = os.environ.get(KEY_VARIABLE, "").strip() or None
    with listen(host, port, key) as listener:
        app = create_app(model, key, host)
        shown_host = f"[{host}]" if ":" in host else host
        bound_port = listener.getsockname()[1]  # Port 0 asks for any free one.
        say(f"Serving on http://{shown_host}:{bound_port} (Ctrl-C stops it)")
        # No access log: a careless client could put a text in the address.
        config = uvicorn.Config(
            app, access_log=False, log_level="warning", server_header=False, timeout_graceful_shutdown=GRACE_SECONDS
        )
        uvicorn.Server(config).run([listener])
