"""What a request must pass before it is read: the key, the host name, the size and the time."""

import asyncio
import secrets
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from fastapi.responses import JSONResponse

from tellwhich.deploy.messages import Refusal

MOST_BODY_BYTES = 8_000_000
SMALL_BODY_BYTES = 64_000  # So much of each body is always let in, which leaves room for small requests.
MOST_HELD_BYTES = 64_000_000  # Of all bodies, beyond that, from their arrival until they are answered.
UPLOAD_SECONDS = 60
MOST_LENGTH_DIGITS = 12  # A longer Content-Length is refused without being read as a number.
OPEN_PAGES = ("/", "/health")
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_TOO_LARGE = f"The body is over {MOST_BODY_BYTES:,} bytes. Send fewer or shorter texts."


class Gate:
    """ASGI middleware. `observe` is told each request's path, status and seconds, and never its contents."""

    def __init__(self, app: Any, key: str | None, host: str, observe: Callable[[str, int, float], None]) -> None:
        self.app = app
        self.key = key
        self.observe = observe
        self.hosts = {*LOOPBACK_NAMES, host}
        self.held_bytes = 0

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        started = time.perf_counter()
        answered = False

        async def sending(message: Any) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                self.observe(scope["path"], message["status"], time.perf_counter() - started)
            await send(message)

        body = bytearray()
        try:
            self._check(scope)
            if scope["method"] == "POST":
                client_stayed = await self._read(receive, body)
                if not client_stayed:
                    return
            await self.app({**scope, "body": body}, receive, sending)
        except Refusal as refusal:
            await refused(refusal)(scope, receive, sending)
        except asyncio.CancelledError:
            # This is how uvicorn ends the grace period. It would log a traceback for each request, and answer 500.
            if not answered:
                stopping = Refusal(503, "The server is stopping. Try again shortly.")
                await refused(stopping)(scope, receive, sending)
        finally:
            self.held_bytes -= _bytes_beyond_small(len(body))

    async def _read(self, receive: Any, body: bytearray) -> bool:
        """Fill `body`, and say whether the client stayed to send all of it."""
        try:
            async with asyncio.timeout(UPLOAD_SECONDS):
                while True:
                    message = await receive()
                    if message["type"] != "http.request":
                        return False
                    self._hold(body, message.get("body", b""))
                    if not message.get("more_body"):
                        return True
        except TimeoutError:
            raise Refusal(408, f"The body took over {UPLOAD_SECONDS} seconds to arrive. Send it again.") from None

    def _hold(self, body: bytearray, more: bytes) -> None:
        size = len(body) + len(more)
        if size > MOST_BODY_BYTES:
            raise Refusal(413, _TOO_LARGE)
        held_bytes = self.held_bytes + _bytes_beyond_small(size) - _bytes_beyond_small(len(body))
        if held_bytes > MOST_HELD_BYTES:
            raise Refusal(429, "Too many large requests are under way. Try again shortly.")
        self.held_bytes = held_bytes
        body += more

    def _check(self, scope: dict[str, Any]) -> None:
        headers = dict(scope["headers"])
        if self.key is None:
            _require_host(headers, self.hosts)
        elif not _asks_for_open_page(scope):
            _require_key(headers, self.key)
        _require_small_enough(headers)


def _asks_for_open_page(scope: dict[str, Any]) -> bool:
    return scope["method"] == "GET" and scope["path"] in OPEN_PAGES


def _require_host(headers: dict[bytes, bytes], hosts: set[str]) -> None:
    """A web page can point its own name at 127.0.0.1, and would then be allowed to read the answers."""
    if _host_name(headers.get(b"host", b"localhost")) not in hosts:
        raise Refusal(403, "Without an API key, this server answers only to localhost. Set TELLWHICH_API_KEY.")


def _require_key(headers: dict[bytes, bytes], key: str) -> None:
    scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() != b"bearer" or not secrets.compare_digest(given, key.encode()):
        raise Refusal(401, "Send the API key in the header Authorization: Bearer KEY.")


def _require_small_enough(headers: dict[bytes, bytes]) -> None:
    declared = headers.get(b"content-length", b"0")
    if len(declared) > MOST_LENGTH_DIGITS:
        raise Refusal(413, _TOO_LARGE)
    if declared.isdigit() and int(declared) > MOST_BODY_BYTES:
        raise Refusal(413, _TOO_LARGE)


def refused(refusal: Refusal) -> JSONResponse:
    return JSONResponse({"error": refusal.message}, refusal.status, refusal.headers)


def _bytes_beyond_small(body_bytes: int) -> int:
    return max(0, body_bytes - SMALL_BODY_BYTES)


def _host_name(header: bytes) -> str | None:
    try:
        return urlsplit("//" + header.decode("latin-1")).hostname
    except ValueError:
        return None
