"""fastText's model: the mean of learned word and n-gram vectors, then a linear output (Joulin et al. 2016)."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy import float32, ndarray, uint64

from tellwhich.base.compiling import compiled
from tellwhich.base.settings import require_within
from tellwhich.families.ngram import NgramFamily, NgramLearner
from tellwhich.families.protocol import Curves, Fit
from tellwhich.features.ngrams.vocabulary import VALUES, Vocabulary
from tellwhich.features.side.columns import SideFeatures
from tellwhich.predictors.linear import Linear

# Beside its n-grams, a row has dense features: a constant, whose weight gives the bias, and then its side features.
CONSTANT_FEATURE = 0.1
SIDE_SCALE = 0.3
LEAST_PROBABILITY = 1e-15  # Keeps the loss finite.


class _Features(NamedTuple):
    """All the rows, in a form that compiled code can take."""

    starts: ndarray
    columns: ndarray
    counts: ndarray
    value_of_count: ndarray
    inverse_lengths: ndarray  # One per row.
    scale: ndarray  # One per n-gram.
    dense: ndarray


class _Weights(NamedTuple):
    """What is learned. An epoch changes these arrays in place."""

    vectors: ndarray  # One per n-gram.
    output: ndarray  # For each output, a weight per coordinate of the mean vector.
    dense_output: ndarray  # For each output, a weight per dense feature.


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
        job = learner.job
        vocabulary = learner.vocabulary(train)
        features = self._features(learner, vocabulary)
        chance = np.random.default_rng(job.seed)
        weights = self._first_weights(len(learner.counts.keys), features.dense.shape[1], job.outputs, chance)
        curves: Curves = {"loss": [], "accuracy": []}
        for epoch in range(self.epochs):
            job.deadline.check()
            order = chance.permutation(train)
            share_done = (epoch + np.arange(len(train)) / len(train)) / self.epochs
            rates = self.learning_rate * (1 - share_done) * job.targets.weights[order]
            loss, right = _epoch(features, weights, order, rates, job.targets.values, job.softmax)
            curves["loss"].append(loss / len(train))
            curves["accuracy"].append(right / len(train))
        linear = _multiplied_out(weights, vocabulary, learner.side)
        return Fit(linear, linear.scores(job.store.take(scored)), curves)

    def _features(self, learner: NgramLearner, vocabulary: Vocabulary) -> _Features:
        starts, columns, counts = learner.counts.arrays
        inverse_lengths = vocabulary.inverse_lengths(learner.counts)
        constant = np.full((len(learner.counts), 1), CONSTANT_FEATURE, np.float32)
        dense = np.hstack([constant, SIDE_SCALE * learner.side_matrix])
        return _Features(starts, columns, counts, VALUES[self.values], inverse_lengths, vocabulary.scale, dense)

    def _first_weights(self, ngrams: int, dense_width: int, outputs: int, chance: np.random.Generator) -> _Weights:
        usual_width = 16 if outputs <= 10 else 64
        width = self.dimensions or usual_width
        return _Weights(
            vectors=(2 * chance.random((ngrams, width), np.float32) - 1) / width,
            output=np.zeros((outputs, width), np.float32),
            dense_output=np.zeros((outputs, dense_width), np.float32),
        )

    def space(self, trial: Any) -> dict[str, Any]:
        rate = trial.suggest_float("learning_rate", 0.05, 1.5, log=True)
        return {**super().space(trial), "learning_rate": rate, "epochs": trial.suggest_int("epochs", 5, 50, log=True)}


def _multiplied_out(weights: _Weights, vocabulary: Vocabulary, side: SideFeatures) -> Linear:
    """A mean followed by a linear layer is linear, so the two come to one weight per n-gram and output."""
    ngram_weights = np.einsum("ij,kj->ik", weights.vectors, weights.output) * vocabulary.scale[:, None]
    bias = CONSTANT_FEATURE * weights.dense_output[:, 0]
    side_weights = SIDE_SCALE * weights.dense_output[:, 1:].T
    return Linear.of(vocabulary, ngram_weights, bias, side, side_weights)


@compiled
def _epoch(
    features: _Features, weights: _Weights, order: ndarray, rates: ndarray, shares: ndarray, softmax: bool
) -> tuple[float, int]:
    """Take a gradient step for each row in `order`, and return the summed loss and the number of rows right."""
    starts, columns, counts, value_of_count, inverse_lengths, scale, dense = features
    vectors, output, dense_output = weights
    outputs = output.shape[0]
    width = uint64(output.shape[1])
    hidden = np.empty(width, np.float32)
    hidden_step = np.empty(width, np.float32)
    scores = np.empty(outputs)
    loss = 0.0
    right = 0
    for visit in range(len(order)):
        row = order[visit]

        # Forwards: the mean of the row's vectors, and from it the scores.
        hidden[:] = 0
        for place in range(uint64(starts[row]), uint64(starts[row + 1])):
            column = columns[place]
            value = value_of_count[counts[place]] * scale[column] * inverse_lengths[row]
            for unit in range(width):
                hidden[unit] += value * vectors[column, unit]
        for target in range(outputs):
            total = 0.0
            for unit in range(width):
                total += output[target, unit] * hidden[unit]
            for place in range(dense.shape[1]):
                total += dense_output[target, place] * dense[row, place]
            scores[target] = total
        top = scores.max()
        normaliser = top + np.log(np.exp(scores - top).sum()) if softmax else 0.0

        # Backwards: each output's error moves its weights, and adds to the step for the mean.
        hidden_step[:] = 0
        wrong = False
        for target in range(outputs):
            share = float32(shares[row, target])
            score = scores[target]
            has_label = bool(share > 0.5)
            if softmax:
                probability = np.exp(score - normaliser)
                wrong |= has_label and score < top
            else:
                probability = 1 / (1 + np.exp(-score))
                wrong |= (score > 0) != has_label
            if has_label:
                loss -= np.log(max(LEAST_PROBABILITY, probability))
            elif not softmax:
                loss -= np.log(max(LEAST_PROBABILITY, 1 - probability))
            step = float32(rates[visit] * (share - probability))
            for unit in range(width):
                hidden_step[unit] += step * output[target, unit]
                output[target, unit] += step * hidden[unit]
            for place in range(dense.shape[1]):
                dense_output[target, place] += step * dense[row, place]
        if not wrong:
            right += 1

        # Each vector takes its share of the step for the mean.
        for place in range(uint64(starts[row]), uint64(starts[row + 1])):
            column = columns[place]
            value = value_of_count[counts[place]] * scale[column] * inverse_lengths[row]
            for unit in range(width):
                vectors[column, unit] += value * hidden_step[unit]
    return loss, right
