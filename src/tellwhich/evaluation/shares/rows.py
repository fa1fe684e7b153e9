"""The rows that are counted, and what is known of each."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from tellwhich.evaluation.shares.answers import Answers, adder
from tellwhich.evaluation.shares.sample import Sample, widening

REVIEWED_SHARE = 0.9  # If people labelled this much of the rows under some confidence, they went through them all.


class Standing(IntEnum):
    OPEN = 0  # No person has labelled it.
    PICKED = 1  # A person labelled it, but it was chosen in some unknown way.
    DRAWN = 2  # A person labelled it, and it was drawn fairly.
    SETTLED = 3  # Its label counts for itself, and says nothing of other rows.


@dataclass(frozen=True, eq=False)
class CountedRows:
    answers: Answers
    scores: csr_array  # The model's probabilities, less the smallest. They may be left out if no row is labelled.
    truth: csr_array
    standings: np.ndarray
    trained: np.ndarray  # Whether the model learned a person's label for the row's text.
    weights: np.ndarray
    groups: np.ndarray | None  # Equal for rows that are related, such as one customer's.
    copies: np.ndarray  # Equal for rows that have their label from one answer.
    dropped_scores: np.ndarray | float = 0.0  # For each label, the mean of the probabilities that `scores` lacks.

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def labelled(self) -> np.ndarray:
        return self.standings != Standing.OPEN

    @cached_property
    def fair(self) -> np.ndarray:
        """Which rows show the model's errors."""
        return (self.standings == Standing.DRAWN) & ~self.trained & ~self.reviewed

    @cached_property
    def reviewed(self) -> np.ndarray:
        """Which labels belong to a review of all the least sure rows. The chance of being chosen is then known."""
        is_picked = (self.standings == Standing.PICKED) & ~self.trained
        if not is_picked.any():
            return np.zeros(len(self), bool)
        new = np.flatnonzero(~self.trained)
        new = new[np.argsort(self.answers.confidence[new], kind="stable")]
        done_so_far = np.cumsum(self.labelled[new]) / np.arange(1, len(new) + 1)
        ends = new[(done_so_far >= REVIEWED_SHARE) & is_picked[new]]
        highest = self.answers.confidence[ends].max(initial=-1)
        return self.labelled & ~self.trained & (self.answers.confidence <= highest)

    @cached_property
    def known(self) -> np.ndarray:
        """Which rows are counted by their labels. Other picks are not, since the rest would then be unlike a sample."""
        unexplained_picks = (self.standings == Standing.PICKED) & ~self.trained & ~self.reviewed
        return self.labelled & ~unexplained_picks

    @property
    def clusters(self) -> np.ndarray:
        """Equal for labelled rows that are not independent of each other."""
        return self.copies if self.groups is None else self.groups

    def sample(self, rows: np.ndarray) -> Sample:
        return Sample(self.truth[rows], self.scores[rows], self.weights[rows], self.clusters[rows])


@dataclass(frozen=True, eq=False)
class Cells:
    """A way to divide the rows. Each cell gets shares of its own."""

    of_row: np.ndarray
    count: int
    are_groups: bool = False  # Whether each lies within one group, whose rows then cannot be a single draw.

    @classmethod
    def whole(cls, rows: int) -> "Cells":
        return cls(np.zeros(rows, np.int32), 1)

    def totals(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.of_row, values, self.count)

    def mean_taker(self, weights: np.ndarray) -> csr_array:
        """Return the matrix that takes each cell's weighted mean. A cell with no weight gets zeros."""
        totals = self.totals(weights)
        return adder(self.of_row, self.count, weights / np.where(totals > 0, totals, 1)[self.of_row])

    def effective_rows(self, weights: np.ndarray) -> np.ndarray:
        squares = self.totals(weights**2)
        return self.totals(weights) ** 2 / np.where(squares > 0, squares, 1)


def design_effects(rows: CountedRows, cells: Cells) -> np.ndarray:
    """Return how many times its groups raise the variance of each cell's shares, judged by the model's answers."""
    if rows.groups is None or cells.are_groups:
        return np.ones(cells.count)
    keys = cells.of_row.astype(np.int64) * (int(rows.groups.max()) + 1) + rows.groups
    _, first_rows, cluster_of_row = np.unique(keys, return_index=True, return_inverse=True)
    clusters = Cells(cells.of_row[first_rows], cells.count)
    parts = rows.weights / cells.totals(rows.weights)[cells.of_row]
    given, means = rows.answers.given, (cells.mean_taker(rows.weights) @ rows.answers.given).toarray()

    def variance(units: Cells, totals: csr_array, unit_parts: np.ndarray) -> np.ndarray:
        products = (adder(units.of_row, units.count, unit_parts) @ totals).toarray()
        squares = units.totals((totals**2).sum(axis=1)) + (means**2).sum(axis=1) * units.totals(unit_parts**2)
        return squares - 2 * (means * products).sum(axis=1)

    by_cluster = adder(cluster_of_row, len(first_rows), parts)
    cluster_parts = by_cluster.sum(axis=1)
    together = variance(clusters, by_cluster @ given, cluster_parts)
    apart = variance(cells, csr_array(given * parts[:, None]), parts)

    draws, independent = clusters.effective_rows(cluster_parts), cells.effective_rows(rows.weights)
    largest = independent / draws  # As if each group's rows were all the same.
    can_tell = (apart > 1e-12) & (draws >= 2)
    found = np.where(can_tell, together / np.maximum(apart, 1e-12) * draws / np.maximum(draws - 1, 1), largest)
    widenings = [widening(round(size), own) for size, own in zip(independent.tolist(), draws.tolist(), strict=True)]
    return np.clip(found * widenings, 1, largest.clip(1))
