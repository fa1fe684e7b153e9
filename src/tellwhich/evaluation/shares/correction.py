"""Taking a model's known errors out of a count, where the shares may have changed but each label's texts have not.

Each row votes, and a label's rows vote as they did in the track record. The mean vote is then a linear function of the
true shares, which is solved for them (Bella and others 2010; Lipton, Wang and Smola 2018).
"""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from tellwhich.evaluation.shares.answers import Answers, MarkedAnswers, effective_rows, mean_taker

# Each class is given so much of an imagined row that is half right, since few rows may well show no error at all.
IMAGINED_ROWS = 0.5
# Where the votes cannot tell classes apart, the shares are taken to be about as they were. That belief is as firm as
# this many rows for each class would make it, which is so weak that it counts for nothing elsewhere.
BELIEF_ROWS = 1.0
# The model is a little better than the stand-ins that made its record, so about this much of a correction is too much.
NEEDLESS_PART = 0.1
MOST_CLASSES = 1_000  # The work grows with the cube of their number.
# A record is weighted to be as sure as the rows that are counted, in bands that end at these quantiles of its own.
BAND_ENDS = (0.1, 0.25, 0.5)
MATCHING_ROUNDS = 3
LEAST_SHARE = 0.001  # So that no row's weight is zero.
MOST_TAG_WEIGHT = 20  # A product over many labels would otherwise leave all of the weight to a few rows.


class Correction(ABC):
    """Arrays of shares and votes have a row for each set of rows that is counted, and a column for each label."""

    usual_shares: np.ndarray  # In the track record.
    doubt: np.ndarray  # The variance that is left in a share because the votes cannot reveal it.

    @abstractmethod
    def votes(self, answers: Answers, taker: csr_array) -> np.ndarray:
        """Return the sums or means of the rows' votes that `taker` takes."""

    @abstractmethod
    def reading(self, mean_votes: np.ndarray) -> np.ndarray:
        """Return the shares that would give these votes. Chance may put one below 0 or above 1."""

    @abstractmethod
    def row_variance(self, shares: np.ndarray) -> np.ndarray:
        """Return the variance of one row's reading about its true label."""

    @abstractmethod
    def record_variance(self, shares: np.ndarray, totals: np.ndarray) -> np.ndarray:
        """Return the variance that the record's own chance adds. `totals` are 1, or 0 for a difference of readings."""

    def shares_in(self, answers: Answers, weights: np.ndarray) -> np.ndarray:
        (reading,) = self.reading(self.votes(answers, mean_taker(weights)))
        return reading.clip(0, 1)


def can_correct(record: MarkedAnswers | None) -> bool:
    return record is not None and (record.multi_label or record.truth.shape[1] <= MOST_CLASSES)


def correction_for(record: MarkedAnswers) -> Correction:
    return TagCorrection(record) if record.multi_label else ClassCorrection(record)


def weights_for_shares(record: MarkedAnswers, shares: np.ndarray) -> np.ndarray:
    """Return what to multiply the record's weights by, so that its labels have these shares."""
    usual, shares = record.shares.clip(LEAST_SHARE, 1 - LEAST_SHARE), shares.clip(LEAST_SHARE, 1 - LEAST_SHARE)
    if not record.multi_label:
        return (shares / usual)[record.truth.indices]
    log_odds_ratios = np.log(shares / usual) - np.log((1 - shares) / (1 - usual))
    of_rows = record.truth @ log_odds_ratios
    return np.exp((of_rows - np.median(of_rows)).clip(-np.log(MOST_TAG_WEIGHT), np.log(MOST_TAG_WEIGHT)))


def as_sure_as(record: MarkedAnswers, answers: Answers, weights: np.ndarray) -> MarkedAnswers:
    """Weight a record so that, under the shares of these answers, it has as many unsure rows as they have.

    Harder texts bring more errors, and a file whose unsure rows were all checked has fewer left.
    """
    ends = np.unique(np.quantile(record.answers.confidence, BAND_ENDS))
    band_of_row = np.searchsorted(ends, record.answers.confidence)
    wanted = np.bincount(np.searchsorted(ends, answers.confidence), weights, len(ends) + 1) / weights.sum()
    wanted = wanted.clip(LEAST_SHARE)
    for _ in range(MATCHING_ROUNDS):
        shares = correction_for(record).shares_in(answers, weights)
        for _ in range(MATCHING_ROUNDS):
            shifted = record.weights * weights_for_shares(record, shares)
            found = np.bincount(band_of_row, shifted) / shifted.sum()
            record = replace(record, weights=record.weights * wanted[band_of_row] / found[band_of_row])
    return record


