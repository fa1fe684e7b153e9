"""Sheets of rows for a person to label, which `train` takes back as they are."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import dropwhile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from tellwhich.base.errors import InputError, listing
from tellwhich.data.batches import Batch
from tellwhich.data.formats import open_table
from tellwhich.data.inputs import Inputs
from tellwhich.data.origins import ALSO_DRAWN_COLUMN, ORIGIN_COLUMN, Origin, origin_column
from tellwhich.data.own_guesses import stated_origins
from tellwhich.data.sheets import answer_columns, has_predictions, own_guess_column
from tellwhich.data.table import Layout
from tellwhich.data.writers.form import Choices
from tellwhich.model.classifier import Model
from tellwhich.workflow.predicting.answering import Answering

HEADER_BYTES = 100_000
UNTOUCHED_ENDINGS = (b",prediction,confidence", b",prediction,confidence,review,unfamiliar")


class Sheet:
    """The input's columns and the answers, with the model's label columns to fill in, and then their origin."""

    def __init__(self, answering: Answering, raw: bool, lists_lots: bool = False) -> None:
        self.answering = answering
        model, own_names = answering.model, answering.own_names
        self.label_columns = answering.label_columns
        self.origin = origin_column(own_names) or ORIGIN_COLUMN
        self.lots = [ALSO_DRAWN_COLUMN] if lists_lots or ALSO_DRAWN_COLUMN in own_names else []
        new_labels = [name for name in self.label_columns.label if name not in own_names]
        added = [*self._renamed_texts(Inputs([], [] if model.columns.pair else None)), *new_labels, *self.lots]

        self.output = output = answering.output(raw)
        # The origin comes just after the label, which is how `train` tells where the answers are.
        # A coded file's guesses are left out, or an answer that agreed with one would be taken for it.
        self.left_out = list(filter(None, [own_guess_column(own_names)]))
        others = [
            name for name in dict.fromkeys([*output.columns, *added]) if name not in (self.origin, *self.left_out)
        ]
        place = max(map(others.index, self.label_columns.label)) + 1
        output.columns = [*others[:place], self.origin, *others[place:]]
        output.arrow_types |= dict.fromkeys([*added, self.origin], pa.string())
        if self.label_columns.flags:
            output.choices = dict.fromkeys(self.label_columns.label, Choices(["1", "0"]))
        else:
            models = (
                model.per_column if self.label_columns.separate else [*model.per_column] * len(self.label_columns.label)
            )
            output.choices = dict(zip(self.label_columns.label, map(_choices_of, models), strict=True))

    def rows(self, batch: Batch, inputs: Inputs, origins: list[Origin], lots: list[str] | None = None) -> Batch:
        """`batch` has its answers already. A guess is taken out of its cell, or it would come back as a person's."""
        cells: dict[str, list[Any]] = self._renamed_texts(inputs)
        is_guess = origins_of_rows(batch) == Origin.GUESSED
        for name in self.label_columns.label:
            if name not in self.answering.own_names or is_guess.any():
                written = zip(batch.repeating_texts(name), is_guess.tolist(), strict=True)
                cells[name] = [None if guessed else cell or None for cell, guessed in written]
        cells[self.origin] = [origin.word for origin in origins]
        cells |= dict.fromkeys(self.lots, lots or [""] * len(batch))
        return batch.without(self.left_out).rearranged(self.output.columns, cells)

    def _renamed_texts(self, inputs: Inputs) -> dict[str, list[Any]]:
        """Return the texts under the names that `train` will look for, if this file has them under others."""
        trained, own_names = self.answering.model.columns, self.answering.own_names
        columns: dict[str, list[Any]] = {}
        if not set(trained.text) <= set(own_names):
            *titles, body = trained.text
            columns = {name: [None] * len(inputs) for name in titles} | {body: list(inputs.texts)}
        if trained.pair and trained.pair not in own_names:
            columns[trained.pair] = list(inputs.pairs or ())
        return {name: cells for name, cells in columns.items() if name not in own_names}

    def what_to_write(self) -> str:
        columns, what = self.label_columns, "one label"
        if columns.flags:
            what = "1 or 0"
        elif columns.separate:
            what = "the labels"
        elif self.answering.model.per_column[0].multi_label:
            what = f"every label that applies, with {columns.tag_separator or ','!r} between them, or - for none,"
        return f"Write {what} in {listing(columns.label, 4)}"


def _choices_of(model: Model) -> Choices:
    return Choices(model.labels, several=model.multi_label)


def origins_of_rows(batch: Batch) -> np.ndarray:
    stated = stated_origins(batch)
    return np.where(stated.is_own_guess, Origin.GUESSED, stated.origins)


def keeping_answers(batches: Iterable[Batch], path: str, answering: Answering) -> Iterator[Batch]:
    """Yield the rows that are to replace a file, but refuse to lose the labels that someone has written in it."""
    earlier = _answers_in(path, answering.label_columns.label)
    new: dict[str, list[str]] = {name: [] for name in earlier}
    if set(earlier) <= set(answering.own_names):  # Otherwise the new rows cannot have them.
        for batch in batches:
            for name, cells in new.items():
                cells += batch.repeating_texts(name)
            yield batch
    if new != earlier:
        raise _refusal(path, earlier)


def require_no_answers_in(path: str | None) -> None:
    if path and (earlier := _answers_in(path, ())):
        raise _refusal(path, earlier)


def _refusal(path: str, columns: Iterable[str]) -> InputError:
    return InputError(f"{path} has labels in {listing(columns)}, which would be lost.", "Choose another name.")


def _answers_in(path: str, label_columns: Sequence[str]) -> dict[str, list[str]]:
    """Return the columns that someone has filled in: those of a sheet, or labels added after `predict`'s answers."""
    if not Path(path).is_file() or _is_untouched_csv(Path(path)):
        return {}
    try:
        table = open_table([path], Layout())
        ours = table.our_columns
        after_ours = dropwhile(lambda name: name not in ours, table.columns) if has_predictions(table.columns) else ()
        names = answer_columns(table.columns) or [name for name in after_ours if name in label_columns]
        rows = table.read_all() if names else None
    except InputError:  # It is no table.
        return {}
    columns = {name: rows.repeating_texts(name) for name in names} if rows else {}
    return {name: cells for name, cells in columns.items() if any(map(str.strip, cells))}


def _is_untouched_csv(path: Path) -> bool:
    """Say whether its header still ends in `predict`'s answers. To open a large table takes a fifth of a second."""
    with suppress(OSError), path.open("rb") as file:
        header = file.readline(HEADER_BYTES).rstrip()
        return header.endswith(UNTOUCHED_ENDINGS) and b"origin" not in header.lower()
    return False
