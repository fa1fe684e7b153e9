"""The rows that are counted, and what is known of each."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from tellwhich.evaluation.shares.answers import Answers, adder
from tellwhich.evaluation.shares.sample import FairSample, widening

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
    texts: np.ndarray  # A small number that is equal for rows with one text.
    is_stock: np.ndarray  # Whether the row's text fills so many that no sample can speak for them.
    sources: np.ndarray  # Equal for rows that have their label from one answer.
    reviewed: np.ndarray  # As `reviewed_rows` gives it.
    dropped_scores: np.ndarray | float = 0.0  # For each label, the mean of the probabilities that `scores` lacks.

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def labelled(self) -> np.ndarray:
        return self.standings != Standing.OPEN

    @cached_property
    def fair(self) -> np.ndarray:
        """Which rows show the model's errors."""
        return (self.standings == Standing.DRAWN) & ~self.trained & ~self.reviewed & ~self.is_stock

    @cached_property
    def is_open_stock(self) -> np.ndarray:
        return self.is_stock & ~self.labelled

    @cached_property
    def estimated(self) -> np.ndarray:
        """Which rows a sample or a record must speak for. Without the picks, they would be unlike a sample."""
        unexplained_picks = (self.standings == Standing.PICKED) & ~self.trained & ~self.reviewed
        return (~self.labelled | unexplained_picks) & ~self.is_stock

    @cached_property
    def clusters(self) -> np.ndarray:
        """Equal for labelled rows that are not independent. The copies of an answer go with the first one's group."""
        if self.groups is None:
            return self.sources
        labelled, clusters = np.flatnonzero(self.labelled), self.groups.copy()
        _, firsts, source_of_row = np.unique(self.sources[labelled], return_index=True, return_inverse=True)
        clusters[labelled] = self.groups[labelled[firsts]][source_of_row]
        return clusters

    def sample(self, rows: np.ndarray) -> FairSample:
        return FairSample(self.truth[rows], self.scores[rows], self.weights[rows], self.clusters[rows])

    def answers_among(self, rows: np.ndarray) -> int:
        return len(np.unique(self.sources[rows]))


def reviewed_rows(confidence: np.ndarray, standings: np.ndarray, trained: np.ndarray) -> np.ndarray:
    """Say which labels belong to a review of all the least sure rows, whose chance of being chosen is known."""
    is_picked, is_labelled = (standings == Standing.PICKED) & ~trained, standings != Standing.OPEN
    if not is_picked.any():
        return np.zeros(len(standings), bool)
    new = np.flatnonzero(~trained)
    new = new[np.argsort(confidence[new], kind="stable")]
    done_so_far = np.cumsum(is_labelled[new]) / np.arange(1, len(new) + 1)
    ends = new[(done_so_far >= REVIEWED_SHARE) & is_picked[new]]
    return is_labelled & ~trained & (confidence <= confidence[ends].max(initial=-1))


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

    def effective_texts(self, weights: np.ndarray, texts: np.ndarray) -> np.ndarray:
        """As `effective_rows`, with each text's copies as one row, since the model errs on all of them or none."""
        squares = self.squared_totals(weights, texts)
        return self.totals(weights) ** 2 / np.where(squares > 0, squares, 1)

    def squared_totals(self, values: np.ndarray, units: np.ndarray) -> np.ndarray:
        """Add up the values of each unit within each cell, and return each cell's sum of their squares."""
        totals = csr_array((values, (units, self.of_row)), (int(units.max(initial=0)) + 1, self.count))
        return np.bincount(totals.indices, totals.data**2, self.count)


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