class ClassCorrection(Correction):
    """A row's vote gives its confidence to the predicted class, and the rest to the others by their usual shares."""

    def __init__(self, record: MarkedAnswers) -> None:
        self.usual_shares = record.shares
        classes = len(self.usual_shares)
        self._spread = (self.usual_shares * len(record) + 1) / (len(record) + classes)  # None is 0 or 1.
        (self._usual_votes,) = self.votes(record.answers, mean_taker(record.weights))
        rows_of_class = [np.flatnonzero(record.truth.indices == place) for place in range(classes)]
        sizes = [record.worth * effective_rows(record.weights[rows]) for rows in rows_of_class]
        self._sizes = np.array(sizes) + IMAGINED_ROWS

        # With M the mean vote of each true class (a row), shares s give the mean vote sM. The gain G is the matrix that
        # best undoes that, given the covariance B of the shares beforehand and N of the votes: (M'BM + N)^-1 M'B.
        identity = np.eye(classes)
        mean_votes, vote_variances = self._by_class(record, rows_of_class, identity)
        likely = (self.usual_shares + 1 / classes) / 2
        belief = (np.diag(likely) - np.outer(likely, likely)) / (1 + BELIEF_ROWS * classes)
        noise = np.diag(likely**2 / self._sizes @ vote_variances)
        self._gain = np.linalg.solve(mean_votes.T @ belief @ mean_votes + noise, mean_votes.T @ belief)
        unexplained = identity - mean_votes @ self._gain
        self.doubt = (unexplained * (belief @ unexplained)).sum(axis=0)
        _, self._variances = self._by_class(record, rows_of_class, self._gain)

    def _by_class(
        self, record: MarkedAnswers, rows_of_class: list[np.ndarray], gain: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean and the variance, among each true class's rows, of their votes times `gain`."""
        predicted, sureness = record.answers.given.indices, self._sureness(record.answers)
        unsure = self._spread @ gain
        means, variances = np.empty((2, len(gain), len(gain)))
        for place, rows in enumerate(rows_of_class):
            weights = record.weights[rows]
            weights = weights * (self._sizes[place] - IMAGINED_ROWS) / (weights.sum() or 1)
            # The imagined row is wholly right in one half, and says nothing in the other.
            weights = np.r_[weights, IMAGINED_ROWS / 2, IMAGINED_ROWS / 2]
            sure = gain[np.r_[predicted[rows], place, place]]
            values = unsure + np.r_[sureness[rows], 1, 0][:, None] * (sure - unsure)
            means[place] = np.average(values, axis=0, weights=weights)
            variances[place] = np.average((values - means[place]) ** 2, axis=0, weights=weights)
        return means, variances

    def _sureness(self, answers: Answers) -> np.ndarray:
        """Return how far each vote lies from the usual shares towards the predicted class."""
        usual = self._spread[answers.given.indices]
        return np.where(answers.confidence > 0, (answers.confidence - usual) / (1 - usual), 0)

    def votes(self, answers: Answers, taker: csr_array) -> np.ndarray:
        sureness = self._sureness(answers)
        given = answers.given
        for_predicted = taker @ csr_array((sureness, given.indices, given.indptr), given.shape)
        return for_predicted.toarray() + np.outer(taker @ (1 - sureness), self._spread)

    def reading(self, mean_votes: np.ndarray) -> np.ndarray:
        return self.usual_shares + (mean_votes - self._usual_votes) @ self._gain

    def row_variance(self, shares: np.ndarray) -> np.ndarray:
        return shares @ self._variances

    def record_variance(self, shares: np.ndarray, totals: np.ndarray) -> np.ndarray:
        return shares**2 / self._sizes @ self._variances


class TagCorrection(Correction):
    """Each label is a matter of yes or no, and a row votes for those that it was given."""

    def __init__(self, record: MarkedAnswers) -> None:
        self.usual_shares = shares = record.shares
        taker, rows = mean_taker(record.weights), record.independent_rows
        (self._usual_votes,) = self.votes(record.answers, taker)
        (found,) = (taker @ (record.answers.given * record.truth)).toarray()
        self._rows_with, self._rows_without = rows * shares + IMAGINED_ROWS, rows * (1 - shares) + IMAGINED_ROWS
        recall = (rows * found + IMAGINED_ROWS / 2) / self._rows_with
        false_alarms = (rows * (self._usual_votes - found) + IMAGINED_ROWS / 2) / self._rows_without
        slope = recall - false_alarms

        likely = self._rows_with / (self._rows_with + self._rows_without)
        belief = likely * (1 - likely) / (1 + BELIEF_ROWS * len(shares))
        with_label, without = recall * (1 - recall), false_alarms * (1 - false_alarms)
        noise = likely**2 * with_label / self._rows_with + (1 - likely) ** 2 * without / self._rows_without
        self._gain = slope * belief / (slope**2 * belief + noise)
        self.doubt = (1 - slope * self._gain) ** 2 * belief
        self._variance_with, self._variance_without = with_label * self._gain**2, without * self._gain**2

    def votes(self, answers: Answers, taker: csr_array) -> np.ndarray:
        return (taker @ answers.given).toarray()

    def reading(self, mean_votes: np.ndarray) -> np.ndarray:
        return self.usual_shares + (mean_votes - self._usual_votes) * self._gain

    def row_variance(self, shares: np.ndarray) -> np.ndarray:
        return shares * self._variance_with + (1 - shares) * self._variance_without

    def record_variance(self, shares: np.ndarray, totals: np.ndarray) -> np.ndarray:
        of_recall = shares**2 * self._variance_with / self._rows_with
        return of_recall + (totals[:, None] - shares) ** 2 * self._variance_without / self._rows_without
