"""The file that is being labelled, as it was when it was read."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tellwhich.base.errors import InputError, listing
from tellwhich.data import names
from tellwhich.data.batches import Batch
from tellwhich.data.cells import cell_text
from tellwhich.data.choosing import NamedColumns, choose_columns, choose_inputs
from tellwhich.data.columns import Columns
from tellwhich.data.dataset import Dataset
from tellwhich.data.extracting import inputs_in, labels_in
from tellwhich.data.finding import find_column
from tellwhich.data.labels import natural_order, tags_in
from tellwhich.data.origins import ORIGIN_COLUMN, Origin, origin_column
from tellwhich.data.own_guesses import stated_origins
from tellwhich.data.provenance import blank_label_cells
from tellwhich.data.reading import MEMORY_BYTES, MEMORY_ROWS, Request, dataset_of, sampled
from tellwhich.data.sheets import answer_column, coded_column
from tellwhich.data.table import Table
from tellwhich.labelling.work.coding import Way
from tellwhich.labelling.work.texts import Texts
from tellwhich.workflow.gathering.extras import Extras
from tellwhich.workflow.gathering.merging import merged

USUAL_LABEL_COLUMN = "label"


@dataclass(frozen=True)
class GivenLabels:
    """Those that people had already written in the file. Guesses are not among them."""

    by_row: dict[int, tuple[str, ...]]  # The names, sorted.
    picked_rows: set[int]
    searched_rows: set[int]  # Those of which a search gave some labels, and a model any others.
    classes: list[str]
    multi_label: bool
    guessed_rows: int = 0

    def way_of(self, row: int) -> Way:
        if row in self.searched_rows:
            return Way.SEARCHED
        return Way.GIVEN_AS_PICKED if row in self.picked_rows else Way.GIVEN


@dataclass(frozen=True, eq=False)
class Source:
    path: Path
    table: Table
    batch: Batch
    columns: list[str]
    text_columns: tuple[str, ...]
    label_column: str  # The file need not have it.
    texts: Texts
    given: GivenLabels
    notices: list[str]
    stamp: tuple[int, int] | None

    @classmethod
    def read(cls, request: Request, remembered: Columns | None, multi_label: bool) -> "Source":
        """`remembered` are the columns that the saved answers are about."""
        path = Path(request.paths[0])
        stamp = _stamp_of(path)
        # The label column may be a new one, so the readers are not told to look for it.
        about_texts = replace(request, named=NamedColumns(text=request.named.text))
        table = about_texts.open(remembered and replace(remembered, label=()), labelled=False)
        batch = _every_row(table)
        columns = list(dict.fromkeys([*table.columns, *batch.names()]))
        label = _label_column(request.named.label or (remembered.label if remembered else ()), columns)
        named = replace(about_texts.named, label=(label,) if label in columns else ())
        chosen = choose_inputs(table, batch, named, remembered)
        inputs = inputs_in(batch, chosen.columns, table)
        inputs.require_short_texts()
        if inputs.pairs is not None:
            raise InputError(
                f"{path} has pairs of texts, and the page takes one.", "Give --text for each, to join them."
            )
        if inputs.blank_rows().all():
            raise InputError(f"No row of {path} has a text in {listing(chosen.columns.text)}.", "Check --text.")

        settled = replace(request, named=replace(named, text=chosen.columns.text))
        given = _given_labels(table, batch, settled, multi_label)
        texts = Texts.of(inputs.texts, given.by_row)
        notices = [reason.replace("as in training", "as last time") for reason in chosen.reasons] + table.notices
        return cls(path, table, batch, columns, chosen.columns.text, label, texts, given, notices, stamp)

    def fingerprint(self) -> str:
        """Return what differs if any row's text or label does."""
        contents = (self.texts.keys, self.texts.of_row.tolist(), self.given.by_row, sorted(self.given.picked_rows))
        return hashlib.sha256(ascii(contents).encode()).hexdigest()

    def has_changed(self) -> bool:
        return _stamp_of(self.path) != self.stamp

    @property
    def text_heading(self) -> str:
        """A survey's own question, if the file has it, or else the column's name."""
        return ", ".join(self.table.captions.get(name, name) for name in self.text_columns)

    def row_number(self, place: int) -> int:
        return int(self.batch.numbers[self.texts.first_rows[place]])

    def other_cells(self, place: int) -> dict[str, str]:
        """Return the rest of a text's first row, but for any model's answers, which would sway the person."""
        (row,) = self.batch.take([int(self.texts.first_rows[place])]).rows()
        hidden = {*self.text_columns, self.label_column, *self.table.our_columns}
        cells = {self.table.captions.get(name, name): cell_text(row[name]) for name in row if name not in hidden}
        return {name: cell for name, cell in cells.items() if cell.strip()}


