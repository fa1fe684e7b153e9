"""`count`: each label's share of some rows, with intervals that allow for the model's errors."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from tellwhich.base import limits
from tellwhich.base.display import Block, Shown, quantity, under_headings
from tellwhich.base.errors import InputError, listing, require_choice
from tellwhich.base.files import PathLike
from tellwhich.data.batches import RowBatch
from tellwhich.data.cells import unique_names
from tellwhich.data.labels import label_key
from tellwhich.data.periods import PERIODS
from tellwhich.data.writing import Output
from tellwhich.evaluation.shares.changes import real_differences
from tellwhich.evaluation.shares.estimating import Counted, estimate_shares
from tellwhich.evaluation.shares.evidence import Evidence
from tellwhich.evaluation.shares.rows import Cells
from tellwhich.model.classifier import AnyModel
from tellwhich.model.joint import JointModel
from tellwhich.workflow.counting import wording
from tellwhich.workflow.counting.coding import groups_in, weights_in
from tellwhich.workflow.counting.counts import FIGURES, Change, Checked, ColumnCounts
from tellwhich.workflow.counting.dividing import Division, comparisons, mean_of_cells
from tellwhich.workflow.counting.files import files_and_sheets, request_for
from tellwhich.workflow.counting.reading import Asked, Pass
from tellwhich.workflow.counting.scoring import ColumnRows
from tellwhich.workflow.counting.truth import RowFacts

LABEL_COLUMN = "column"  # From a model of several label columns: the one that each share is of.
SHOWN_STOCK_TEXTS = 3


@dataclass(frozen=True, eq=False, repr=False)
class Counts(Shown):
    name: str  # Of the data.
    rows: int  # With a text.
    empty_rows: dict[tuple[str, ...], int]  # By group.
    group_names: list[str]
    columns: dict[str, ColumnCounts]  # By label column.
    notices: list[str]  # About the reading. They may quote a file.
    caveats: list[str]  # About what the shares mean.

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

    def __getitem__(self, column: str) -> "Counts":
        """Return the counts of one of several label columns."""
        require_choice("label column", column, self.columns)
        return replace(self, columns={column: self.columns[column]})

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
        return [self.opening(), *self.notices, *self.caveats, *parts]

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
            return whole | {"shares": self.shares, "columns": described, "notices": [*self.notices, *self.caveats]}
        (only,) = described.values()
        return whole | only | {"notices": [*self.notices, *self.caveats, *only["notices"]]}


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
    for column_name, column, rows in zip(
        _column_names(passed.model), passed.columns, _rows(passed, facts), strict=True
    ):
        if rows is None:
            caveats.append(f"{column_name!r} has no shares, since every row's other labels leave no room for one.")
            continue
        counts = _column_counts(rows, division.of_rows(rows.places), column.model.multi_label, group in found.by)
        if lacking := int(np.count_nonzero(facts.weights)) - len(rows.places):
            counts.notices.append(f"Left out {quantity(lacking, 'row')} whose other labels leave no room for one here.")
        counts.notices.extend(_on_stock_texts(rows, facts))
        columns[column_name] = replace(counts, drift=column.watch.drift())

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


def _on_stock_texts(column: ColumnRows, facts: RowFacts) -> list[str]:
    rows = column.rows
    in_doubt = np.flatnonzero(rows.is_open_stock & ~rows.trained)
    _, firsts, copies = np.unique(rows.texts[in_doubt], return_index=True, return_counts=True)
    places = [
        facts.place_of(int(column.places[in_doubt[firsts[own]]])) for own in np.argsort(-copies)[:SHOWN_STOCK_TEXTS]
    ]
    if not places:
        return []
    return [
        f"{len(in_doubt):,} rows hold just {quantity(len(copies), 'text')}, so one mistake would move many, and the "
        f"intervals are wider. To settle them, label one copy of each, such as {' and '.join(places)}."
    ]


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
    counted = estimate_shares(Evidence(rows, cells, column.record, column.record_is_of_these_rows, multi_label))
    has_open_rows = (cells.totals(~rows.labelled) > 0)[cells.of_row]
    unused_picks = int(np.count_nonzero(rows.labelled & rows.estimated & has_open_rows))
    checked = Checked(
        int(rows.labelled.sum()),
        int((rows.labelled & rows.trained).sum()),
        unused_picks,
        float(np.mean(rows.trained & ~rows.labelled)),
    )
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
