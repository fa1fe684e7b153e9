"""Where each request is scored. The server's own process does only work that is known to be small."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from fastapi import Response

from tellwhich.deploy.aside import Aside
from tellwhich.deploy.batching import Batcher
from tellwhich.deploy.gate import SMALL_BODY_BYTES
from tellwhich.deploy.messages import Refusal
from tellwhich.deploy.piecewise import JSON, PiecewiseResponse
from tellwhich.deploy.questions import (
    Options,
    Pace,
    Piece,
    Question,
    answer_piece,
    answers,
    cut_into_pieces,
    read_question,
)
from tellwhich.model.classifier import AnyModel

TINY_BODY_BYTES = 2_000  # Thousands of these can be parsed in one go without a pause that matters.
INLINE_SECONDS = 0.01  # Less work than this is not worth handing to a thread.
SMALL_SECONDS = 0.1
# However slow the model, one text of this length is small. So is a batch of that much work.
SMALL_TEXT_CHARACTERS = 4_000
# Cleaning broken HTML can take far longer than its length suggests, so less of it counts as small.
SMALL_CLEANED_BODY_BYTES = 2_000
MOST_SMALL_REQUESTS = 8_192
MOST_LARGE_REQUESTS = 128
PARSING_SECONDS_PER_BYTE = 1e-8
_BUSY = "Too many requests are waiting. Try again shortly."


class Lanes:
    """Small requests are scored in batches, here. Large ones take turns, piece by piece, in a second process."""

    def __init__(self, model: AnyModel, on_batch: Callable[[int], None]) -> None:
        self.model = model
        self.on_batch = on_batch
        self.queued_texts = 0
        self._small_requests = 0
        self._large_requests = 0
        self._aside = Aside(model)  # Before the model has built its tables, which need not travel.
        self._pace = Pace.of(model)
        self._small_seconds = max(SMALL_SECONDS, self._pace.of_text(SMALL_TEXT_CHARACTERS))
        self._small_bytes = SMALL_CLEANED_BODY_BYTES if model.clean else SMALL_BODY_BYTES
        self._small = Batcher(self._score_here, self._small_seconds)
        self._large = Batcher(self._call_aside, batch_seconds=0)
        self._parsing = asyncio.Lock()
        self._thread = ThreadPoolExecutor(1)

    async def answer(self, body: bytes) -> Response:
        if len(body) > self._small_bytes:
            return PiecewiseResponse(self._pieces(body))
        question = await self._parsed(body)
        if not question.inputs.texts:
            return Response(b"[]", media_type=JSON)
        seconds = sum(self._pace.of_each(question))
        if seconds > self._small_seconds:
            return PiecewiseResponse(self._pieces(body))
        if self._small_requests >= MOST_SMALL_REQUESTS:
            raise Refusal(429, _BUSY)
        self._small_requests += 1
        self.queued_texts += len(question.inputs)
        try:
            scores = await self._small.ask(question, seconds, kind=question.options)
            return Response(b"[%b]" % scores, media_type=JSON)
        finally:
            self._small_requests -= 1
            self.queued_texts -= len(question.inputs)

    async def close(self) -> None:
        await self._aside.stop()

    async def _parsed(self, body: bytes) -> Question:
        if len(body) <= TINY_BODY_BYTES:
            return read_question(self.model, body)
        async with self._parsing:
            await asyncio.sleep(0)  # With the lock, this gives all else a turn between any two bodies.
            return read_question(self.model, body)

    async def _score_here(self, questions: list[Question], seconds: float) -> list[bytes]:
        self.on_batch(sum(len(question.inputs) for question in questions))
        # The pace does not cover cleaning's worst case, nor finding the threshold for a new precision.
        pace_is_reliable = questions[0].options == Options() and not self.model.clean
        if seconds <= INLINE_SECONDS and pace_is_reliable:
            return answers(self.model, questions)
        return await asyncio.get_running_loop().run_in_executor(self._thread, answers, self.model, questions)

    async def _call_aside(self, functions: list[Callable[[AnyModel], Any]], seconds: float) -> list[Any]:
        return [await self._aside.call(function) for function in functions]

    async def _pieces(self, body: bytes) -> AsyncGenerator[bytes, None]:
        """Yield the answer to a large request, bit by bit. Each piece joins the queue when the last is done."""
        if self._large_requests >= MOST_LARGE_REQUESTS:
            raise Refusal(429, _BUSY)
        self._large_requests += 1
        texts = 0
        try:
            cutting = partial(cut_into_pieces, body=body, pace=self._pace)
            pieces: list[Piece] = await self._large.ask(cutting, len(body) * PARSING_SECONDS_PER_BYTE)
            texts = sum(piece.texts for piece in pieces)
            self.queued_texts += texts
            seconds_left = sum(piece.seconds for piece in pieces)
            yield b"["
            for place, piece in enumerate(pieces):
                scores = await self._large.ask(partial(answer_piece, piece=piece), seconds_left)
                self.on_batch(piece.texts)
                seconds_left -= piece.seconds
                separator = b", " if place > 0 else b""
                yield separator + scores
            yield b"]"
        finally:
            self._large_requests -= 1
            self.queued_texts -= texts