def _stamp_of(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_size, status.st_mtime_ns
    return None


def _every_row(table: Table) -> Batch:
    batch, rows_read = sampled(table)
    if rows_read > len(batch):
        raise InputError(
            f"{table.name} is too large for the page, which takes {MEMORY_ROWS:,} rows and {MEMORY_BYTES // 10**6} MB.",
            "Label a part of it, and give the whole file to predict or count with the model that you get.",
        )
    if not rows_read:
        raise InputError(f"{table.name} has no rows of data.", "Give a file with a text on each row.")
    return batch


def _label_column(named: tuple[str, ...], columns: list[str]) -> str:
    """No other column is guessed at: in a survey, a region or a rating repeats just as a label does."""
    if len(named) > 1:
        raise InputError("The page fills one label column at a time.", "Give --label once.")
    with_origin = coded_column(columns) or answer_column(columns)
    wanted = named[0] if named else with_origin or USUAL_LABEL_COLUMN
    label = find_column(wanted, columns) or wanted
    if names.plain(label) in map(names.plain, (ORIGIN_COLUMN, "confidence")) or not label.strip():
        raise InputError(f"The label column cannot be called {label!r}.", "Give --label another name.")
    if origin_column(columns) and (label not in columns or with_origin not in (None, label)):
        raise InputError(
            f"This file's {ORIGIN_COLUMN} is about another column than {label!r}, and a file can have only one.",
            "Name that column with --label. To label the texts a second way, start from a file without it.",
        )
    return label


def _given_labels(table: Table, batch: Batch, request: Request, multi_label: bool) -> GivenLabels:
    if not request.named.label or blank_label_cells(batch, Columns(label=request.named.label)).all():
        return GivenLabels({}, set(), set(), [], multi_label=False)
    chosen = choose_columns(table, batch, request.named, None, request.layout)
    columns = replace(chosen.columns, partly_labelled=True, guesses=None)
    data = dataset_of(table, batch, columns, request, labels_in(batch, columns))
    # With its origins stated, it is settled as a sheet is, in which `?` is no label.
    data = data.with_origins(data.origins).with_account(replace(data.account, name=table.name, columns=columns))
    data = merged([data], Extras([], None, multi_label or data.multi_label))
    data = data.take(data.origins != Origin.GUESSED)

    rows = _rows_of(data, batch)
    labels = [tuple(sorted(tags_in(label))) for label in data.labels]
    stated = stated_origins(batch)
    by_row = dict(zip(rows.tolist(), labels, strict=True)) | stated.searched_names
    return GivenLabels(
        by_row=by_row,
        picked_rows=set(rows[data.origins == Origin.PICKED].tolist()),
        searched_rows=set(stated.searched_names),
        classes=natural_order({name for own in by_row.values() for name in own}),
        multi_label=data.multi_label,
        guessed_rows=int(np.count_nonzero(stated.origins == Origin.GUESSED)),
    )


def _rows_of(data: Dataset, batch: Batch) -> np.ndarray:
    row_of_number = {number: row for row, number in enumerate(batch.numbers.tolist())}
    return np.array([row_of_number[number] for number in data.rows.ids.tolist()], np.int64)
