"""What `count` found, as data."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tellwhich.evaluation.shares.estimates import Estimates
from tellwhich.evaluation.shares.estimating import Counted
from tellwhich.model.drift import Drift
from tellwhich.workflow.counting.dividing import Division, Key

DECIMALS = 6
FIGURES = ["label", "share", "low", "high", "rows"]


@dataclass(frozen=True, eq=False)
class Shares:
    """A row for each cell, and a column for each label."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
    rows: np.ndarray  # That each cell has with a text.

    @classmethod
    def of(cls, estimates: Estimates, rows: np.ndarray) -> "Shares":
        return cls(estimates.shares(), *estimates.bounds(), rows)

    def figures(self, cell: int, labels: list[str]) -> list[dict[str, Any]]:
        columns = [own[cell].round(DECIMALS).tolist() for own in (self.value, self.low, self.high)]
        return [
            dict(zip(FIGURES, own, strict=True)) for own in zip(labels, *columns, self.rows_with(cell), strict=True)
        ]

    def rows_with(self, cell: int) -> list[int]:
        """Return about how many rows have each label. Rounding leaves their sum as it was."""
        exact = self.value[cell] * self.rows[cell]
        whole = np.floor(exact).astype(int)
        whole[np.argsort(whole - exact, kind="stable")[: round(exact.sum()) - whole.sum()]] += 1
        return whole.tolist()


@dataclass(frozen=True)
class Change:
    """A difference that is more than chance."""

    label: str
    group: Key
    share: float
    other_group: Key | None  # None for all the other groups of that period, together.
    other_share: float
    over_time: bool
    p_value: float


@dataclass(frozen=True)
class Checked:
    """How many rows people labelled."""

    rows: int
    trained_rows: int  # Of those, that the model learned from.
    unused_picks: int
    unlabelled_trained_share: float  # Of all rows, those that the model learned from, but that have no label here.


@dataclass(frozen=True, eq=False)
class ColumnCounts:
    """The counts of one label column."""

    labels: list[str]
    division: Division
    counted: Counted
    checked: Checked
    changes: list[Change]
    comparisons: int
    drift: Drift | None
    notices: list[str]
    known_rows: dict[str, int]  # How many rows of each label the model was trained on.

    @cached_property
    def by_cell(self) -> Shares:
        return Shares.of(self.counted.by_cell, np.bincount(self.division.of_row))

    @cached_property
    def overall(self) -> Shares:
        return Shares.of(self.counted.overall, np.array([len(self.division.of_row)]))

    def commonest_first(self) -> list[int]:
        return np.argsort(-self.overall.value[0], kind="stable").tolist()

    @property
    def more_rows_to_halve(self) -> int | None:
        needed = self.counted.rows_for_width(0.5)
        return needed - self.counted.sample_rows if needed and needed > self.counted.sample_rows else None

    def records(self, group_names: list[str]) -> list[dict[str, Any]]:
        return [
            dict(zip(group_names, key, strict=True)) | figures
            for cell, key in enumerate(self.division.keys)
            for figures in self.by_cell.figures(cell, self.labels)
        ]

    def to_dict(self, group_names: list[str]) -> dict[str, Any]:
        def named(key: Key | None) -> dict[str, str] | None:
            return None if key is None else dict(zip(group_names, key, strict=True))

        return {
            "basis": self.counted.overall_basis.value,
            "checked_rows": self.checked.rows,
            "overall": self.overall.figures(0, self.labels),
            "shares": self.records(group_names),
            "changes": [
                asdict(change) | {"group": named(change.group), "other_group": named(change.other_group)}
                for change in self.changes
            ],
            "comparisons": self.comparisons,
            "more_rows_to_halve": self.more_rows_to_halve,
            "drift": self.drift.to_dict() if self.drift else None,
        }
