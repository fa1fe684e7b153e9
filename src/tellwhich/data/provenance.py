"""Reading who labelled each row of a table: `label_origin`, another tool's guesses, and cells that are still empty."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tellwhich.data.answered import answers_are_lopsided
from tellwhich.data.batches import Batch
from tellwhich.data.columns import Columns
from tellwhich.data.extracting import label_cells
from tellwhich.data.labels import Label, label_key, tags_or_classes
from tellwhich.data.origins import ALSO_DRAWN_COLUMN, Origin, origin_column, origins_in
from tellwhich.data.own_guesses import stated_origins
from tellwhich.data.profiles import NEARLY_ALL, PROFILED_ROWS, all_columns
from tellwhich.data.sheets import answer_columns, answers_about, coded_column, own_guess_column
from tellwhich.data.table import Table
from tellwhich.data.tags import find_tag_separator
from tellwhich.data.texts import blank_rows


@dataclass(frozen=True)
class Provenance:
    labels: list[Any]  # A person's where there is one, and otherwise any guess.
    origins: np.ndarray | None = None
    guesses: list[Label | None] | None = None


def provenance_of(table: Table, batch: Batch, columns: Columns, labels: list[Any], partly_labelled: bool) -> Provenance:
    """`partly_labelled` says that an empty cell of tags is a row not yet labelled, rather than one with no label."""
    column = origin_column(all_columns(table, batch))
    if column is None and columns.guesses is None:
        return Provenance(_with_none_at(labels, blank_label_cells(batch, columns)) if partly_labelled else labels)

    stated = stated_origins(batch)
    origins, unanswered = stated.origins, blank_label_cells(batch, columns)
    if columns.guesses is None:
        # A tool may find that no label applies, whereas a person may not have got so far.
        is_unlabelled = (unanswered & (origins != Origin.GUESSED)) | stated.is_own_guess
        return Provenance(_with_none_at(labels, is_unlabelled), origins)

    unanswered |= stated.is_own_guess
    guesses = _guesses_in(batch, columns.guesses, columns.tag_separator)
    origins[unanswered] = Origin.GUESSED
    labels = [guess if lacking else label for label, guess, lacking in zip(labels, guesses, unanswered, strict=True)]
    return Provenance(labels, origins, guesses)


def blank_label_cells(batch: Batch, columns: Columns) -> np.ndarray:
    """Say in which rows nothing at all is written for the label. An empty list is something."""
    blank = np.ones(len(batch), bool)
    for name in columns.label:
        blank &= blank_rows(batch.texts(name))
    return blank


def _with_none_at(labels: list[Any], unlabelled: np.ndarray) -> list[Any]:
    return [None if lacking else label for label, lacking in zip(labels, unlabelled.tolist(), strict=True)]


def _guesses_in(batch: Batch, column: str, tag_separator: str | None) -> list[Label | None]:
    separator = tag_separator or find_tag_separator(batch.repeating_texts(column))
    return [guess if guess != "" else None for guess in tags_or_classes(label_cells(batch, column, separator))]


def with_guesses_found(columns: Columns, table: Table, batch: Batch) -> Columns:
    """Find a column that the guessed labels were copied from, since it also has the guesses for the checked rows."""
    present = all_columns(table, batch)
    column = origin_column(present)
    if column is None or columns.guesses or len(columns.label) != 1:
        return columns
    origins = origins_in(batch, column)
    guessed = batch.take(np.flatnonzero(origins == Origin.GUESSED)).sample(PROFILED_ROWS)
    labels = _keys(guessed, columns.label[0])
    if len(set(labels)) < 2:
        return columns
    checked = batch.take(np.flatnonzero(origins != Origin.GUESSED))
    not_guesses = {*columns.names(), own_guess_column(present)}
    for name in present:
        if name in not_guesses or np.mean(np.equal(_keys(guessed, name), labels)) < NEARLY_ALL:
            continue
        said = zip(_keys(checked, name), _keys(checked, columns.label[0]), strict=True)
        if any(guess and guess != label for guess, label in said):  # Or it would be a mere copy of the labels.
            return replace(columns, guesses=name)
    return columns


def _keys(batch: Batch, column: str) -> list[str]:
    return list(map(label_key, batch.repeating_texts(column)))


def is_lopsided(table: Table, batch: Batch, columns: Columns) -> bool:
    """Say whether this is a sheet whose random rows were answered so selectively that they may not score."""
    column = origin_column(table.columns)
    if column is None or not answer_columns(table.columns) or not columns.label or coded_column(table.columns):
        return False
    drawn = batch.take(np.flatnonzero(origins_in(batch, column) == Origin.RANDOM))
    return answers_are_lopsided(
        drawn, ~blank_label_cells(drawn, columns), *answers_about(columns.label[0], table.columns)
    )


def also_drawn_in(table: Table, batch: Batch, columns: Columns) -> frozenset[str]:
    """Return the lots that the draw passed over, as far as the person got with the sheet."""
    if ALSO_DRAWN_COLUMN not in table.columns:
        return frozenset()
    answered = batch.take(np.flatnonzero(~blank_label_cells(batch, columns)))
    return frozenset(lot for cell in answered.repeating_texts(ALSO_DRAWN_COLUMN) for lot in cell.split())
