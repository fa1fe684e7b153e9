"""ROC, precision-recall and calibration."""

from dataclasses import dataclass

import numpy as np

from tellwhich.evaluation.intervals import Estimate, interval, of_sum
from tellwhich.evaluation.metrics import Outcome, ratio

CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Ranking:
    """The true and false positives at each distinct threshold, from the highest down, starting with none."""

    tp: np.ndarray
    fp: np.ndarray

    @classmethod
    def of(cls, positive: np.ndarray, scores: np.ndarray) -> "Ranking":
        order = np.argsort(-scores, kind="stable")
        last_of_tie = np.flatnonzero(np.diff(scores[order], append=-np.inf))
        tp = np.cumsum(positive[order])[last_of_tie]
        fp = last_of_tie + 1 - tp
        return cls(np.r_[0, tp], np.r_[0, fp])

    @property
    def defined(self) -> bool:
        return bool(self.tp[-1] and self.fp[-1])

    def roc(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the rates of false and of true positives."""
        return self.fp / max(1, self.fp[-1]), self.tp / max(1, self.tp[-1])

    def precision_recall(self) -> tuple[np.ndarray, np.ndarray]:
        """Return recall and precision."""
        tp = self.tp[1:]
        given = tp + self.fp[1:]
        return tp / max(1, self.tp[-1]), tp / given

    def auc(self) -> float | None:
        false_rate, true_rate = self.roc()
        return float(np.trapezoid(true_rate, false_rate)) if self.defined else None

    def average_precision(self) -> float | None:
        recall, precision = self.precision_recall()
        return float(np.diff(recall, prepend=0) @ precision) if self.tp[-1] else None


def rankings(outcome: Outcome) -> list[Ranking]:
    assert outcome.probabilities is not None
    per_class = zip(outcome.has_label().T, outcome.probabilities.T, strict=True)
    return [Ranking.of(positive, scores) for positive, scores in per_class]


def auc_estimate(outcome: Outcome) -> Estimate | None:
    """Return the mean one-against-the-rest AUC, with DeLong's standard error."""
    assert outcome.probabilities is not None
    influences = np.zeros(len(outcome))
    areas = []
    for positive, scores in zip(outcome.has_label().T, outcome.probabilities.T, strict=True):
        if positive.all() or not positive.any():
            continue
        # For each row, the share of its pairs with the other side that are in the right order.
        of_positives = _shares_beaten(scores[positive], scores[~positive])
        of_negatives = _shares_beaten(-scores[~positive], -scores[positive])
        influences[positive] += (of_positives - of_positives.mean()) / len(of_positives)
        influences[~positive] += (of_negatives - of_negatives.mean()) / len(of_negatives)
        areas.append(of_negatives.mean())
    if not areas:
        return None
    uncertainties = of_sum(influences / len(areas), outcome.groupings)
    return interval("AUC", float(np.mean(areas)), uncertainties, outcome.stand_ins)


def _shares_beaten(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return the share of the others that each score is above. A tie counts as half."""
    others = np.sort(others)
    below = np.searchsorted(others, scores, "left")
    not_above = np.searchsorted(others, scores, "right")
    return (below + not_above) / 2 / len(others)


@dataclass(frozen=True)
class Reliability:
    """For each bin of confidence that holds any rows: their number, mean confidence and share right."""

    rows: np.ndarray
    confidence: np.ndarray
    right: np.ndarray

    @classmethod
    def of(cls, outcome: Outcome) -> "Reliability":
        assert outcome.probabilities is not None
        if outcome.multi_label:
            stated = outcome.probabilities.ravel()
            right = outcome.truth.ravel()
        else:
            stated = outcome.confidence()
            right = outcome.right()
        inner_edges = np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1]
        bins = np.searchsorted(inner_edges, stated)
        rows = np.bincount(bins)
        mean_confidence = ratio(np.bincount(bins, stated), rows)
        share_right = ratio(np.bincount(bins, right), rows)
        filled = rows > 0
        return cls(rows[filled], mean_confidence[filled], share_right[filled])

    def error(self) -> float:
        """Return the expected calibration error."""
        return float(np.average(np.abs(self.confidence - self.right), weights=self.rows))
