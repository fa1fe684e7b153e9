"""A learner for each head, on rows that have been embedded already."""

from dataclasses import dataclass

import numpy as np

from tellwhich.base.deadline import Skipped
from tellwhich.families.encoder import heads
from tellwhich.families.encoder.embedding import Embedded
from tellwhich.families.protocol import Fit, Job, Learner
from tellwhich.predictors.dense import EncoderVectors, KernelHead, Layers, unit_length


@dataclass(frozen=True, eq=False)
class HeadInputs:
    """The vectors that a head reads, for those of a job's rows that were embedded."""

    job: Job
    source: EncoderVectors
    rows: np.ndarray
    vectors: np.ndarray  # To learn from, in the order of `rows`: the embeddings, then the side features.
    scored_vectors: np.ndarray  # Likewise, of the rows that can be scored, as they were written.
    side_width: int
    places: np.ndarray  # For each of the job's rows that was embedded, its place in `rows`.
    scored_places: np.ndarray  # Likewise, in `scored_vectors`.

    @classmethod
    def of(cls, job: Job, source: EncoderVectors, embedded: Embedded) -> "HeadInputs":
        side_matrix = source.side.matrix(job.store)
        return cls(
            job,
            source,
            embedded.rows,
            source.vectors(embedded.for_learning, side_matrix[embedded.rows]),
            source.vectors(embedded.for_scoring, side_matrix[embedded.scored_rows]),
            side_matrix.shape[1],
            _places(embedded.rows, len(job)),
            _places(embedded.scored_rows, len(job)),
        )

    def vectors_of(self, rows: np.ndarray) -> np.ndarray:
        return self.vectors[self.places[rows]]

    def scored_vectors_of(self, rows: np.ndarray) -> np.ndarray:
        return self.scored_vectors[self.scored_places[rows]]

    def linear_fit(self, weights: np.ndarray, bias: np.ndarray, scored: np.ndarray) -> Fit:
        linear = Layers(self.source, (("identity", weights, bias),))
        return Fit(linear, linear.apply(self.scored_vectors_of(scored)))


def _places(rows: np.ndarray, job_rows: int) -> np.ndarray:
    places = np.zeros(job_rows, np.int64)
    places[rows] = np.arange(len(rows))
    return places


class LogisticHeadLearner(Learner):
    def __init__(self, inputs: HeadInputs, c: float) -> None:
        self.inputs = inputs
        self.c = c

    def fit(self, train: np.ndarray, scored: np.ndarray) -> Fit:
        targets = self.inputs.job.targets.take(train)
        weights, bias = heads.fit_logistic(self.inputs.vectors_of(train), targets, self.c)
        return self.inputs.linear_fit(weights, bias, scored)


class KernelHeadLearner(Learner):
    def __init__(self, inputs: HeadInputs, regression: heads.KernelRidge, ridge: float) -> None:
        self.inputs = inputs
        self.regression = regression
        self.ridge = ridge

    def fit(self, train: np.ndarray, scored: np.ndarray) -> Fit:
        weights, bias = self.regression.fit(self.inputs.places[train], self.ridge)
        head = KernelHead(self.inputs.source, self.regression.landmarks, heads.GAMMA, weights, bias)
        return Fit(head, self.regression.scores(self.inputs.scored_vectors_of(scored), weights, bias))


class NamesHeadLearner(Learner):
    """Scores a text by how like each class's name it is, and so learns nothing from the rows' labels."""

    def __init__(self, inputs: HeadInputs) -> None:
        phrases = inputs.job.phrases()
        if not all(phrases) or inputs.source.side.pairs:
            raise Skipped("the labels are not words that describe single texts")
        self.inputs = inputs
        directions = _directions(phrases, inputs.source, inputs.job.outputs)
        # Only the last layer's part of a vector gets weights. It comes just before the side features.
        width = inputs.vectors.shape[1]
        end = width - inputs.side_width
        start = end - directions.shape[1]
        self.weights = np.zeros((width, inputs.job.outputs), np.float32)
        self.weights[start:end] = directions.T

    def fit(self, train: np.ndarray, scored: np.ndarray) -> Fit:
        return self.inputs.linear_fit(self.weights, np.zeros(self.inputs.job.outputs), scored)


def _directions(phrases: list[str], source: EncoderVectors, outputs: int) -> np.ndarray:
    """Return, for each output, the direction in the encoder's last layer that speaks for it."""
    embeddings = source.encoder.embed(phrases, source.max_tokens)[:, -1]
    centre = embeddings.mean(axis=0) if len(phrases) > 1 else source.centres[-1]
    directions = unit_length(embeddings - centre)
    if outputs < len(phrases):  # Two classes have one score: the second's less the first's.
        return directions[1:] - directions[:1]
    return directions
