"""A model's answers for many rows, in the sparse form in which they are added up."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csc_array, csr_array, vstack

from tellwhich.evaluation.review import STAND_IN_WORTH, TrackRecord


def marks(labels: np.ndarray, classes: int) -> csr_array:
    """Return a one for each label of each row, from a class per row or a boolean per row and class."""
    if labels.ndim == 2:
        return widened(csr_array(labels).astype(np.float32), classes)
    ones = np.ones(len(labels), np.float32)
    return csr_array(
        (ones, labels.astype(np.int32), np.arange(len(labels) + 1, dtype=np.int32)), (len(labels), classes)
    )


def widened(matrix: csr_array, classes: int) -> csr_array:
    return csr_array((matrix.data, matrix.indices, matrix.indptr), (matrix.shape[0], classes))


def adder(places: np.ndarray, count: int, weights: np.ndarray) -> csr_array:
    """Return the matrix that adds each row, with its weight, to one of `count` totals."""
    every_row = np.arange(len(places) + 1, dtype=np.int32)
    if count == 1:  # Nothing needs sorting.
        return csr_array((weights, every_row[:-1], every_row[[0, -1]]), (1, len(places)))
    return csc_array((weights, places.astype(np.int32), every_row), (count, len(places))).tocsr()


def mean_taker(weights: np.ndarray) -> csr_array:
    """Return the matrix that takes the weighted mean of all rows."""
    return adder(np.zeros(len(weights), np.int32), 1, weights / weights.sum())


@dataclass(frozen=True, eq=False)
class Answers:
    given: csr_array  # As `marks` gives them.
    confidence: np.ndarray  # As `sureness_of` gives it.

    @classmethod
    def concatenated(cls, parts: list["Answers"]) -> "Answers":
        given = vstack([part.given for part in parts], format="csr")
        return cls(given, np.concatenate([part.confidence for part in parts]))

    def __len__(self) -> int:
        return len(self.confidence)

    def take(self, rows: np.ndarray) -> "Answers":
        return Answers(self.given[rows], self.confidence[rows])


@dataclass(frozen=True, eq=False)
class MarkedAnswers:
    """Answers by a model that had not seen the rows, and what was true."""

    answers: Answers
    truth: csr_array
    weights: np.ndarray
    worth: float  # Of each row as evidence, as in a track record.
    multi_label: bool

    @classmethod
    def of(cls, record: TrackRecord, classes: int) -> "MarkedAnswers | None":
        """Return None if the record does not say what was true."""
        truth, predicted = record.truth, record.predicted
        if truth is None and classes == 2:
            truth = np.where(record.right, predicted, 1 - predicted)
        if truth is None or not record.worth:
            return None
        multi_label = truth.ndim == 2
        if multi_label:
            truth, predicted = (np.unpackbits(packed, axis=1, count=classes) for packed in (truth, predicted))
        answers = Answers(marks(predicted, classes), record.confidence)
        return cls(answers, marks(truth, classes), np.ones(len(truth)), STAND_IN_WORTH * record.worth, multi_label)

    def __len__(self) -> int:
        return len(self.answers)

    def widened(self, classes: int) -> "MarkedAnswers":
        """Return the record with further classes, which it has no rows of."""
        answers = Answers(widened(self.answers.given, classes), self.answers.confidence)
        return replace(self, answers=answers, truth=widened(self.truth, classes))

    @property
    def shares(self) -> np.ndarray:
        return self.weights @ self.truth / self.weights.sum()

    @property
    def own_worth(self) -> float:
        """The worth of each held-out row as a sample of the very rows that it was held out from."""
        return self.worth / STAND_IN_WORTH

    @property
    def independent_rows(self) -> float:
        return self.worth * effective_rows(self.weights)


def effective_rows(weights: np.ndarray) -> float:
    """Return how many rows of equal weight would pin a mean down as closely (Kish 1965)."""
    squares = float((weights**2).sum())
    return float(weights.sum()) ** 2 / squares if squares else 0.0
