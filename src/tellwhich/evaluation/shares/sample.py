"""Correcting a model's mean score by its mean error on a fair sample: prediction-powered inference.

The scores are scaled to fit the sample, as in PPI++ (Angelopoulos, Duchi and Zrnic 2023), so a poor model does no harm.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from tellwhich.evaluation.intervals import Uncertainty, Z
from tellwhich.evaluation.shares.answers import adder, effective_rows

# A scale is 1 until the sample shows otherwise. That belief is as firm as a sum of squares of this size.
SCALE_BELIEF = 2.0
LARGEST_SCALE = 4.0
# A rare label may show no error in a sample by luck. Its own errors outweigh those that the model expects of itself
# once there are this many.
TELLING_ERRORS = 2.0


@dataclass(frozen=True, eq=False)
class FairSample:
    """Rows that a person labelled, with a score for each label from a model that had not seen them."""

    truth: csr_array
    scores: csr_array
    weights: np.ndarray
    clusters: np.ndarray  # Equal for rows that were drawn together.
    worth: float = 1.0  # Of each cluster as evidence.

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def _parts(self) -> np.ndarray:
        return self.weights / self.weights.sum()

    @cached_property
    def _by_cluster(self) -> csr_array:
        names, places = np.unique(self.clusters, return_inverse=True)
        return adder(places, len(names), self._parts)

    @cached_property
    def draws(self) -> float:
        """How many independent rows of equal weight it amounts to, at the least."""
        return self.worth * effective_rows(self._by_cluster.sum(axis=1)) if len(self) else 0.0

    def fitted_scale(self) -> float:
        """Return the slope of the truth on the scores. One for all labels keeps the shares' sum."""
        mean_truth, mean_scores = self._parts @ self.truth, self._parts @ self.scores
        covariance = (self._parts @ (self.truth * self.scores) - mean_truth * mean_scores).sum()
        variance = (self._parts @ self.scores**2 - mean_scores**2).sum()
        slope = (self.draws * covariance + SCALE_BELIEF) / (self.draws * variance + SCALE_BELIEF)
        return float(np.clip(slope, 0, LARGEST_SCALE))

    def estimate(self, scale: float, mean_scores: np.ndarray, doubts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the shares of rows with these mean scores, and the variance that the sample's chance adds.

        `doubts` is their mean of score × (1 - score), which is the squared error that the model expects of itself.
        """
        errors = self.truth - scale * self.scores
        mean_errors = self._parts @ errors
        totals, parts = self._by_cluster @ errors, self._by_cluster.sum(axis=1)
        squares = (totals**2).sum(axis=0) - 2 * mean_errors * (parts @ totals) + mean_errors**2 * (parts**2).sum()
        draws = self.draws
        shown = squares.clip(0) / self.worth * draws / max(draws - 1, 1)

        times_expected = (shown.sum() * draws**2 + SCALE_BELIEF) / (doubts.sum() * draws + SCALE_BELIEF)
        expected = times_expected * doubts / draws
        error_rows = 2 * draws**2 * np.maximum(shown, expected)
        belief_in_shown = error_rows / (error_rows + TELLING_ERRORS)
        variance = belief_in_shown * shown + (1 - belief_in_shown) * expected
        return mean_errors + scale * mean_scores, variance * widening(len(self), draws)


def widening(rows: int, draws: float) -> float:
    """Return what to multiply a variance by, where it was itself judged from few groups."""
    return (Uncertainty(0, rows, round(draws, 6)).reach / Z) ** 2
