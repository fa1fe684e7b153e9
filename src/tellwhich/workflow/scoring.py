"""`score`: how good any other tool's predictions are."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tellwhich.data import names
from tellwhich.data.choosing import require_column
from tellwhich.data.columns import Columns, texts_in
from tellwhich.data.guessing import guess_label, profile_columns
from tellwhich.data.inputs import Inputs, as_list
from tellwhich.data.labels import find_tag_separator, parse_both, star_values
from tellwhich.data.reading import Request
from tellwhich.data.table import Row, Table, cell_text
from tellwhich.errors import InputError, listing
from tellwhich.evaluation.metrics import Outcome
from tellwhich.evaluation.scorecard import Scorecard
from tellwhich.features.relations import Relations
from tellwhich.summary import counted
from tellwhich.workflow.evaluating import Evaluation, aligned_labels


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
        return cell if cell and cell.strip() else () if multi_label else "(no prediction)"

    both = [tidy(cells[row]) for cells in (true_cells, said_cells) for row in kept]
    encoded, classes = aligned_labels(both, [], multi_label)
    groupings = relations.groupings(np.array(kept)) if relations else ()
    outcome = Outcome(encoded[: len(kept)], encoded[len(kept) :], len(classes), groupings=groupings)
    dropped = len(true_cells) - len(kept)
    scorecard = Scorecard(outcome, classes, star_values(classes), "micro-f1" if multi_label else "accuracy")
    return Evaluation(scorecard, (f"Set aside {counted(dropped, 'row')} with no true label.",) if dropped else ())


def score_file(request: Request, predicted: str) -> Evaluation:
    """Score a file that has a column of true labels and a column of predicted ones."""
    wanted = request.wanted
    if wanted.pair or wanted.features:
        raise InputError("With --predicted there is no model to read --pair or --feature.", "Leave them out.")
    table = replace(request, wanted=replace(wanted, text=(predicted, *wanted.text))).open()
    rows = [row for _, row in table.rows]
    said = require_column(predicted, table.columns, table)
    true = tuple(require_column(name, table.columns, table) for name in wanted.label)
    group = wanted.group and require_column(wanted.group, table.columns, table)
    taken = [said, "confidence", "review", "unfamiliar", *filter(None, [group])]
    true = true or guess_label(table, profile_columns(table, rows, taken))[0]
    texts = [require_column(name, table.columns, table) for name in wanted.text]
    texts = texts or [name for name in table.columns if names.ends_in(name, names.TEXT) and name not in (said, *true)]
    cells = [cell for name in (true[0], said) for cell in Columns(label=(name,)).label_cells(rows)]
    separator = find_tag_separator(_named_labels(cells))
    truth, predictions = (Columns(label=own, tag_separator=separator).labels(rows) for own in (true, (said,)))
    result = _score(truth, predictions, _relations(table, rows, texts, group))
    if not wanted.label and not _any_label_in_both(result.scorecard.outcome):
        raise InputError(
            f"{listing(true)} looks like the label, but holds none of the labels in {listing([said])}.",
            "Name the column of true labels with --label.",
        )
    opening = f"Scored {listing([said])} against {listing(true)} in {counted(len(rows), 'row')} of {table.name}."
    return replace(result, notices=(opening, *table.notices, *result.notices))


def _named_labels(cells: list[Any]) -> set[str]:
    """Return each cell's text, or the items of a list."""
    return {cell_text(item) for cell in cells for item in (cell if isinstance(cell, list | tuple) else [cell])}


def _any_label_in_both(outcome: Outcome) -> bool:
    tally = outcome.tally()
    return bool(((tally.support > 0) & (tally.tp + tally.fp > 0)).any())


def _relations(table: Table, rows: Sequence[Row], text: list[str], group: str | None) -> Relations:
    """Relate the rows by whatever the file has: a column of texts, of groups, both or neither."""
    texts = Columns(tuple(text)).inputs(table, rows).texts if text else [""] * len(rows)
    return Relations.of(Inputs(texts), texts_in(rows, group) if group else None)
