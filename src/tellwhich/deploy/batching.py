"""A queue that gathers what arrives together into batches, and lets nothing keep a small item waiting long."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")


@dataclass(slots=True, eq=False)
class _Waiting(Generic[T, R]):
    item: T
    seconds: float
    kind: object
    result: asyncio.Future[R]


class Batcher(Generic[T, R]):
    """Never waits for a batch to fill: whatever arrived during the last one makes the next.

    Batches start with the oldest items and with the quickest by turns, so that neither can be starved. `run` takes a
    batch and its expected seconds, and returns a result for each item.
    """

    def __init__(self, run: Callable[[list[T], float], Awaitable[list[R]]], batch_seconds: float) -> None:
        self._run = run
        self._batch_seconds = batch_seconds
        self._waiting: list[_Waiting[T, R]] = []
        self._worker: asyncio.Task[None] | None = None

    async def ask(self, item: T, seconds: float, kind: object = None) -> R:
        """Return an item's result, given how long it should take. Only items of equal `kind` share a batch."""
        result: asyncio.Future[R] = asyncio.get_running_loop().create_future()
        waiting = _Waiting(item, seconds, kind, result)
        self._waiting.append(waiting)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await result

    async def _work(self) -> None:
        quickest_first = False
        while self._waiting:
            await asyncio.sleep(0)  # Lets requests that have already arrived join in.
            if batch := self._take(quickest_first):
                await self._settle(batch)
            quickest_first = not quickest_first

    def _take(self, quickest_first: bool) -> list[_Waiting[T, R]]:
        wanted = [waiting for waiting in self._waiting if not waiting.result.cancelled()]
        in_turn = sorted(wanted, key=attrgetter("seconds")) if quickest_first else wanted
        batch: list[_Waiting[T, R]] = []
        room = self._batch_seconds
        for waiting in in_turn:
            if not batch or (waiting.seconds < room and waiting.kind == batch[0].kind):
                batch.append(waiting)
                room -= waiting.seconds
        taken = set(batch)
        self._waiting = [waiting for waiting in wanted if waiting not in taken]
        return batch

    async def _settle(self, batch: list[_Waiting[T, R]]) -> None:
        items = [waiting.item for waiting in batch]
        seconds = sum(waiting.seconds for waiting in batch)
        try:
            results = await self._run(items, seconds)
        except Exception as error:
            if len(batch) > 1:
                # Halving finds the item at fault, and the others get their results.
                middle = len(batch) // 2
                await self._settle(batch[:middle])
                await self._settle(batch[middle:])
            elif not batch[0].result.cancelled():
                batch[0].result.set_exception(error)
            return
        for waiting, result in zip(batch, results, strict=True):
            if not waiting.result.cancelled():
                waiting.result.set_result(result)
