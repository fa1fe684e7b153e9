"""What a request must pass before it is read: the key, the host name and the size."""

import json
import secrets
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

MOST_BODY_BYTES = 8_000_000
OPEN_PAGES = ("/", "/health")
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


class Gate:
    """ASGI middleware. `observe` is told each request's path, status and seconds, and never its contents."""

    def __init__(self, app: Any, key: str | None, host: str, observe: Callable[[str, int, float], None]) -> None:
        self.app, self.key, self.observe = app, key, observe
        self.hosts = {*LOOPBACK_NAMES, host}

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started = time.perf_counter()

        async def sending(message: dict[str, Any]) -> None:
            if message["type"] == "http.response.start":
                self.observe(scope["path"], message["status"], time.perf_counter() - started)
            await send(message)

        refusal, parts, size, more = self._refusal(scope), [], 0, scope["method"] == "POST"
        while more and not refusal:
            message = await receive()
            parts.append(message.get("body", b""))
            size, more = size + len(parts[-1]), message.get("more_body", False)
            refusal = _TOO_LARGE if size > MOST_BODY_BYTES else None
        if refusal:
            body = json.dumps({"error": refusal[1]}).encode()
            headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
            headers += [(b"www-authenticate", b"Bearer")] * (refusal[0] == 401)
            await sending({"type": "http.response.start", "status": refusal[0], "headers": headers})
            return await send({"type": "http.response.body", "body": body})
        return await self.app({**scope, "body": b"".join(parts)}, receive, sending)

    def _refusal(self, scope: dict[str, Any]) -> tuple[int, str] | None:
        headers = dict(scope["headers"])
        if self.key is None:
            # A web page can point its own name at 127.0.0.1, and would then be allowed to read the answers.
            if _host_name(headers.get(b"host", b"localhost")) not in self.hosts:
                return 403, "Without an API key, this server answers only to localhost. Set TELLWHICH_API_KEY."
        elif not (scope["method"] == "GET" and scope["path"] in OPEN_PAGES):
            scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not secrets.compare_digest(given, self.key.encode()):
                return 401, "Send the API key in the header Authorization: Bearer KEY."
        declared = headers.get(b"content-length", b"0")
        return _TOO_LARGE if len(declared) > 12 or (declared.isdigit() and int(declared) > MOST_BODY_BYTES) else None


_TOO_LARGE = (413, f"The body is over {MOST_BODY_BYTES:,} bytes. Send fewer or shorter texts.")


def _host_name(header: bytes) -> str | None:
    try:
        return urlsplit("//" + header.decode("latin-1")).hostname
    except ValueError:
        return None
