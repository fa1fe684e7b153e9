"""A multi-layer perceptron on n-grams or on document vectors."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from tellwhich.base.settings import require_within
from tellwhich.families.neural.base import NeuralFamily, NeuralLearner, Trainee
from tellwhich.families.ngram import NgramFamily, NgramLearner
from tellwhich.families.protocol import Job
from tellwhich.features.ngrams.vocabulary import Vocabulary
from tellwhich.features.ngrams.words import words
from tellwhich.features.side.columns import SideFeatures
from tellwhich.features.word_vectors.sources import vectors_for
from tellwhich.features.word_vectors.vectors import WordIndex, WordVectors, commonest_words
from tellwhich.predictors.dense import Layers, Pooled
from tellwhich.predictors.linear import Linear

if TYPE_CHECKING:
    from tellwhich.families.neural.networks import Perceptrons

LEAST_SPREAD = 1e-6  # Added to each coordinate's, so that a constant one is not divided by zero.


@dataclass(frozen=True)
class Mlp(NeuralFamily, NgramFamily):
    name = "mlp"
    top_k: int = 20_000
    min_count: int = 2
    batch_size: int = 128
    depth: int = 1  # Hidden layers; with none it is logistic regression.
    width: int = 64
    activation: Literal["relu", "tanh", "sigmoid", "identity"] = "relu"
    vectors: str = ""  # A source of word vectors to use instead of n-grams.
    pooling: Literal["sum", "mean", "max"] = "mean"

    def __post_init__(self) -> None:
        NeuralFamily.__post_init__(self)
        NgramFamily.__post_init__(self)
        require_within(self, depth=(0, 20), width=(1, 10_000))

    def learner(self, job: Job) -> NeuralLearner:
        return VectorMlpLearner(self, job) if self.vectors else NgramMlpLearner(self, job)

    def space(self, trial: Any) -> dict[str, Any]:
        shape = {"depth": trial.suggest_int("depth", 0, 2), "width": trial.suggest_int("width", 16, 256, log=True)}
        settings = NeuralFamily.space(self, trial) | shape
        if not self.vectors:
            settings |= NgramFamily.space(self, trial)
        return settings

    def network(self, sparse_width: int, dense_width: int, outputs: int) -> "Perceptrons":
        from tellwhich.families.neural.networks import Perceptrons

        hidden_widths = [self.width] * self.depth
        return Perceptrons(sparse_width, dense_width, [*hidden_widths, outputs], self.activation, self.dropout)


@dataclass(frozen=True, eq=False)
class NgramTrainee(Trainee):
    network: "Perceptrons"
    vocabulary: Vocabulary
    side: SideFeatures

    def predictor(self) -> Layers:
        sparse_weights, dense_weights, bias = self.network.first_layer()
        weights = sparse_weights * self.vocabulary.scale[:, None]
        first = Linear.of(self.vocabulary, weights, bias, self.side, dense_weights)
        return Layers(first, self.network.later_layers())


class NgramMlpLearner(NeuralLearner):
    family: Mlp

    def __init__(self, family: Mlp, job: Job) -> None:
        super().__init__(family, job)
        self.ngrams = NgramLearner(family, job)

    def trainee(self, train: np.ndarray) -> Trainee:
        from tellwhich.families.neural.feeds import MatrixFeed

        vocabulary, matrix = self.ngrams.selected(train)
        side_matrix = self.ngrams.side_matrix
        network = self.family.network(matrix.shape[1], side_matrix.shape[1], self.job.outputs)
        return NgramTrainee(network, MatrixFeed(matrix, side_matrix), vocabulary, self.ngrams.side)


@dataclass(frozen=True, eq=False)
class VectorTrainee(Trainee):
    network: "Perceptrons"
    source: Pooled

    def predictor(self) -> Layers:
        _, dense_weights, bias = self.network.first_layer()
        first = ("identity", dense_weights, bias)
        return Layers(self.source, (first, *self.network.later_layers()))


class VectorMlpLearner(NeuralLearner):
    family: Mlp

    def trainee(self, train: np.ndarray) -> Trainee:
        from scipy.sparse import csr_matrix

        from tellwhich.families.neural.feeds import MatrixFeed

        source = self._source(train)
        dense = source.scores(self.job.store)
        no_ngrams = csr_matrix((len(self.job), 0), dtype=np.float32)
        network = self.family.network(0, dense.shape[1], self.job.outputs)
        return VectorTrainee(network, MatrixFeed(no_ngrams, dense), source)

    def _source(self, train: np.ndarray) -> Pooled:
        """Return the pooling of the vectors of these rows' commonest words, standardised on these rows."""
        family = self.family
        texts = self.job.inputs.take(train).every_text()
        vocabulary = commonest_words(map(words, texts), family.top_k)
        matrix = vectors_for(vocabulary, family.vectors, texts, self.job.seed)
        known = np.flatnonzero(matrix.any(axis=1))
        index = WordIndex.of([vocabulary[place] for place in known])
        vectors = WordVectors(index, matrix[known].astype(np.float16))
        pooled = vectors.pooled(texts, family.pooling)
        spread = pooled.std(axis=0) + LEAST_SPREAD
        return Pooled(vectors, family.pooling, pooled.mean(axis=0), spread, family.side(self.job))
