"""Gathers requests that arrive together into one call of the model."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice

from tellwhich.data.inputs import Inputs
from tellwhich.model.classifier import Model, Prediction

MOST_QUEUED_TEXTS, MOST_QUEUED_CHARACTERS = 8_192, 64_000_000
BATCH_TEXTS, COSTLY_BATCH_TEXTS = 1_024, 64
# A cheap model scores this much sooner than a thread could be handed it.
INLINE_CHARACTERS = 200_000
EXPLAINED_TEXT_COST = 64


class Overloaded(Exception):
    pass


@dataclass(frozen=True)
class Question:
    inputs: Inputs
    options: tuple[float | None, int | None, bool]  # Precision, top k and whether to explain.
    answer: "asyncio.Future[list[Prediction]]"

    @property
    def cost(self) -> int:
        return len(self.inputs) * (EXPLAINED_TEXT_COST if self.options[2] else 1)

    @property
    def characters(self) -> int:
        return sum(map(len, self.inputs.texts + (self.inputs.pairs or [])))


class Batcher:
    """Never waits for a batch to fill: whatever arrived during the last one makes the next."""

    def __init__(self, model: Model, on_batch: Callable[[int], None]) -> None:
        self.model, self.on_batch = model, on_batch
        self.waiting: list[Question] = []
        self.queued_texts = self.queued_characters = 0
        self._worker: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1)

    async def ask(self, inputs: Inputs, options: tuple[float | None, int | None, bool]) -> list[Prediction]:
        question = Question(inputs, options, asyncio.get_running_loop().create_future())
        cost, characters = question.cost, question.characters
        if self.queued_texts + cost > MOST_QUEUED_TEXTS or self.queued_characters + characters > MOST_QUEUED_CHARACTERS:
            raise Overloaded
        self.waiting.append(question)
        self.queued_texts, self.queued_characters = self.queued_texts + cost, self.queued_characters + characters
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        try:
            return await question.answer
        finally:
            self.queued_texts, self.queued_characters = self.queued_texts - cost, self.queued_characters - characters

    async def _work(self) -> None:
        costly = self.model.blend.costly
        while self.waiting:
            await asyncio.sleep(0)  # Lets requests that have already arrived join in.
            options, room = self.waiting[0].options, COSTLY_BATCH_TEXTS if costly else BATCH_TEXTS
            batch: list[Question] = []
            later: list[Question] = []
            for question in self.waiting:
                joins = question.options == options and (not batch or question.cost <= room)
                (batch if joins else later).append(question)
                room -= question.cost * joins
            self.waiting = later
            inline = not costly and not options[2] and sum(q.characters for q in batch) <= INLINE_CHARACTERS
            try:
                loop = asyncio.get_running_loop()
                found = iter(self._run(batch) if inline else await loop.run_in_executor(self._thread, self._run, batch))
            except Exception as error:
                for question in (question for question in batch if not question.answer.done()):
                    question.answer.set_exception(error)
                continue
            for question in batch:
                own = list(islice(found, len(question.inputs)))
                if not question.answer.done():
                    question.answer.set_result(own)

    def _run(self, batch: list[Question]) -> list[Prediction]:
        inputs = Inputs.concatenated([question.inputs for question in batch])
        self.on_batch(len(inputs))
        return self.model.predictions(inputs, *batch[0].options)
