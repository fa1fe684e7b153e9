"""`count`: each label's share of some rows, with intervals that allow for the model's errors."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from tellwhich.base.display import quantity
from tellwhich.base.errors import InputError, require_choice
from tellwhich.data.cells import unique_names
from tellwhich.data.labels import label_key
from tellwhich.data.periods import PERIODS
from tellwhich.data.reading import Request
from tellwhich.model.classifier import AnyModel
from tellwhich.model.joint import JointModel
from tellwhich.workflow.counting.coding import groups_in, weights_in
from tellwhich.workflow.counting.column import column_counts
from tellwhich.workflow.counting.counts import FIGURES
from tellwhich.workflow.counting.dividing import Division
from tellwhich.workflow.counting.files import files_and_sheets, request_for
from tellwhich.workflow.counting.reading import Asked, Listener, Pass
from tellwhich.workflow.counting.result import LABEL_COLUMN, Counts
from tellwhich.workflow.counting.scoring import ColumnRows
from tellwhich.workflow.counting.truth import RowFacts


def count(
    model: AnyModel,
    data: Any,
    *,
    by: str | Sequence[str] | None = None,
    per: str | None = None,
    weight: str | None = None,
    **reading: Any,
) -> Counts:
    """Return each label's share of the rows, with a 95% interval: overall, `by` some columns, and `per` period.

    `data` is files, a table, a Dataset or a list of texts. Any rows that people labelled correct the count.
    """
    by_names = by if isinstance(by, list | tuple) else [by]
    if not all(isinstance(name, str | int | None) for name in (*by_names, per, weight, reading.get("time"))):
        raise InputError(
            "by, time and weight take the names of columns.", "Put the values in the table, and name them."
        )
    asked = Asked(tuple(str(name) for name in by_names if name is not None), per, weight)
    request = request_for(model, data, reading)
    if per is not None:
        require_choice("period", per, PERIODS)
    elif request.named.time:
        raise InputError("--time says which column to count per period.", "Add --per month, or another period.")
    return count_request(model, request, asked)


def count_request(model: AnyModel, request: Request, asked: Asked, listener: Listener = None) -> Counts:
    files, sheets = files_and_sheets(model, request)
    needs_scores = len(files) > 1 or any(own is not None for own in sheets)
    passed = Pass(model, asked, sheets, needs_scores, listener)
    for own in files:
        passed.read(own)
    return _counts(passed)


def _counts(passed: Pass) -> Counts:
    found, has_text, names = passed.found[0], passed.has_text(), passed.table_names
    name = names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1} more"
    if not has_text.any():
        raise InputError(f"No row of {name} has a text. {' '.join(passed.notices)}", "Name their column with --text.")
    caveats = []
    weights = np.ones(passed.rows)
    if found.weight:
        weights = weights_in(passed.weights, found.weight, has_text, passed.place_of)
        caveats += _on_weights(found.weight, weights[has_text])
        weights /= weights.max()
    group = next((own.group for own in passed.found if own.group), None)
    groups = groups_in(passed.groups) if group else None
    if group:
        caveats.append(f"Rows with the same {group!r} are taken to be related, which widens the intervals.")

    time = (found.time, passed.times) if found.time else None
    division = Division.of(dict(zip(found.by, passed.by, strict=True)), time, passed.asked.per, passed.rows)
    facts = RowFacts(name, weights * has_text, groups, passed.texts(), passed.place_of)
    columns = {}
    column_names = passed.model.columns.label if passed.model.columns.separate else ("",)
    for column_name, scoring, rows in zip(column_names, passed.columns, _rows(passed, facts), strict=True):
        if rows is None:
            caveats.append(f"{column_name!r} has no shares, since every row's other labels leave no room for one.")
        else:
            columns[column_name] = column_counts(rows, facts, division, scoring, is_by_group=group in found.by)

    empty = np.bincount(division.of_row[~has_text], minlength=len(division.keys))
    empty_rows = {division.keys[cell]: int(empty[cell]) for cell in np.flatnonzero(empty)}
    group_names = unique_names(division.names, [*FIGURES, *([LABEL_COLUMN] if len(columns) > 1 else [])])
    notices = list(dict.fromkeys(passed.notices))
    return Counts(name, int(np.count_nonzero(facts.weights)), empty_rows, group_names, columns, notices, caveats)


def _rows(passed: Pass, facts: RowFacts) -> list[ColumnRows | None]:
    """Return each label column's rows, with what the other columns say of them."""
    model, lacking = passed.model, defaultdict(list)
    for nesting in model.nestings if isinstance(model, JointModel) else ():
        outer = passed.columns[nesting.outer]
        undivided = {label_key(label) for label in compress(outer.model.labels, ~nesting.is_divided)}
        answers = outer.labels.answers.items()
        lacking[nesting.inner] = [place for place, own in answers if label_key(str(own.label)) in undivided]
    by_column = [column.rows(facts, lacking[place]) for place, column in enumerate(passed.columns)]
    # A row is marked for review if any of its columns needs it.
    reviewed = np.zeros(passed.rows, bool)
    for own in filter(None, by_column):
        reviewed[own.places] |= own.rows.reviewed
    return [
        own and replace(own, rows=replace(own.rows, reviewed=reviewed[own.places] & own.rows.labelled))
        for own in by_column
    ]


def _on_weights(name: str, weights: np.ndarray) -> list[str]:
    if not weights.any():
        raise InputError(f"Every row's {name!r} is 0.", "Name another column with --weight.")
    notices = [f"Shares are weighted by {name!r}, and a label's rows are its share of the rows."]
    if weightless := int(np.count_nonzero(weights == 0)):
        notices.append(f"Left out {quantity(weightless, 'row')} with a weight of 0.")
    return notices
