"""An HTTP answer that is made piece by piece."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from fastapi import Request, Response

from tellwhich.deploy.gate import refused
from tellwhich.deploy.messages import Refusal

JSON = "application/json"
HELD_ANSWER_BYTES = 1_000_000  # A longer answer is sent as it is made.
DOWNLOAD_SECONDS = 60  # For each piece of such an answer.


class PiecewiseResponse(Response):
    """Holds back a short answer, so that a late refusal still gets its status. Stops work when the client leaves."""

    def __init__(self, pieces: AsyncGenerator[bytes, None]) -> None:
        super().__init__()
        self.pieces = pieces
        self.started = False

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        request = Request(scope, receive)
        held = b""
        async with aclosing(self.pieces):
            try:
                async for piece in self.pieces:
                    if await request.is_disconnected():
                        return
                    held += piece
                    if len(held) > HELD_ANSWER_BYTES:
                        await self._send_part(send, held)
                        held = b""
            except Refusal as refusal:
                if not self.started:
                    await refused(refusal)(scope, receive, send)
                return
            except TimeoutError:
                return  # The server breaks the connection of an unfinished answer, so none passes for whole.
        if self.started:
            await send({"type": "http.response.body", "body": held})
        else:
            await Response(held, media_type=JSON)(scope, receive, send)

    async def _send_part(self, send: Any, part: bytes) -> None:
        async with asyncio.timeout(DOWNLOAD_SECONDS):
            if not self.started:
                self.started = True
                headers = [(b"content-type", JSON.encode())]
                await send({"type": "http.response.start", "status": 200, "headers": headers})
            await send({"type": "http.response.body", "body": part, "more_body": True})
