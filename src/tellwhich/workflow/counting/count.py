"""`count`: each label's share of some rows, with intervals that allow for the model's errors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tellwhich.base import limits
from tellwhich.base.display import Block, Shown, quantity, under_headings
from tellwhich.base.errors import InputError, listing, require_choice
from tellwhich.base.files import PathLike
from tellwhich.data.batches import RowBatch
from tellwhich.data.cells import unique_names
from tellwhich.data.periods import PERIODS
from tellwhich.data.writing import Output
from tellwhich.evaluation.shares.changes import real_differences
from tellwhich.evaluation.shares.estimating import Counted, estimate_shares
from tellwhich.evaluation.shares.rows import Cells
from tellwhich.model.classifier import AnyModel
from tellwhich.workflow.counting import wording
from tellwhich.workflow.counting.coding import groups_in, weights_in
from tellwhich.workflow.counting.counts import FIGURES, Change, Checked, ColumnCounts
from tellwhich.workflow.counting.dividing import Division, comparisons, mean_of_cells
from tellwhich.workflow.counting.files import files_and_sheets, request_for
from tellwhich.workflow.counting.reading import Asked, Pass
from tellwhich.workflow.counting.scoring import ColumnRows

LABEL_COLUMN = "column"  # From a model of several label columns: the one that each share is of.


@dataclass(frozen=True, eq=False, repr=False)
class Counts(Shown):
    name: str  # Of the data.
    rows: int  # With a text.
    empty_rows: dict[tuple[str, ...], int]  # By group.
    group_names: list[str]
    columns: dict[str, ColumnCounts]  # By label column.
    notices: list[str]

    @property
    def shares(self) -> list[dict[str, Any]]:
        """A record for each group and label, as `save` writes them."""
        records = [(name, own) for name, counts in self.columns.items() for own in counts.records(self.group_names)]
        if len(self.columns) == 1:
            return [record for _, record in records]
        return [{key: own.get(key, name) for key in self._header} for name, own in records]

    @property
    def _header(self) -> list[str]:
        return [*self.group_names, *([LABEL_COLUMN] if len(self.columns) > 1 else []), *FIGURES]

    def save(self, path: PathLike) -> list[str]:
        """Write the shares as a table, and return what had to be done to them on the way."""
        output = Output(self._header)
        output.write([RowBatch.of(self.shares)], path)
        return output.notices()

    def opening(self) -> str:
        opening = f"Counted {quantity(self.rows, 'row')} of {self.name}"
        if empty := sum(self.empty_rows.values()):
            opening += f". Another {empty:,} have an empty text, and are in no share"
        return f"{opening}."

    def blocks(self) -> list[Block]:
        by_column: dict[str, list[Block]] = {}
        for name, counts in self.columns.items():
            drift = counts.drift.sentences(quoting=True) if counts.drift else []
            said = [*wording.changes(counts), "", *drift, "", *wording.method(counts)]
            by_column[name] = [*counts.notices, *wording.tables(counts), *said]
        parts = under_headings(by_column) if len(by_column) > 1 else next(iter(by_column.values()))
        return [self.opening(), *self.notices, *parts]

    def to_dict(self) -> dict[str, Any]:
        described = {
            name: counts.to_dict(self.group_names) | {"method": wording.method(counts), "notices": counts.notices}
            for name, counts in self.columns.items()
        }
        empty = [
            dict(zip(self.group_names, key, strict=True)) | {"rows": rows} for key, rows in self.empty_rows.items()
        ]
        whole = {"rows": self.rows, "empty_rows": sum(self.empty_rows.values()), "empty": empty, "by": self.group_names}
        if len(described) > 1:
            return whole | {"shares": self.shares, "columns": described, "notices": self.notices}
        (only,) = described.values()
        return whole | only | {"notices": [*self.notices, *only["notices"]]}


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
    asked = Asked(tuple(map(str, [by] if isinstance(by, str | int) else by or ())), per, weight)
    request = request_for(model, data, reading)
    if per is not None:
        require_choice("period", per, PERIODS)
    elif request.named.time:
        raise InputError("--time says which column to count per period.", "Add --per month, or another period.")
    files, sheets = files_and_sheets(model, request)
    passed = Pass(model, asked, sheets, needs_scores=len(files) > 1 or any(own is not None for own in sheets))
    for own in files:
        passed.read(own)
    return _counts(passed)


def _counts(passed: Pass) -> Counts:
    found, has_text, names = passed.found[0], passed.has_text(), passed.table_names
    name = names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1} more"
    if not has_text.any():
        raise InputError(f"No row of {name} has a text. {' '.join(passed.notices)}", "Name their column with --text.")
    notices = list(dict.fromkeys(passed.notices))
    weights = np.ones(passed.rows)
    if found.weight:
        weights = weights_in(passed.weights, found.weight, has_text, passed.place_of)
        notices += _on_weights(found.weight, weights[has_text])
        weights /= weights.max()
    group = next((own.group for own in passed.found if own.group), None)
    groups = groups_in(passed.groups) if group else None
    if group:
        notices.append(f"Rows with the same {group!r} are taken to be related, which widens the intervals.")

    time = (found.time, passed.times) if found.time else None
    division = Division.of(dict(zip(found.by, passed.by, strict=True)), time, passed.asked.per, passed.rows)
    columns = {}
    for column_name, column in zip(_column_names(passed.model), passed.columns, strict=True):
        rows = column.rows(weights, groups, name)
        counts = _column_counts(rows, division.of_rows(rows.places), column.model.multi_label, group in found.by)
        if lacking := int(np.count_nonzero(has_text & (weights > 0))) - len(rows.places):
            counts.notices.append(f"Left out {quantity(lacking, 'row')} whose other labels leave no room for one here.")
        columns[column_name] = replace(counts, drift=column.watch.drift())

    empty = np.bincount(division.of_row[~has_text], minlength=len(division.keys))
    empty_rows = {division.keys[cell]: int(empty[cell]) for cell in np.flatnonzero(empty)}
    group_names = unique_names(division.names, [*FIGURES, *([LABEL_COLUMN] if len(columns) > 1 else [])])
    return Counts(name, int(np.count_nonzero(has_text & (weights > 0))), empty_rows, group_names, columns, notices)


def _column_names(model: AnyModel) -> Sequence[str]:
    return model.columns.label if model.columns.separate else [""]


def _on_weights(name: str, weights: np.ndarray) -> list[str]:
    if not weights.any():
        raise InputError(f"Every row's {name!r} is 0.", "Name another column with --weight.")
    notices = [f"Shares are weighted by {name!r}, and a label's rows are its share of the rows."]
    if weightless := int(np.count_nonzero(weights == 0)):
        notices.append(f"Left out {quantity(weightless, 'row')} with a weight of 0.")
    return notices


def _column_counts(column: ColumnRows, division: Division, multi_label: bool, by_group: bool) -> ColumnCounts:
    rows, cells = column.rows, Cells(division.of_row, len(division.keys), are_groups=by_group)
    if cells.count * len(column.classes) > limits.COUNTED_SHARES:
        raise InputError(
            f"{listing(division.names)} give {cells.count:,} groups: over {limits.COUNTED_SHARES:,} shares in all.",
            "Count by fewer columns, or per a longer period.",
        )
    counted = estimate_shares(rows, cells, column.record, column.record_is_of_these_rows, multi_label)
    has_open_rows = (cells.totals(~rows.labelled) > 0)[cells.of_row]
    unused_picks = int(np.count_nonzero(rows.labelled & ~rows.known & has_open_rows))
    checked = Checked(int(rows.labelled.sum()), int((rows.labelled & rows.trained).sum()), unused_picks)
    changes, tests = _changes(counted, division, cells.totals(rows.weights), column.classes)
    return ColumnCounts(column.classes, multi_label, division, counted, checked, changes, tests, None, column.notices)


def _changes(counted: Counted, division: Division, weights: np.ndarray, labels: list[str]) -> tuple[list[Change], int]:
    compared = comparisons(division, weights)
    if not compared:
        return [], 0
    firsts = mean_of_cells([[own.cell] for own in compared], weights)
    findings, tests = real_differences(
        counted.by_cell, firsts, mean_of_cells([own.others for own in compared], weights)
    )
    changes = []
    for finding in findings:
        own = compared[finding.comparison]
        other = division.keys[own.others[0]] if len(own.others) == 1 else None
        group, label = division.keys[own.cell], labels[finding.label]
        changes.append(Change(label, group, finding.first, other, finding.second, own.over_time, finding.p_value))
    return changes, tests
