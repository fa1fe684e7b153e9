"""fastText's model: the mean of learned word and n-gram embeddings, then a linear output (Joulin et al. 2016)."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy import float32, ndarray, uint64

from tellwhich.base.compiling import compiled
from tellwhich.base.settings import require_within
from tellwhich.families.ngram import NgramFamily, NgramLearner
from tellwhich.families.protocol import Curves, Fit
from tellwhich.features.ngrams.vocabulary import VALUES
from tellwhich.predictors.linear import Linear


@dataclass(frozen=True)
class EmbeddingBag(NgramFamily):
    name = "embedding-bag"
    values: Literal["binary", "count", "tfidf"] = "count"
    normalise: Literal["none", "sample", "feature", "mean"] = "mean"
    dimensions: int = 0  # By default 16, or 64 for more than ten classes.
    epochs: int = 25
    learning_rate: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        require_within(self, epochs=(1, 10_000), dimensions=(0, 1000), learning_rate=(1e-6, 5))

    def passes(self) -> float:
        return 3 * self.epochs

    def fit(self, learner: NgramLearner, train: ndarray, scored: ndarray) -> Fit:
        job, vocabulary, counts = learner.job, learner.vocabulary(train), learner.counts
        random, width = np.random.default_rng(job.seed), self.dimensions or (16 if job.outputs <= 10 else 64)
        embeddings = (2 * random.random((len(counts.keys), width), np.float32) - 1) / width
        dense = np.hstack([np.full((len(counts), 1), 0.1, np.float32), 0.3 * learner.side_matrix])
        output, dense_output = (
            np.zeros((job.outputs, width), np.float32),
            np.zeros((job.outputs, dense.shape[1]), np.float32),
        )
        matrix = (*counts.arrays, VALUES[self.values], vocabulary.inverse_lengths(counts), vocabulary.scale, dense)
        softmax = job.softmax
        curves: Curves = {"loss": [], "accuracy": []}
        for epoch in range(self.epochs):
            job.deadline.check()
            rates = self.learning_rate * (1 - (epoch + np.arange(len(train)) / len(train)) / self.epochs)
            order = random.permutation(train)
            figures = _epoch(
                matrix,
                order,
                rates * job.targets.weights[order],
                job.targets.values,
                embeddings,
                output,
                dense_output,
                softmax,
            )
            for name, total in zip(curves, figures, strict=True):
                curves[name].append(total / len(train))
        # A mean followed by a linear layer is linear, so the two multiply out into one weight per n-gram and output.
        weights = np.einsum("ij,kj->ik", embeddings, output) * vocabulary.scale[:, None]
        linear = Linear.of(vocabulary, weights, 0.1 * dense_output[:, 0], learner.side, 0.3 * dense_output[:, 1:].T)
        return Fit(linear, linear.scores(job.store.take(scored)), curves)

    def space(self, trial: Any) -> dict[str, Any]:
        rate = trial.suggest_float("learning_rate", 0.05, 1.5, log=True)
        return {**super().space(trial), "learning_rate": rate, "epochs": trial.suggest_int("epochs", 5, 50, log=True)}


@compiled
def _epoch(
    matrix: tuple,
    order: ndarray,
    rates: ndarray,
    shares: ndarray,
    embeddings: ndarray,
    output: ndarray,
    dense_output: ndarray,
    softmax: bool,
) -> tuple[float, int]:
    starts, columns, counts, values, inverse, scale, dense = matrix
    outputs, width = output.shape[0], uint64(output.shape[1])
    hidden, back, scores = np.empty(width, np.float32), np.empty(width, np.float32), np.empty(outputs)
    loss, right = 0.0, 0
    for visit in range(len(order)):
        row = order[visit]
        hidden[:], back[:] = 0, 0
        for place in range(uint64(starts[row]), uint64(starts[row + 1])):
            column = columns[place]
            value = values[counts[place]] * scale[column] * inverse[row]
            for unit in range(width):
                hidden[unit] += value * embeddings[column, unit]
        for target in range(outputs):
            total = 0.0
            for unit in range(width):
                total += output[target, unit] * hidden[unit]
            for place in range(dense.shape[1]):
                total += dense_output[target, place] * dense[row, place]
            scores[target] = total
        top = scores.max()
        normaliser = top + np.log(np.exp(scores - top).sum()) if softmax else 0.0
        wrong = False
        for target in range(outputs):
            share, score = float32(shares[row, target]), scores[target]
            member = bool(share > 0.5)
            probability = np.exp(score - normaliser) if softmax else 1 / (1 + np.exp(-score))
            wrong |= (member and score < top) if softmax else (score > 0) != member
            if member or not softmax:
                loss -= np.log(max(1e-15, probability if member else 1 - probability))
            step = float32(rates[visit] * (share - probability))
            for unit in range(width):
                back[unit] += step * output[target, unit]
                output[target, unit] += step * hidden[unit]
            for place in range(dense.shape[1]):
                dense_output[target, place] += step * dense[row, place]
        right += not wrong
        for place in range(uint64(starts[row]), uint64(starts[row + 1])):
            column = columns[place]
            value = values[counts[place]] * scale[column] * inverse[row]
            for unit in range(width):
                embeddings[column, unit] += value * back[unit]
    return loss, right
