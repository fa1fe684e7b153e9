"""Scores of predictions against the truth."""

import math
from dataclasses import dataclass

import numpy as np

from tellwhich.base.errors import require_choice

METRICS = {
    "accuracy": "accuracy",
    "macro-f1": "macro-F1",
    "micro-f1": "micro-F1",
    "balanced-accuracy": "balanced accuracy",
    "log-loss": "log loss",
}
SMALLEST_PROBABILITY = 1e-15  # Keeps the loss finite where the truth was given no chance at all.
LARGEST_LOSS = -math.log(SMALLEST_PROBABILITY)


def metric_named(name: str) -> str:
    key = str(name).lower().replace("_", "-").replace(" ", "-")
    require_choice("metric", key, METRICS)
    return key


def default_metric(multi_label: bool) -> str:
    """With several labels to a row, accuracy would ask for every one of them to be right."""
    return "micro-f1" if multi_label else "accuracy"


def shown(metric: str, value: float) -> str:
    return f"{value:.3f}" if metric == "log-loss" else f"{value:.1%}"


def merit(metric: str, value: float) -> float:
    """Return a score turned so that more is better."""
    return -value if metric == "log-loss" else value


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Divide, giving zero where there is nothing to divide by."""
    return np.divide(part, whole, out=np.zeros(np.shape(part)), where=whole != 0)


@dataclass(frozen=True)
class Tally:
    """True and false positives and negatives, per class."""

    tp: np.ndarray
    fp: np.ndarray
    fn: np.ndarray
    tn: np.ndarray

    @property
    def precision(self) -> np.ndarray:
        return ratio(self.tp, self.tp + self.fp)

    @property
    def recall(self) -> np.ndarray:
        return ratio(self.tp, self.tp + self.fn)

    @property
    def specificity(self) -> np.ndarray:
        return ratio(self.tn, self.tn + self.fp)

    @property
    def false_positive_rate(self) -> np.ndarray:
        return ratio(self.fp, self.tn + self.fp)

    @property
    def f1(self) -> np.ndarray:
        return ratio(2 * self.tp, 2 * self.tp + self.fp + self.fn)

    @property
    def support(self) -> np.ndarray:
        return self.tp + self.fn

    def pooled(self) -> "Tally":
        return Tally(*(part.sum(keepdims=True) for part in (self.tp, self.fp, self.fn, self.tn)))


@dataclass(frozen=True)
class StandIns:
    """The models that made some predictions, in place of the one whose score is wanted. By default, that one itself."""

    learned_share: float = 1.0  # Of its training rows, how many each of them had.
    took_turns: bool = False  # Whether each learned from the rows that the others were scored on.


@dataclass(frozen=True)
class Outcome:
    """The truth and the predictions: a class number per row or, for multi-label data, a boolean per row and label."""

    truth: np.ndarray
    predicted: np.ndarray
    classes: int
    probabilities: np.ndarray | None = None
    # Each way in which rows are related, as a whole number per row that is equal for related ones.
    groupings: tuple[np.ndarray, ...] = ()
    stand_ins: StandIns = StandIns()

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def multi_label(self) -> bool:
        return self.truth.ndim == 2

    def take(self, rows: np.ndarray) -> "Outcome":
        probabilities = None if self.probabilities is None else self.probabilities[rows]
        groupings = tuple(groups[rows] for groups in self.groupings)
        return Outcome(self.truth[rows], self.predicted[rows], self.classes, probabilities, groupings, self.stand_ins)

    def right(self) -> np.ndarray:
        """Return whether each row is right in every label."""
        same = self.truth == self.predicted
        return same.all(axis=1) if self.multi_label else same

    def has_label(self) -> np.ndarray:
        """Return the truth as a boolean per row and class."""
        return self.truth if self.multi_label else self.truth[:, None] == np.arange(self.classes)

    def given_truth(self) -> np.ndarray:
        """Return the probability given to what was true: per row, or per row and label."""
        assert self.probabilities is not None
        if self.multi_label:
            return np.where(self.truth, self.probabilities, 1 - self.probabilities)
        return self.probabilities[np.arange(len(self)), self.truth]

    def confidence(self) -> np.ndarray:
        assert self.probabilities is not None
        return confidence_in(self.predicted, self.probabilities)

    def losses(self) -> np.ndarray:
        losses = -np.log(np.maximum(self.given_truth(), SMALLEST_PROBABILITY))
        return losses.mean(axis=1) if self.multi_label else losses

    def confusion(self) -> np.ndarray:
        """Return the counts with a row per true class and a column per predicted one."""
        cells = self.truth.astype(np.int64) * self.classes + self.predicted
        return np.bincount(cells, minlength=self.classes**2).reshape(self.classes, self.classes)

    def tally(self, weights: np.ndarray | None = None) -> Tally:
        weights = np.ones(len(self)) if weights is None else weights
        if self.multi_label:
            tp = np.einsum("i,ij->j", weights, self.truth & self.predicted)
            true = np.einsum("i,ij->j", weights, self.truth)
            given = np.einsum("i,ij->j", weights, self.predicted)
        else:
            tp = np.bincount(self.truth, weights * self.right(), self.classes)
            true = np.bincount(self.truth, weights, self.classes)
            given = np.bincount(self.predicted, weights, self.classes)
        return Tally(tp=tp, fp=given - tp, fn=true - tp, tn=weights.sum() - true - given + tp)

    def averaged_over(self, tally: Tally) -> np.ndarray:
        """Return the classes that a macro average covers, as scikit-learn chooses them."""
        if self.multi_label:
            return np.ones(len(tally.tp), bool)
        return tally.support + tally.fp > 0

    def measure(self, metric: str, weights: np.ndarray | None = None) -> float:
        if metric == "accuracy":
            return float(np.average(self.right(), weights=weights))
        if metric == "log-loss":
            return float(np.average(self.losses(), weights=weights))
        tally = self.tally(weights)
        if metric == "micro-f1":
            return float(tally.pooled().f1[0])
        if metric == "macro-f1":
            return float(tally.f1[self.averaged_over(tally)].mean())
        return self._balanced_accuracy(tally)

    def _balanced_accuracy(self, tally: Tally) -> float:
        rates = (tally.recall + tally.specificity) / 2 if self.multi_label else tally.recall
        return float(rates[tally.support > 0].mean()) if tally.support.any() else 0.0


def confidence_in(predicted: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Return the probability of each row's prediction: of its class, or of its whole set of labels."""
    if predicted.ndim == 2:
        return np.where(predicted, probabilities, 1 - probabilities).prod(axis=1)
    return probabilities[np.arange(len(predicted)), predicted]


def commonest_guess(truth: np.ndarray, classes: int) -> Outcome:
    """Return the outcome of always giving the commonest class or label, with each at its own frequency."""
    if truth.ndim == 2:
        shares = truth.mean(axis=0)
        guess = shares > 0.5
        guess[shares.argmax()] = True
    else:
        shares = np.bincount(truth, minlength=classes) / len(truth)
        guess = shares.argmax()
    predicted = np.broadcast_to(guess, truth.shape)
    probabilities = np.broadcast_to(shares, (len(truth), classes))
    return Outcome(truth, predicted, classes, probabilities)
