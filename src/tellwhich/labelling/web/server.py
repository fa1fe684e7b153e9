"""An HTTP server on loopback that answers only under a secret address."""

import json
import secrets
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import PurePosixPath
from socketserver import TCPServer
from typing import Any

from tellwhich.base.errors import InputError
from tellwhich.labelling.desk import Desk, Overtaken
from tellwhich.labelling.web.requests import ROUTES, Malformed, Message
from tellwhich.pages.style import shared_style

HOST = "127.0.0.1"
TOKEN_BYTES = 24
MOST_BODY_BYTES = 8_000_000  # Enough to name every text of the largest file.
IDLE_SECONDS = 120
JSON, TEXT = "application/json", "text/plain"
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
# The page runs its own scripts alone, talks to this server alone, and tells no other site its address.
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
    "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
NO_TOKEN = "Open the whole address that tellwhich label printed. It is new each time that the command is run."


class Server(ThreadingHTTPServer):
    request_queue_size = 64  # A browser asks for all of the page's files at once.

    def __init__(self, desk: Desk, port: int) -> None:
        self.desk = desk
        self.token = secrets.token_urlsafe(TOKEN_BYTES)
        self.page_files = _page_files()
        try:
            super().__init__((HOST, port), Handler)
        except OSError as error:
            raise InputError(f"Cannot listen on port {port}: {error.strerror}.", "Leave out --port.") from error

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer would also look up this machine's name, which can use the network.

    @property
    def address(self) -> str:
        return f"http://{HOST}:{self.server_address[1]}/{self.token}/"


def _page_files() -> dict[str, tuple[str, bytes]]:
    """Return each file's media type and contents, by the name that follows the token."""
    found = {"style.css": (MEDIA_TYPES[".css"], shared_style().encode())}
    for file in (files(__package__) / "page").iterdir():
        if media_type := MEDIA_TYPES.get(PurePosixPath(file.name).suffix):
            found[file.name] = media_type, file.read_bytes()
    return found | {"": found["index.html"]}


class Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True  # Or a body would wait some 40 ms behind its headers.
    timeout = IDLE_SECONDS

    def handle(self) -> None:
        with suppress(ConnectionError):  # The tab was closed.
            super().handle()

    def log_message(self, format: str, *arguments: Any) -> None:
        """Nothing is logged, since each address holds the token."""

    def do_GET(self) -> None:
        name, finish = self._name_after_token(), self.server.desk.finish
        if name is None:
            self._refuse(HTTPStatus.FORBIDDEN, NO_TOKEN)
        elif name in self.server.page_files:
            self._send(HTTPStatus.OK, *self.server.page_files[name])
        elif name == "report" and finish and finish.results:
            self._send(HTTPStatus.OK, MEDIA_TYPES[".html"], finish.results.report)
        else:
            self._refuse(HTTPStatus.NOT_FOUND, "There is no such page.")

    def do_POST(self) -> None:
        name, length = self._name_after_token(), self.headers.get("Content-Length", "")
        if name is None:
            self._refuse(HTTPStatus.FORBIDDEN, NO_TOKEN)
        elif name not in ROUTES:
            self._refuse(HTTPStatus.NOT_FOUND, "There is no such request.")
        elif not length.isdecimal() or len(length) > len(str(MOST_BODY_BYTES)) or int(length) > MOST_BODY_BYTES:
            self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"A request has up to {MOST_BODY_BYTES:,} bytes.")
        else:
            self._answer(name, self.rfile.read(int(length)))

    def _name_after_token(self) -> str | None:
        token, slash, name = self.path.partition("?")[0].removeprefix("/").partition("/")
        is_ours = secrets.compare_digest(token.encode(), self.server.token.encode())
        return name if is_ours and slash else None

    def _answer(self, name: str, body: bytes) -> None:
        try:
            reply = ROUTES[name](self.server.desk, Message.of(body))
        except Malformed as error:
            self._refuse(HTTPStatus.BAD_REQUEST, str(error))
        except Overtaken as error:
            self._refuse(HTTPStatus.CONFLICT, str(error))
        except InputError as error:
            self._refuse(HTTPStatus.UNPROCESSABLE_ENTITY, str(error))
        else:
            self._send(HTTPStatus.OK, JSON, json.dumps(reply).encode())

    def _refuse(self, status: HTTPStatus, reason: str) -> None:
        self.close_connection = True  # Its body may be unread.
        self._send(status, TEXT, reason.encode(errors="replace"))

    def _send(self, status: HTTPStatus, media_type: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{media_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Connection", "close" if self.close_connection else "keep-alive")
        for name, value in HEADERS.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
