"""`score`: how good any other tool's predictions are."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tellwhich.base.display import quantity
from tellwhich.base.errors import InputError, listing
from tellwhich.data import names
from tellwhich.data.batches import Batch
from tellwhich.data.cells import cell_text
from tellwhich.data.choosing import NamedColumns
from tellwhich.data.columns import Columns
from tellwhich.data.extracting import inputs_in, label_cells, labels_in
from tellwhich.data.finding import require_column
from tellwhich.data.given import as_list
from tellwhich.data.guessing import guess_label, guess_text
from tellwhich.data.labels import Label, parse_both, star_values
from tellwhich.data.origins import Origin, origin_column, origins_in
from tellwhich.data.profiles import profile_columns
from tellwhich.data.reading import Request
from tellwhich.data.table import Table
from tellwhich.data.tags import find_tag_separator
from tellwhich.data.texts import blank_rows, texts_at
from tellwhich.evaluation.metrics import Outcome, default_metric
from tellwhich.evaluation.scorecard import Scorecard
from tellwhich.features.similarity.relations import Relations
from tellwhich.features.store import FeatureStore
from tellwhich.workflow.aligning import aligned_labels
from tellwhich.workflow.evaluating import Evaluation, left_out_notice

NO_PREDICTION = "(no prediction)"


def score(truth: Any, predicted: Any) -> Evaluation:
    """Score any tool's predictions. Each is a label per row or, for multi-label data, tags or a 0/1 matrix."""
    return _score(truth, predicted, None)


def _score(truth: Any, predicted: Any, relations: Relations | None) -> Evaluation:
    truth = as_list(truth, "true labels")
    true_cells, predicted_cells = parse_both(truth, as_list(predicted, "predictions", len(truth)))
    multi_label = any(isinstance(cell, tuple) for cell in true_cells + predicted_cells)
    kept = [row for row, cell in enumerate(true_cells) if not _is_blank(cell)]
    if not kept:
        raise InputError("No row has a true label.", "Name the column of true labels with --label.")

    for_blank: Label = () if multi_label else NO_PREDICTION
    true_labels = [_tidied(true_cells[row], for_blank) for row in kept]
    predicted_labels = [_tidied(predicted_cells[row], for_blank) for row in kept]
    encoded, classes = aligned_labels(true_labels + predicted_labels, [], multi_label)
    groupings = relations.groupings(np.array(kept)) if relations else ()
    outcome = Outcome(encoded[: len(kept)], encoded[len(kept) :], len(classes), groupings=groupings)
    notices = []
    if dropped := len(true_cells) - len(kept):
        notices.append(f"Set aside {quantity(dropped, 'row')} with no true label.")
    if unanswered := predicted_labels.count(NO_PREDICTION):
        notices.append(f"Counted {quantity(unanswered, 'row')} with no prediction as wrong.")
    scorecard = Scorecard(outcome, classes, star_values(classes), default_metric(multi_label))
    return Evaluation(scorecard, tuple(notices))


def _is_blank(cell: Label | None) -> bool:
    """An empty list of tags is not blank: it says that no label applies."""
    if isinstance(cell, tuple):
        return False
    return cell is None or not cell.strip()


def _tidied(cell: Label | None, for_blank: Label) -> Label:
    if isinstance(cell, tuple):
        return tuple(tag for tag in cell if tag.strip())
    if cell is None or not cell.strip():
        return for_blank
    return cell


@dataclass(frozen=True)
class _ScoredColumns:
    predicted: str
    true: tuple[str, ...]
    text: tuple[str, ...]  # Empty if the file has no texts.
    group: str | None


