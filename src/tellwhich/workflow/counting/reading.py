"""Passing once through the rows that are counted: their answers, their labels, and the columns that divide them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from tellwhich.base.errors import InputError, listing
from tellwhich.base.progress import status
from tellwhich.base.threads import one_step_ahead
from tellwhich.data.batches import Batch
from tellwhich.data.choosing import choose_inputs, require_real_texts
from tellwhich.data.columns import Columns
from tellwhich.data.dataset import Dataset
from tellwhich.data.extracting import inputs_in
from tellwhich.data.finding import Finder
from tellwhich.data.folds import regrouped
from tellwhich.data.inputs import Inputs
from tellwhich.data.profiles import profile_columns
from tellwhich.data.reading import Request, even_batches
from tellwhich.data.table import Table
from tellwhich.features.ngrams.packing import fingerprints
from tellwhich.features.store import FeatureStore
from tellwhich.model.classifier import AnyModel
from tellwhich.model.predictions import Predictions
from tellwhich.workflow.counting.coding import Coded
from tellwhich.workflow.counting.scoring import ColumnScoring
from tellwhich.workflow.sources import asked_labels

# It is shown each batch of texts, with the model's answers for each label column.
Listener = Callable[[Inputs, list[Predictions]], None] | None


@dataclass(frozen=True)
class Asked:
    """The columns that `count` was asked to use, besides those that the model reads."""

    by: tuple[str, ...] = ()
    per: str | None = None
    weight: str | None = None


@dataclass(frozen=True)
class _Found:
    """The columns of one table."""

    inputs: Columns
    labels: list[Columns | None]  # For each of the model's label columns.
    by: tuple[str, ...]
    time: str | None
    weight: str | None
    group: str | None


@dataclass(frozen=True)
class _Predicted:
    batch: Batch
    inputs: Inputs
    filled: np.ndarray  # The rows that have a text.
    cleaned: Inputs  # Of those.
    prints: np.ndarray  # Their fingerprints.
    predictions: list[Predictions]


class Pass:
    def __init__(
        self, model: AnyModel, asked: Asked, sheets: Sequence[Dataset | None], needs_scores: bool, listener: Listener
    ) -> None:
        """`needs_scores` says that some file may have labels, even if the first has none."""
        self.model, self.asked, self._needs_scores, self._listener = model, asked, needs_scores, listener
        self.columns = [ColumnScoring(own, sheet) for own, sheet in zip(model.per_column, sheets, strict=True)]
        self.by = [Coded() for _ in asked.by]
        self.times, self.weights, self.groups = Coded(), Coded(), Coded()
        self.found: list[_Found] = []
        self.notices: list[str] = []
        self.rows = 0
        self._has_text: list[np.ndarray] = [np.zeros(0, bool)]
        self._prints: list[np.ndarray] = []
        self._numbers: list[tuple[str, np.ndarray]] = []  # Each batch's table, and its rows' numbers there.

    def has_text(self) -> np.ndarray:
        return np.concatenate(self._has_text)

    def texts(self) -> np.ndarray:
        """Return a number per row that is equal for copies."""
        return regrouped(np.concatenate(self._prints))

    @property
    def table_names(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self._numbers))

    def place_of(self, row: int) -> str:
        for name, numbers in self._numbers:
            if row < len(numbers):
                return f"row {numbers[row]:,} of {name}"
            row -= len(numbers)
        raise IndexError(row)

    def read(self, request: Request) -> None:
        layout = replace(request.layout, labels_optional=True)
        table = replace(request, layout=layout).open(self.model.columns)
        batches = even_batches(table)
        first = next(batches, None)
        if first is None:
            raise InputError(f"{table.name} has no rows of data.", "Give a file with a text on each row.")
        found = self._find_columns(table, first, request)
        self.found.append(found)
        self._needs_scores |= any(found.labels)
        for predicted in self._predicted(table, chain([first], batches), found.inputs):
            self._add(table, predicted, found)
            if self._listener:
                self._listener(predicted.cleaned, predicted.predictions)
            status(f"Counting {table.name}: {self.rows:,} rows")
        self.notices += table.notices

    def _find_columns(self, table: Table, first: Batch, request: Request) -> _Found:
        model, asked, named = self.model, self.asked, request.named
        finder = Finder(table, first, model.columns)
        by, (weight,) = finder.required(*asked.by), finder.required(asked.weight) or (None,)
        (group,) = finder.required(named.group) or finder.recalled(model.columns.group) or (None,)
        (time,) = finder.required(named.time) or (_only_dates(table, first) if asked.per else (None,))
        if len(by) < len(asked.by) or time in by:
            raise InputError("One column is named twice to count by.", "Name each once.")
        labels: list[Columns | None] = []
        for own, label in zip(model.per_column, asked_labels(model, named.label), strict=True):
            chosen = Finder(table, first, own.columns).asked_or_recalled_label(label)
            labels.append(replace(own.columns, label=chosen.columns, spread=chosen.spread) if chosen.columns else None)
        every_label = tuple(name for own in labels if own for name in own.label)
        chosen_inputs = choose_inputs(table, first, replace(named, label=every_label), model.columns)
        if self.found and chosen_inputs.columns.text != self.found[0].inputs.text:
            texts = inputs_in(first, chosen_inputs.columns, table).texts
            require_real_texts(table.name, chosen_inputs.columns, texts, self.found[0].inputs)
        self.notices += chosen_inputs.reasons
        return _Found(chosen_inputs.columns, labels, by, time, weight, group)

    def _predicted(self, table: Table, batches: Iterator[Batch], columns: Columns) -> Iterator[_Predicted]:
        model = self.model

        def predicted(batch: Batch) -> _Predicted:
            inputs = inputs_in(batch, columns, table)
            filled = np.flatnonzero(~inputs.blank_rows())
            cleaned = model.inputs(inputs if len(filled) == len(inputs) else inputs.take(filled))
            by_store = [model.predictions_per_column(store) for store in model.batches(cleaned)]
            predictions = list(map(Predictions.concatenated, zip(*by_store, strict=True)))
            return _Predicted(batch, inputs, filled, cleaned, fingerprints(FeatureStore(cleaned)), predictions)

        # As in `predict`, a slow batch stays on this thread, where Ctrl-C can stop it.
        return map(predicted, batches) if model.costly else one_step_ahead(predicted, batches)

    def _add(self, table: Table, predicted: _Predicted, found: _Found) -> None:
        batch, filled = predicted.batch, predicted.filled
        for coded, name in zip(self.by, found.by, strict=True):
            coded.add(batch.texts(name))
        if found.time:
            self.times.add_days(batch.texts(found.time))
        if found.weight:
            self.weights.add(batch.texts(found.weight))
        if found.group:
            self.groups.add(batch.texts(found.group))
        else:
            self.groups.add_empty(len(batch))

        places = self.rows + filled
        for column, label_columns, predictions in zip(self.columns, found.labels, predicted.predictions, strict=False):
            if label_columns:
                column.labels.add_from_column(table, batch, predicted.inputs, label_columns, self.rows)
            column.labels.add_from_sheet(predicted.cleaned, predicted.prints, places)
            column.add(predicted.cleaned, places, batch.numbers[filled], predictions, self._needs_scores)
        has_text = np.zeros(len(batch), bool)
        has_text[filled] = True
        prints = np.zeros(len(batch), np.uint64)
        prints[filled] = predicted.prints
        self._has_text.append(has_text)
        self._prints.append(prints)
        self._numbers.append((table.name, batch.numbers))
        self.rows += len(batch)


def _only_dates(table: Table, batch: Batch) -> tuple[str]:
    dated = [profile.name for profile in profile_columns(table, batch, taken=()) if profile.dates]
    if len(dated) != 1:
        found = f"several columns of dates: {listing(dated)}" if dated else "no column that plainly holds dates"
        raise InputError(f"{table.name} has {found}.", "Name the one to count by with --time.")
    return (dated[0],)
