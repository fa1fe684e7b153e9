"""Dividing rows by `--by` and `--per`, and choosing which of the parts to compare."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from tellwhich.base import limits
from tellwhich.base.errors import InputError, listing
from tellwhich.data.labels import label_key, natural_order
from tellwhich.data.numbers import plain_number
from tellwhich.data.periods import PERIODS
from tellwhich.data.texts import Places
from tellwhich.data.times import days
from tellwhich.workflow.counting.coding import Coded

MOST_COMPARED_GROUPS = 200  # The largest of a period. Each comparison reads all the others.
Key = tuple[str, ...]  # A cell's value in each column, with any period last. An empty one stands for none.


@dataclass(frozen=True, eq=False)
class Division:
    names: tuple[str, ...]  # Of the columns.
    has_periods: bool
    keys: list[Key]  # In order.
    of_row: np.ndarray

    @classmethod
    def of(cls, by: dict[str, Coded], time: tuple[str, Coded] | None, per: str | None, rows: int) -> "Division":
        columns = {name: column.joined(label_key) for name, column in by.items()}
        if time and per:
            columns[time[0]] = _periods(time[1], per)
        keys: list[Key] = [()]
        of_row = np.zeros(rows, np.int64)
        for codes, values in columns.values():
            ordered = [*natural_order(filter(None, values)), ""]
            place_of = {value: place for place, value in enumerate(ordered)}
            places = np.array([place_of[value] for value in values], np.int64)[codes]
            present, of_row = _renumbered(of_row * len(ordered) + places)
            if len(present) > limits.COUNTED_GROUPS:
                raise InputError(
                    f"{listing(columns)} would give over {limits.COUNTED_GROUPS:,} groups, which is the limit.",
                    "Count by a column whose values repeat, or per a longer period.",
                )
            keys = [(*keys[own // len(ordered)], ordered[own % len(ordered)]) for own in present.tolist()]
        return cls(tuple(columns), bool(time and per), keys, of_row)

    def of_rows(self, rows: np.ndarray) -> "Division":
        """Return the division of just these rows, without the cells that have none of them."""
        present, of_row = _renumbered(self.of_row[rows])
        return Division(self.names, self.has_periods, [self.keys[cell] for cell in present.tolist()], of_row)


def _renumbered(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `np.unique` with its inverse, which is far slower where the numbers are small."""
    if not len(numbers) or numbers.max() > 10 * len(numbers):
        return np.unique(numbers, return_inverse=True)
    is_present = np.bincount(numbers) > 0
    return np.flatnonzero(is_present), (is_present.cumsum() - 1)[numbers]


def _periods(column: Coded, per: str) -> tuple[np.ndarray, list[str]]:
    cells = column.values
    years = [cell for cell in cells if 1000 <= (plain_number(cell.strip()) or 0) <= 9999]
    if years and per != "year":
        raise InputError(f"{years[0]!r} in the time column is a year, and has no {per}.", "Give --per year.")
    return column.codes(), [PERIODS[per](day) if day else "" for day in days(cells)]


@dataclass(frozen=True)
class Comparison:
    cell: int
    others: Places  # The cells that it is held against, taken together.
    over_time: bool


def comparisons(division: Division, weights: np.ndarray) -> list[Comparison]:
    """Compare each period with the one before, the last also with the first, and each group with the others."""
    by_group: dict[Key, list[int]] = defaultdict(list)
    by_period: dict[Key, list[int]] = defaultdict(list)
    group_width = len(division.names) - division.has_periods
    for cell, key in enumerate(division.keys):
        group, period = key[:group_width], key[group_width:]
        if period != ("",):
            by_group[group].append(cell)
            by_period[period].append(cell)
    found = []
    for cells in by_group.values():
        pairs = [*pairwise(cells), *([(cells[0], cells[-1])] if len(cells) > 2 else [])]
        found += [Comparison(later, [earlier], over_time=True) for earlier, later in pairs]
    for cells in by_period.values():
        if len(cells) == 2:
            found.append(Comparison(cells[0], cells[1:], over_time=False))
        elif len(cells) > 2:
            largest = sorted(cells, key=lambda cell: -weights[cell])[:MOST_COMPARED_GROUPS]
            every = np.array(cells, np.int32)
            found += [Comparison(cell, every[every != cell], over_time=False) for cell in sorted(largest)]
    return found


def mean_of_cells(sides: list[Places], weights: np.ndarray) -> csr_array:
    """Return the matrix that takes, for each side, the weighted mean of its cells."""
    cells = np.concatenate(sides)
    starts = np.r_[0, np.cumsum(list(map(len, sides)))]
    totals = np.repeat(np.add.reduceat(weights[cells], starts[:-1]), np.diff(starts))
    return csr_array((weights[cells] / totals, cells, starts), (len(sides), len(weights)))
