"""Linear families: Naive Bayes, the averaged perceptron, logistic regression, the SVM and NBSVM."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from tellwhich.base.settings import require_within
from tellwhich.families.linear import solver
from tellwhich.families.linear.rows import BIAS, Solvable, TrainingRows, Weights, as_predictor
from tellwhich.families.linear.sharded import ShardedLearner
from tellwhich.families.ngram import NgramFamily, NgramLearner
from tellwhich.families.protocol import Curves, Fit, Job, Learner
from tellwhich.features.ngrams.vocabulary import Vocabulary


@dataclass(frozen=True)
class LinearFamily(NgramFamily):
    streams = True

    def learner(self, job: Job) -> Learner:
        if job.shards is None:
            return super().learner(job)
        return ShardedLearner(self, self.solve, job)

    def fit(self, learner: NgramLearner, train: np.ndarray, scored: np.ndarray) -> Fit:
        job = learner.job
        vocabulary = learner.vocabulary(train)
        rows = TrainingRows(vocabulary, learner.counts, learner.side_matrix, job.targets, train)
        weights, curves = self.solve(rows, vocabulary, job)
        return Fit(as_predictor(vocabulary, weights, learner.side), rows.scores(scored, weights), curves)

    def solve(self, rows: Solvable, vocabulary: Vocabulary, job: Job) -> tuple[Weights, Curves]:
        raise NotImplementedError


@dataclass(frozen=True)
class NaiveBayes(LinearFamily):
    name = "naive-bayes"
    values: Literal["binary", "count", "tfidf"] = "count"
    normalise: Literal["none", "sample", "feature", "mean"] = "none"
    smoothing: float = 0.3

    def solve(self, rows: Solvable, vocabulary: Vocabulary, job: Job) -> tuple[Weights, Curves]:
        totals, dense_totals = rows.totals()
        scale = vocabulary.scale[:, None]
        logs = _log_shares(totals[:, :-1] * scale, scale, self.smoothing)
        dense = _side_logs(dense_totals[:, :-1])
        if job.multi_label or job.outputs == 1:
            logs -= _log_shares((totals[:, -1:] - totals[:, :-1]) * scale, scale, self.smoothing)
            dense -= _side_logs(dense_totals[:, -1:] - dense_totals[:, :-1])
        else:
            # Only differences between classes matter, and small numbers lose less when they are saved.
            logs -= logs.mean(axis=1, keepdims=True)
        return Weights(logs * scale, dense), {}

    def space(self, trial: Any) -> dict[str, Any]:
        return {**super().space(trial), "smoothing": trial.suggest_float("smoothing", 0.01, 3, log=True)}


def _log_shares(totals: np.ndarray, scale: np.ndarray, smoothing: float) -> np.ndarray:
    """Return the logarithm of each n-gram's smoothed share of each column."""
    smoothed = np.maximum(totals, 0, out=totals)
    smoothed += np.float32(max(smoothing, 1e-12))
    smoothed /= np.maximum(smoothed.sum(axis=0, where=scale > 0, dtype=float), 1e-12).astype(np.float32)
    return np.log(smoothed, out=smoothed)


def _side_logs(dense_totals: np.ndarray) -> np.ndarray:
    """Return the log prior for the bias and, for each side feature, its log rate in the class."""
    rows = dense_totals[:1] / BIAS
    rates = np.log((np.maximum(dense_totals[1:], 0) + 0.5) / (rows + 1))
    return np.vstack([np.log(np.maximum(rows, 0.01)) / BIAS, rates]).astype(np.float32)


@dataclass(frozen=True)
class Iterative(LinearFamily):
    loss: ClassVar[int]
    epochs: int = 6

    def __post_init__(self) -> None:
        super().__post_init__()
        require_within(self, epochs=(1, 10_000))

    def passes(self) -> float:
        return 2 + self.epochs

    def solve(self, rows: Solvable, vocabulary: Vocabulary, job: Job) -> tuple[Weights, Curves]:
        return rows.descend(vocabulary.scale[:, None] ** 2, self.loss, 1.0, self.epochs, job)


@dataclass(frozen=True)
class Perceptron(Iterative):
    name = "perceptron"
    loss = solver.PERCEPTRON


@dataclass(frozen=True)
class Svm(Iterative):
    name = "svm"
    loss = solver.SQUARED_HINGE
    c: float = 0.5  # Below the textbook 1, since the one-off n-grams that would soak up noisy rows are left out.

    def __post_init__(self) -> None:
        super().__post_init__()
        require_within(self, c=(1e-6, 1e6))

    def solve(self, rows: Solvable, vocabulary: Vocabulary, job: Job) -> tuple[Weights, Curves]:
        return rows.descend(vocabulary.scale[:, None] ** 2, self.loss, self.c, self.epochs, job)

    def space(self, trial: Any) -> dict[str, Any]:
        return {**super().space(trial), "c": trial.suggest_float("c", self.c / 20, self.c * 10, log=True)}


@dataclass(frozen=True)
class Logistic(Svm):
    name = "logistic"
    loss = solver.LOGISTIC
    c: float = 20.0

    def passes(self) -> float:
        return 2 + 3 * self.epochs


@dataclass(frozen=True)
class NbSvm(Svm):
    """An SVM on n-grams scaled by their Naive Bayes log-count ratios (Wang and Manning 2012)."""

    name = "nbsvm"
    values: Literal["binary", "count", "tfidf"] = "binary"
    smoothing: float = 0.5
    naive_share: float = 0.5  # How far to move each weight towards the Naive Bayes one.

    def passes(self) -> float:
        return 6 + 1.5 * self.epochs

    def solve(self, rows: Solvable, vocabulary: Vocabulary, job: Job) -> tuple[Weights, Curves]:
        require_within(self, naive_share=(0, 1))
        totals, _ = rows.totals(raw=True)
        scale = vocabulary.scale[:, None]
        ratios = _log_shares(totals[:, :-1].copy(), scale, self.smoothing)
        ratios -= _log_shares(totals[:, -1:] - totals[:, :-1], scale, self.smoothing)
        ratios *= scale
        del totals
        weights, curves = rows.descend(ratios**2, self.loss, self.c, self.epochs, job)
        if self.naive_share:
            plain = np.divide(weights.sparse, ratios, out=np.zeros_like(ratios), where=ratios != 0)
            typical = np.abs(plain).sum(axis=0) / max(1, int(np.count_nonzero(scale)))
            share = np.float32(self.naive_share)
            weights = Weights(share * typical * ratios + (1 - share) * weights.sparse, (1 - share) * weights.dense)
        return weights, curves

    def space(self, trial: Any) -> dict[str, Any]:
        return {**super().space(trial), "naive_share": trial.suggest_float("naive_share", 0, 0.9)}
