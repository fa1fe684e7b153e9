"""Shares with their sources of doubt kept apart, so that sums and differences of them get the right variance."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from tellwhich.evaluation.intervals import Z, wilson
from tellwhich.evaluation.shares.correction import Correction


@dataclass(frozen=True, eq=False)
class SharedError:
    """The error of the one correction that many cells use. It largely cancels where they are compared."""

    correction: Correction | None
    common_variance: np.ndarray  # For each label, of a cell that wholly rests on it.
    part: np.ndarray  # Of each cell, that does.
    shares: np.ndarray  # With `totals`, as `Correction.record_variance` takes them.
    totals: np.ndarray
    overcorrection: np.ndarray  # The likely size of it, with its sign.

    def mixed(self, mixer: csr_array) -> "SharedError":
        parts = (self.part, self.shares, self.totals, self.overcorrection)
        return SharedError(self.correction, self.common_variance, *(mixer @ part for part in parts))

    def variance(self) -> np.ndarray:
        of_record = self.correction.record_variance(self.shares, self.totals) if self.correction else 0
        return of_record + self.overcorrection**2 + np.outer(self.part**2, self.common_variance)


@dataclass(frozen=True, eq=False)
class Estimates:
    """A row for each cell, and a column for each label."""

    raw: np.ndarray  # Unbiased, and so not always from 0 to 1.
    own_variance: np.ndarray  # Of the errors that are independent between cells.
    shared: SharedError
    floor: np.ndarray  # What the labelled rows alone come to.
    open_part: np.ndarray  # How much of each cell has no label.
    rows: np.ndarray  # How many independent rows each cell amounts to.
    multi_label: bool

    def mixed(self, mixer: csr_array) -> "Estimates":
        """Return weighted means of cells."""
        squared = mixer**2
        return Estimates(
            mixer @ self.raw,
            squared @ self.own_variance,
            self.shared.mixed(mixer),
            mixer @ self.floor,
            mixer @ self.open_part,
            1 / (squared @ (1 / self.rows)),
            self.multi_label,
        )

    def shares(self) -> np.ndarray:
        room = self.open_part[:, None]
        of_open_rows = np.clip(self.raw - self.floor, 0, room)
        if not self.multi_label:
            found = of_open_rows.sum(axis=1, keepdims=True)
            of_open_rows *= room / np.where(found > 0, found, 1)
        return (self.floor + of_open_rows).clip(0, 1)

    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """Join Wilson's interval for rows of known labels with the doubt about the labels (Zou and Donner 2008)."""
        shares = self.shares()
        reach = Z * np.sqrt(self.own_variance + self.shared.variance())
        down = np.minimum(reach, shares - self.floor)
        up = np.minimum(reach, self.floor + self.open_part[:, None] - shares)
        low, high = wilson(shares, self.rows[:, None])
        return (shares - np.hypot(shares - low, down)).clip(0), (shares + np.hypot(high - shares, up)).clip(0, 1)
