"""`score`: how good any other tool's predictions are."""

from dataclasses import replace
from typing import Any

import numpy as np

from tellwhich.base.display import quantity
from tellwhich.base.errors import InputError, listing
from tellwhich.data import names
from tellwhich.data.batches import Batch
from tellwhich.data.cells import cell_text
from tellwhich.data.choosing import require_column
from tellwhich.data.columns import Columns
from tellwhich.data.extracting import inputs_in, label_cells, labels_in
from tellwhich.data.given import as_list
from tellwhich.data.guessing import guess_label, guess_text, profile_columns
from tellwhich.data.labels import find_tag_separator, parse_both, star_values
from tellwhich.data.reading import Request
from tellwhich.data.table import Table
from tellwhich.data.texts import blank_rows, texts_at
from tellwhich.evaluation.metrics import Outcome, default_metric
from tellwhich.evaluation.scorecard import Scorecard
from tellwhich.features.similarity.relations import Relations
from tellwhich.features.store import FeatureStore
from tellwhich.workflow.evaluating import Evaluation, aligned_labels

NO_PREDICTION = "(no prediction)"


def score(truth: Any, predicted: Any) -> Evaluation:
    """Score any tool's predictions. Each is a label per row or, for multi-label data, tags or a 0/1 matrix."""
    return _score(truth, predicted, None)


def _score(truth: Any, predicted: Any, relations: Relations | None) -> Evaluation:
    truth = as_list(truth, "true labels")
    true_cells, said_cells = parse_both(truth, as_list(predicted, "predictions", len(truth)))
    multi_label = any(isinstance(cell, tuple) for cell in true_cells + said_cells)
    kept = [
        row for row, cell in enumerate(true_cells) if cell is not None and (isinstance(cell, tuple) or cell.strip())
    ]
    if not kept:
        raise InputError("No row has a true label.", "Name the column of true labels with --label.")

    def tidy(cell: Any) -> Any:
        if isinstance(cell, tuple):
            return tuple(tag for tag in cell if tag.strip())
        return cell if cell and cell.strip() else () if multi_label else NO_PREDICTION

    both = [tidy(cells[row]) for cells in (true_cells, said_cells) for row in kept]
    encoded, classes = aligned_labels(both, [], multi_label)
    groupings = relations.groupings(np.array(kept)) if relations else ()
    outcome = Outcome(encoded[: len(kept)], encoded[len(kept) :], len(classes), groupings=groupings)
    notices = []
    if dropped := len(true_cells) - len(kept):
        notices.append(f"Set aside {quantity(dropped, 'row')} with no true label.")
    if unanswered := both[len(kept) :].count(NO_PREDICTION):
        notices.append(f"Counted {quantity(unanswered, 'row')} with no prediction as wrong.")
    scorecard = Scorecard(outcome, classes, star_values(classes), default_metric(multi_label))
    return Evaluation(scorecard, tuple(notices))


def score_file(request: Request, predicted: str) -> Evaluation:
    """Score a file that has a column of true labels and a column of predicted ones."""
    named_columns = request.named
    if named_columns.pair or named_columns.features:
        raise InputError("With --predicted there is no model to read --pair or --feature.", "Leave them out.")
    table = replace(request, named=replace(named_columns, text=(predicted, *named_columns.text))).open()
    batch = table.read_all()
    said = require_column(predicted, table.columns, table)
    true = tuple(require_column(name, table.columns, table) for name in named_columns.label)
    group = named_columns.group and require_column(named_columns.group, table.columns, table)
    taken = [said, "confidence", "review", "unfamiliar", *filter(None, [group])]
    true = true or guess_label(table, profile_columns(table, batch, taken))[0]
    text = tuple(require_column(name, table.columns, table) for name in named_columns.text)
    text = text or _text_by_name(table, batch, [*taken, *true])
    texts = inputs_in(batch, Columns(text), table).texts if text else [""] * len(batch)
    read, notices = len(batch), list(table.notices)
    # A model gives no answer for an empty text, and that is no miss.
    answered = np.flatnonzero(~blank_rows(texts) | np.array(list(map(bool, batch.texts(said))), bool))
    if text and len(answered) < read:
        notices.append(f"Set aside {quantity(read - len(answered), 'row')} with an empty text and no prediction.")
        batch, texts = batch.take(answered), texts_at(texts, answered)
    cells = [cell for name in (true[0], said) for cell in label_cells(batch, name)]
    separator = find_tag_separator(_named_labels(cells))
    truth, predictions = (labels_in(batch, Columns(label=own, tag_separator=separator)) for own in (true, (said,)))
    result = _score(
        truth, predictions, Relations.of(FeatureStore.of_texts(texts), list(batch.texts(group)) if group else None)
    )
    if not named_columns.label and not _any_label_in_both(result.scorecard.outcome):
        raise InputError(
            f"{listing(true)} looks like the label, but holds none of the labels in {listing([said])}.",
            "Name the column of true labels with --label.",
        )
    opening = f"Scored {listing([said])} against {listing(true)} in {quantity(read, 'row')} of {table.name}."
    return replace(result, notices=(opening, *notices, *result.notices))


def _named_labels(cells: list[Any]) -> set[str]:
    """Return each cell's text, or the items of a list."""
    return {cell_text(item) for cell in cells for item in (cell if isinstance(cell, list | tuple) else [cell])}


def _any_label_in_both(outcome: Outcome) -> bool:
    tally = outcome.tally()
    return bool(((tally.support > 0) & (tally.tp + tally.fp > 0)).any())


def _text_by_name(table: Table, batch: Batch, taken: list[str]) -> tuple[str, ...]:
    """Return the column or columns of the texts, if a name shows that the file has them."""
    profiles = profile_columns(table, batch, taken)
    named = [profile for profile in profiles if names.ends_in(profile.name, names.TEXT)]
    return guess_text(table, profiles)[0] if any(not own.numeric and not own.id_or_date for own in named) else ()
