"""A multi-layer perceptron on n-grams or on document vectors."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from tellwhich.base.settings import require_within
from tellwhich.families.neural.base import NeuralFamily, NeuralLearner
from tellwhich.families.ngram import NgramFamily, NgramLearner
from tellwhich.families.protocol import Job, Learner
from tellwhich.features.ngrams.words import words
from tellwhich.features.word_vectors.sources import vectors_for
from tellwhich.features.word_vectors.vectors import WordIndex, WordVectors, commonest_words
from tellwhich.predictors.dense import Layers, Pooled
from tellwhich.predictors.linear import Linear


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

    def learner(self, job: Job) -> Learner:
        return VectorMlpLearner(self, job) if self.vectors else NgramMlpLearner(self, job)

    def space(self, trial: Any) -> dict[str, Any]:
        shape = {"depth": trial.suggest_int("depth", 0, 2), "width": trial.suggest_int("width", 16, 256, log=True)}
        return {**NeuralFamily.space(self, trial), **shape, **({} if self.vectors else NgramFamily.space(self, trial))}

    def perceptrons(self, sparse: Any, dense: np.ndarray, outputs: int) -> Any:
        from tellwhich.families.neural.networks import Perceptrons

        return Perceptrons(sparse, dense, [self.width] * self.depth + [outputs], self.activation, self.dropout)

    def later_layers(self, network: Any) -> tuple[tuple[str, np.ndarray, np.ndarray], ...]:
        return tuple((self.activation, _array(layer.weight).T, _array(layer.bias)) for layer in network.later)


def _array(parameter: Any) -> np.ndarray:
    return parameter.detach().cpu().numpy()


class NgramMlpLearner(NeuralLearner):
    family: Mlp

    def __init__(self, family: Mlp, job: Job) -> None:
        self.family, self.job, self.ngrams = family, job, NgramLearner(family, job)

    def network(self, train: np.ndarray) -> Any:
        self.vocabulary, matrix = self.ngrams.selected(train)
        return self.family.perceptrons(matrix, self.ngrams.side_matrix, self.job.outputs)

    def predictor(self, network: Any, final: bool) -> Layers:
        scale = self.vocabulary.scale
        weights, bias = _array(network.first.weight)[: len(scale)] * scale[:, None], _array(network.first_bias)
        first = Linear.of(self.vocabulary, weights, bias, self.ngrams.side, _array(network.first_dense))
        return Layers(first, self.family.later_layers(network))


class VectorMlpLearner(NeuralLearner):
    family: Mlp

    def __init__(self, family: Mlp, job: Job) -> None:
        self.family, self.job = family, job

    def network(self, train: np.ndarray) -> Any:
        from scipy.sparse import csr_matrix

        family, job = self.family, self.job
        texts = job.inputs.take(train).every_text()
        vocabulary = commonest_words(map(words, texts), family.top_k)
        matrix = vectors_for(vocabulary, family.vectors, texts, job.seed)
        known = np.flatnonzero(matrix.any(axis=1))
        index = WordIndex.of([vocabulary[place] for place in known])
        vectors = WordVectors(index, matrix[known].astype(np.float16))
        pooled = vectors.pooled(texts, family.pooling)
        self.source = Pooled(vectors, family.pooling, pooled.mean(axis=0), pooled.std(axis=0) + 1e-6, family.side(job))
        return family.perceptrons(
            csr_matrix((len(job), 0), dtype=np.float32), self.source.scores(job.store), job.outputs
        )

    def predictor(self, network: Any, final: bool) -> Layers:
        first = ("identity", _array(network.first_dense), _array(network.first_bias))
        return Layers(self.source, (first, *self.family.later_layers(network)))
