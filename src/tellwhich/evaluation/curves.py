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
    def of(cls, members: np.ndarray, scores: np.ndarray) -> "Ranking":
        order = np.argsort(-scores, kind="stable")
        last_of_tie = np.flatnonzero(np.diff(scores[order], append=-np.inf))
        tp = np.cumsum(members[order])[last_of_tie]
        return cls(np.r_[0, tp], np.r_[0, last_of_tie + 1 - tp])

    @property
    def defined(self) -> bool:
        return bool(self.tp[-1] and self.fp[-1])

    def roc(self) -> tuple[np.ndarray, np.ndarray]:
        return self.fp / max(1, self.fp[-1]), self.tp / max(1, self.tp[-1])

    def precision_recall(self) -> tuple[np.ndarray, np.ndarray]:
        """Return recall and precision."""
        return self.tp[1:] / max(1, self.tp[-1]), self.tp[1:] / (self.tp + self.fp)[1:]

    def auc(self) -> float | None:
        false_rate, true_rate = self.roc()
        return float(np.trapezoid(true_rate, false_rate)) if self.defined else None

    def average_precision(self) -> float | None:
        recall, precision = self.precision_recall()
        return float(np.diff(recall, prepend=0) @ precision) if self.tp[-1] else None


def rankings(outcome: Outcome) -> list[Ranking]:
    assert outcome.probabilities is not None
    return [Ranking.of(*pair) for pair in zip(outcome.members().T, outcome.probabilities.T, strict=True)]


def auc_estimate(outcome: Outcome) -> Estimate | None:
    """Return the mean one-against-the-rest AUC, with DeLong's standard error."""
    assert outcome.probabilities is not None
    influence, areas = np.zeros(len(outcome)), []
    for members, scores in zip(outcome.members().T, outcome.probabilities.T, strict=True):
        if members.any() and not members.all():
            for side, sign in ((members, 1), (~members, -1)):
                own, others = sign * scores[side], np.sort(sign * scores[~side])
                beaten = (
                    (np.searchsorted(others, own, "left") + np.searchsorted(others, own, "right")) / 2 / len(others)
                )
                influence[side] += (beaten - beaten.mean()) / len(own)
            areas.append(beaten.mean())
    if not areas:
        return None
    return interval("AUC", float(np.mean(areas)), of_sum(influence / len(areas), outcome.groupings), outcome.stand_ins)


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
            stated, right = outcome.probabilities.ravel(), outcome.truth.ravel()
        else:
            stated, right = outcome.confidence(), outcome.right()
        bins = np.searchsorted(np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1], stated)
        rows = np.bincount(bins)
        return cls(rows[rows > 0], *(ratio(np.bincount(bins, part), rows)[rows > 0] for part in (stated, right)))

    def error(self) -> float:
        """Return the expected calibration error."""
        return float(np.average(np.abs(self.confidence - self.right), weights=self.rows))
