"""From one label column's rows to its counts."""

import numpy as np

from tellwhich.base import limits
from tellwhich.base.display import quantity
from tellwhich.base.errors import InputError, listing
from tellwhich.evaluation.shares.changes import real_differences
from tellwhich.evaluation.shares.estimating import Counted, estimate_shares
from tellwhich.evaluation.shares.evidence import Evidence
from tellwhich.evaluation.shares.rows import Cells, CountedRows
from tellwhich.workflow.counting.counts import Change, Checked, ColumnCounts
from tellwhich.workflow.counting.dividing import Division, comparisons, mean_of_cells
from tellwhich.workflow.counting.scoring import ColumnRows, ColumnScoring
from tellwhich.workflow.counting.truth import RowFacts

SHOWN_STOCK_TEXTS = 3


def column_counts(
    column: ColumnRows, facts: RowFacts, whole: Division, scoring: ColumnScoring, is_by_group: bool
) -> ColumnCounts:
    """`whole` divides all the rows that were read. `is_by_group` says that one of its columns is the rows' group."""
    rows, division = column.rows, whole.of_rows(column.places)
    cells = Cells(division.of_row, len(division.keys), are_groups=is_by_group)
    if cells.count * len(column.classes) > limits.COUNTED_SHARES:
        raise InputError(
            f"{listing(division.names)} give {cells.count:,} groups: over {limits.COUNTED_SHARES:,} shares in all.",
            "Count by fewer columns, or per a longer period.",
        )
    has_sheet = scoring.labels.sheet is not None
    multi_label = scoring.model.multi_label
    evidence = Evidence(rows, cells, column.record, column.record_is_of_these_rows, multi_label, has_sheet)
    counted = estimate_shares(evidence)
    changes, tests = _changes(counted, division, cells.totals(rows.weights), column.classes)
    notices = [*column.notices, *_on_stock_texts(column, facts)]
    if lacking := int(np.count_nonzero(facts.weights)) - len(rows):
        notices.append(f"Left out {quantity(lacking, 'row')} whose other labels leave no room for one here.")
    checked = _checked(rows, cells)
    drift, known_rows = scoring.watch.drift(), scoring.model.record.class_counts
    return ColumnCounts(column.classes, division, counted, checked, changes, tests, drift, notices, known_rows)


def _checked(rows: CountedRows, cells: Cells) -> Checked:
    has_open_rows = (cells.totals(~rows.labelled) > 0)[cells.of_row]
    return Checked(
        rows=int(rows.labelled.sum()),
        trained_rows=int((rows.labelled & rows.trained).sum()),
        unused_picks=int((rows.labelled & rows.estimated & has_open_rows).sum()),
        unlabelled_trained_share=float(np.mean(rows.trained & ~rows.labelled)),
    )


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
