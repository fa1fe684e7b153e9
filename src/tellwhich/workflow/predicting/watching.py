"""Watching a file's answers for drift, and marking more of them for review where the promise needs it."""

import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from tellwhich.base.display import Block
from tellwhich.data.arrays import arrow_of, numpy_of
from tellwhich.data.batches import Batch
from tellwhich.data.inputs import Inputs
from tellwhich.data.writers.spool import spooling
from tellwhich.evaluation.review import Automation
from tellwhich.model.classifier import AnyModel
from tellwhich.model.drift import Drift, DriftWatch
from tellwhich.workflow.predicting.answers import decisions_in, suffixes

HELD_BYTES = 150_000_000  # Any further rows wait on disk for their marks.


@dataclass(frozen=True)
class Answered:
    """A batch of rows, what the model was given of them, and its answers."""

    batch: Batch
    inputs: Inputs
    answers: pa.Table


class Watching:
    def __init__(self, model: AnyModel, precision: float | None) -> None:
        self.model, self.precision = model, precision
        self._watches = [DriftWatch(own) for own in model.per_column]
        self._followed: list[Automation] | None = None

    def add(self, answered: Answered) -> None:
        for watch, own, suffix in zip(self._watches, self.model.per_column, suffixes(self.model), strict=True):
            watch.add(answered.inputs, answered.batch.numbers, decisions_in(answered.answers, own, suffix))

    def watched(self, batches: Iterable[Answered]) -> Iterator[Answered]:
        for answered in batches:
            self.add(answered)
            yield answered

    def followed(self, batches: Iterable[Answered], inputs_of: Callable[[Batch], Inputs]) -> Iterator[Answered]:
        """Yield the batches with marks that suit them all, which are known only after the last."""
        if self.precision is None:
            yield from self.watched(batches)
            return
        held: deque[Answered] = deque()
        held_bytes = 0
        with spooling(Path(tempfile.gettempdir())) as spool:
            for answered in self.watched(batches):
                held_bytes += answered.batch.size_bytes() + answered.answers.nbytes
                if held_bytes <= HELD_BYTES:
                    held.append(answered)
                else:
                    spool.add((answered.batch, answered.answers))
            self._followed = self._automations(self.drifts)
            while held:
                yield self._with_more_marks(held.popleft())
            for batch, answers in spool:
                yield self._with_more_marks(Answered(batch, inputs_of(batch), answers))

    def _with_more_marks(self, answered: Answered) -> Answered:
        answers = answered.answers
        marks = numpy_of(answers["review"]).copy()
        for own, suffix, automation in zip(
            self.model.per_column, suffixes(self.model), self._followed or (), strict=True
        ):
            if automation.follows_file:
                marks |= decisions_in(answers, own, suffix).review(automation)
        place = answers.schema.get_field_index("review")
        return replace(answered, answers=answers.set_column(place, "review", arrow_of(marks)))

    @cached_property
    def drifts(self) -> list[Drift | None]:
        """For each label column. Ask only after the last batch."""
        return [watch.drift() for watch in self._watches]

    def _automations(self, drifts: list[Drift | None]) -> list[Automation]:
        assert self.precision is not None
        pairs = zip(self.model.per_column, drifts, strict=True)
        return [(drift or own).automation(self.precision) for own, drift in pairs]

    def expectations(self) -> list[Block]:
        """Say what the marks for review promise."""
        if self.precision is None:
            return []
        automations = self._followed or self._automations([None] * len(self._watches))
        blocks = self.model.by_column([automation.blocks() for automation in automations])
        if len(automations) > 1:
            blocks += ["", "A row is marked if any column needs it. --label COLUMN answers for one column alone."]
        return blocks

    def warnings(self, quoting: bool) -> list[Block]:
        return self.model.by_column([drift.sentences(quoting) if drift else [] for drift in self.drifts])
