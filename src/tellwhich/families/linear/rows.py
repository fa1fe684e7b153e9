"""Rows that a linear solver can visit: in memory, or in shards behind the same two methods."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from tellwhich.data.targets import Targets
from tellwhich.families.linear import solver
from tellwhich.families.protocol import Curves, Job
from tellwhich.features.ngrams import sparse
from tellwhich.features.ngrams.counts import Counts
from tellwhich.features.ngrams.vocabulary import VALUES, Vocabulary
from tellwhich.features.side.columns import SideFeatures
from tellwhich.predictors.linear import Linear

BIAS = 0.5  # The constant feature. Beside rows of length one, a larger value slows the solver.


@dataclass(frozen=True)
class Weights:
    sparse: np.ndarray  # A row per n-gram.
    dense: np.ndarray  # A row for the constant feature, then one per side feature.

    @classmethod
    def zeros(cls, ngrams: int, dense: int, outputs: int) -> "Weights":
        return cls(np.zeros((ngrams, outputs), np.float32), np.zeros((dense, outputs), np.float32))

    def copy(self) -> "Weights":
        return Weights(self.sparse.copy(), self.dense.copy())

    def add(self, other: "Weights", times: float) -> None:
        for own, added in ((self.sparse, other.sparse), (self.dense, other.dense)):
            own += np.float32(times) * added


def as_predictor(vocabulary: Vocabulary, weights: Weights, side: SideFeatures) -> Linear:
    return Linear.of(vocabulary, weights.sparse, weights.dense[0] * BIAS, side, weights.dense[1:])


class Solvable(Protocol):
    def totals(self, raw: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Return the sums of n-gram values and of dense features per output, and in a last column over all rows.

        `raw` values are not divided by their row's length.
        """

    def descend(self, gains: np.ndarray, loss: int, cost: float, epochs: int, job: Job) -> tuple[Weights, Curves]: ...


class TrainingRows:
    def __init__(
        self, vocabulary: Vocabulary, counts: Counts, side: np.ndarray, targets: Targets, train: np.ndarray
    ) -> None:
        self.width, self.train = len(counts.keys), train
        self.targets = (targets.values, targets.weights)
        self.dense = np.hstack([np.full((len(counts), 1), BIAS, np.float32), side])
        self.matrix = (*counts.arrays, VALUES[vocabulary.values], vocabulary.inverse_lengths(counts), self.dense)

    def scores(self, rows: np.ndarray, weights: Weights) -> np.ndarray:
        return solver.score_rows(self.matrix, rows, weights.sparse, weights.dense)

    def totals(self, raw: bool = False) -> tuple[np.ndarray, np.ndarray]:
        *ngrams, inverse_lengths, _ = self.matrix
        inverse = np.ones_like(inverse_lengths) if raw else inverse_lengths
        values, weights = self.targets
        totals = sparse.totals_per_class(*ngrams, inverse * weights, self.train, values, self.width)
        shares = np.column_stack([values[self.train], np.ones(len(self.train), bool)])
        return totals, np.einsum("ij,ik->jk", self.dense[self.train].astype(float) * weights[self.train, None], shares)

    def new_duals(self) -> np.ndarray:
        return np.zeros(self.targets[0].shape, np.float32)

    def descend(self, gains: np.ndarray, loss: int, cost: float, epochs: int, job: Job) -> tuple[Weights, Curves]:
        shape = (self.width, self.dense.shape[1], job.outputs)
        weights, timed = Weights.zeros(*shape), timed_weights(loss, *shape)
        state = (weights.sparse, weights.dense, self.new_duals(), timed.sparse, timed.dense)
        lengths = solver.squared_lengths(self.matrix, gains)
        random = np.random.default_rng(job.seed)
        rows = len(self.train)
        curves: Curves = {"loss": [], "accuracy": []}
        for epoch in range(epochs):
            job.deadline.check()
            order = random.permutation(self.train)
            total, right = solver.run_epoch(
                self.matrix,
                order,
                self.targets,
                gains,
                lengths,
                state,
                loss,
                float(cost),
                damping=1.0,
                visits=epoch * rows,
            )
            curves["loss"].append(total / max(1, rows))
            curves["accuracy"].append(right / max(1, rows))
        if loss == solver.PERCEPTRON:
            weights.add(timed, -1 / max(1, epochs * rows))
        return weights, curves


def timed_weights(loss: int, ngrams: int, dense: int, outputs: int) -> Weights:
    """Return room for the perceptron's record of when it stepped; other losses need none."""
    return Weights.zeros(ngrams, dense, outputs) if loss == solver.PERCEPTRON else Weights.zeros(0, 0, outputs)
