"""Rows in, the same rows out with a model's answers beside them, a batch at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from tellwhich.base.display import quantity
from tellwhich.base.errors import InputError, listing
from tellwhich.base.threads import one_step_ahead
from tellwhich.data.amounts import ColumnSurvey
from tellwhich.data.arrays import numpy_of
from tellwhich.data.batches import Batch, RowBatch
from tellwhich.data.cells import unique_names
from tellwhich.data.choosing import choose_inputs
from tellwhich.data.columns import Columns
from tellwhich.data.extracting import inputs_in
from tellwhich.data.inputs import Inputs
from tellwhich.data.reading import Request, even_batches
from tellwhich.data.table import Table
from tellwhich.data.writing import Output
from tellwhich.model.classifier import AnyModel
from tellwhich.workflow.predicting.answers import AnswerOptions, answer, as_written_in
from tellwhich.workflow.predicting.watching import Answered, Watching


class Answering:
    """An open table, the columns to read from it, and the columns to add. `suffix` is that of the output's format."""

    def __init__(self, model: AnyModel, table: Table, request: Request, options: AnswerOptions, suffix: str) -> None:
        self.model, self.table, self.options, self.suffix = model, table, options, suffix
        batches = even_batches(table)
        self.first = next(batches, RowBatch.of([]))
        chosen = choose_inputs(table, self.first, request.named, model.columns)
        self.columns = chosen.columns
        self.reasons = chosen.reasons
        _require_used(self.columns, model.columns)
        self._batches = filter(len, chain([self.first], batches))
        self.own_names = list(dict.fromkeys([*table.columns, *self.first.names()]))
        self._schema = options.written_schema(model)
        self.added_names = unique_names(self._schema.names, self.own_names)
        self.watching = Watching(model, options.precision)
        self.rows_read = 0
        self.empty_rows = 0  # Of the rows read.
        self.unread_numbers: Counter[str] = Counter()  # By extra column.
        self.rows_answered = 0  # Fewer than were read, if an earlier run's parts are kept.
        self.rows_for_review = 0  # Of the rows answered.
        self.clashing_records = 0  # Those that have a key with an answer's name, where the first ones had none.

    @property
    def label_columns(self) -> Columns:
        """The model's label columns, as this file spells them if it has them."""
        trained = self.model.columns
        return replace(trained, label=self.columns.label or trained.label)

    def output(self, raw: bool) -> Output:
        types = dict(zip(self.added_names, self._schema.types, strict=True))
        return Output(self.own_names + self.added_names, raw, types, self.table.arrow_schema)

    def inputs_of(self, batch: Batch) -> Inputs:
        return inputs_in(batch, self.columns, self.table)

    def unanswered(self) -> Iterator[tuple[Batch, Inputs]]:
        for batch in self._batches:
            inputs = self.inputs_of(batch)
            self._check_names(batch)
            self.rows_read += len(batch)
            self.empty_rows += int(inputs.blank_rows().sum())
            for name in self.model.per_column[0].record.numeric_features:
                self.unread_numbers[name] += ColumnSurvey.of(inputs.features.get(name, [])).unread
            yield batch, inputs

    def _check_names(self, batch: Batch) -> None:
        """Only in JSON Lines can one record's answers take other names than the rest's."""
        added = set(self.added_names)
        if added.isdisjoint(batch.names()):
            return
        clashing = [number for number, row in enumerate(batch.rows(), self.rows_read + 1) if not added.isdisjoint(row)]
        if self.suffix != ".jsonl":
            raise InputError(
                f"Record {clashing[0]:,} of {self.table.name} has a key named like one of the answers, "
                f"{listing(self.added_names)}, which the first records lack.",
                "Rename it, or write .jsonl.",
            )
        self.clashing_records += len(clashing)

    def answered(self) -> Iterator[Answered]:
        """Yield every batch, answered in this process."""

        def answered(unanswered: tuple[Batch, Inputs]) -> Answered:
            batch, inputs = unanswered
            return Answered(batch, inputs, answer(self.model, inputs, self.options))

        # Reading and writing take a quick model as long as scoring does, so they go on meanwhile. A slow batch stays on
        # this thread, where Ctrl-C can stop it, and a live one must not wait for the next.
        quick = not (self.model.costly or self.options.explain or self.table.live)
        return one_step_ahead(answered, self.unanswered()) if quick else map(answered, self.unanswered())

    def finished(self, answered: Answered) -> Batch:
        """Count the rows, and return them with their answers added."""
        self.rows_answered += len(answered.batch)
        if self.options.precision is not None:
            self.rows_for_review += int(numpy_of(answered.answers["review"]).sum())
        return self.with_answers(answered)

    def with_answers(self, answered: Answered) -> Batch:
        tags = [label for model in self.model.per_column if model.multi_label for label in model.labels]
        written = as_written_in(self.suffix, answered.answers.select(self._schema.names), tags)
        return answered.batch.with_columns(written.rename_columns(self.added_names))

    def notices(self, of_sheet: bool = False) -> list[str]:
        """Say what became of the rows, once they have all been read. A sheet has none with an empty text."""
        notices = []
        if self.empty_rows:
            treatment = "Left out" if of_sheet else "Gave no prediction for"
            notices.append(f"{treatment} {quantity(self.empty_rows, 'row')} with an empty text.")
        for name, unread in self.unread_numbers.items():
            if unread:
                cells = quantity(unread, "cell")
                notices.append(f"Read {cells} of {name!r} as missing, since the model needs a number there.")
        if self.options.precision is not None and self.rows_answered:
            noun = "row" if self.rows_answered == self.rows_read else "newly predicted row"
            left_out = self.empty_rows if of_sheet else 0
            marked, rows = self.rows_for_review - left_out, quantity(self.rows_answered - left_out, noun)
            notices.append(f"Marked {marked:,} of {rows} for review.")
        if self.clashing_records:
            records = quantity(self.clashing_records, "record")
            notices.append(f"Gave an answer's name a suffix in {records} that had such a key.")
        return notices


def _require_used(chosen: Columns, trained: Columns) -> None:
    """Refuse a column that was named, but that the model would not look at."""
    if chosen.pair and not trained.pair:
        raise InputError("This model was trained on single texts.", "Leave out --pair.")
    unused = [name for name in chosen.features if name not in trained.features]
    if unused and set(trained.features) <= set(chosen.features):
        raise InputError(
            f"This model was not trained with the extra column {listing(unused)}.",
            "Leave out --feature: a model finds the columns that it was trained with.",
        )


def table_of_texts(model: AnyModel, texts: Sequence[str]) -> Table:
    """Return texts typed on the command line as a table; for a model of pairs, two make a row."""
    columns = ["text", "text_pair"] if model.columns.pair else ["text"]
    if model.columns.features:
        raise InputError("This model also reads extra columns.", "Give it a file that has them.")
    if len(texts) % len(columns):
        raise InputError("This model reads two texts at a time.", "Give --say twice.")
    rows = [texts[start : start + len(columns)] for start in range(0, len(texts), len(columns))]
    batch = RowBatch.of([dict(zip(columns, cells, strict=True)) for cells in rows])
    return Table("the command line", columns, iter([batch]))