def score_file(request: Request, predicted: str) -> Evaluation:
    """Score a file that has a column of true labels and a column of predicted ones."""
    named = request.named
    if named.pair or named.features:
        raise InputError("With --predicted there is no model to read --pair or --feature.", "Leave them out.")
    table = replace(request, named=replace(named, text=(predicted, *named.text))).open()
    batch = table.read_all()
    columns = _find_columns(table, batch, named, predicted)
    rows_read = quantity(len(batch), "row")
    batch, left_out = _fairly_drawn(table, batch)
    texts = inputs_in(batch, Columns(columns.text), table).texts if columns.text else [""] * len(batch)

    opening = f"Scored {listing([columns.predicted])} against {listing(columns.true)} in {rows_read} of {table.name}."
    notices = [opening, *table.notices_with(columns.true), *left_out]
    if columns.text:
        # A model gives no answer for an empty text, and that is no miss.
        has_prediction = np.array([bool(cell) for cell in batch.texts(columns.predicted)], bool)
        kept = np.flatnonzero(has_prediction | ~blank_rows(texts))
        if set_aside := len(batch) - len(kept):
            notices.append(f"Set aside {quantity(set_aside, 'row')} with an empty text and no prediction.")
            batch = batch.take(kept)
            texts = texts_at(texts, kept)

    separator = _tag_separator(batch, columns)
    truth = labels_in(batch, Columns(label=columns.true, tag_separator=separator))
    predictions = labels_in(batch, Columns(label=(columns.predicted,), tag_separator=separator))
    groups = list(batch.texts(columns.group)) if columns.group else None
    result = _score(truth, predictions, Relations.of(FeatureStore.of_texts(texts), groups))
    if not named.label and not _any_label_in_both(result.scorecard.outcome):
        raise InputError(
            f"{listing(columns.true)} looks like the label, but holds none of the labels in "
            f"{listing([columns.predicted])}.",
            "Name the column of true labels with --label.",
        )
    return replace(result, notices=(*notices, *result.notices), data_name=table.name)


def _fairly_drawn(table: Table, batch: Batch) -> tuple[Batch, list[str]]:
    column = origin_column(table.columns)
    if column is None:
        return batch, []
    origins = origins_in(batch, column)
    fair = np.flatnonzero(origins == Origin.RANDOM)
    return batch.take(fair), [left_out_notice(origins)] if len(fair) < len(batch) else []


def _find_columns(table: Table, batch: Batch, named: NamedColumns, predicted: str) -> _ScoredColumns:
    """Check the columns that were named, and guess the true labels and the texts if they were not."""
    predicted = require_column(predicted, table.columns, table)
    true = tuple(require_column(name, table.columns, table) for name in named.label)
    taken = [predicted, "confidence"]  # Many tools give one.
    group = None
    if named.group:
        group = require_column(named.group, table.columns, table)
        taken.append(group)
    if not true:
        true = guess_label(table, profile_columns(table, batch, taken))[0]
    text = tuple(require_column(name, table.columns, table) for name in named.text)
    if not text:
        text = _text_by_name(table, batch, [*taken, *true])
    return _ScoredColumns(predicted, true, text, group)


def _tag_separator(batch: Batch, columns: _ScoredColumns) -> str | None:
    """Judge by both columns, so that they are split alike."""
    labels: set[str] = set()
    for name in (columns.true[0], columns.predicted):
        for cell in label_cells(batch, name):
            if isinstance(cell, list | tuple):
                labels.update(map(cell_text, cell))
            else:
                labels.add(cell_text(cell))
    return find_tag_separator(labels)


def _any_label_in_both(outcome: Outcome) -> bool:
    tally = outcome.tally()
    true = tally.support > 0
    given = tally.tp + tally.fp > 0
    return bool((true & given).any())


def _text_by_name(table: Table, batch: Batch, taken: list[str]) -> tuple[str, ...]:
    """Return the column or columns of the texts, if a name shows that the file has them."""
    profiles = profile_columns(table, batch, taken)
    named = [profile for profile in profiles if names.ends_in(profile.name, names.TEXT)]
    if all(profile.numeric or profile.id_or_date for profile in named):
        return ()
    return guess_text(table, profiles)[0]
