"""What each row should be taken for, how much it counts in training, and whether it may score a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tellwhich.data.folds import strata_of
from tellwhich.data.labels import Label
from tellwhich.data.origins import Origin

GUESS_WEIGHT = 0.3  # How much another tool's label counts in training, beside a person's.


@dataclass(frozen=True, eq=False)
class Targets:
    classes: list[str]
    labels: np.ndarray  # Each row's place in `classes` or, for multi-label data, a boolean per row and class.
    # How far each row belongs to each output: booleans where the labels are certain, and otherwise shares from 0 to 1.
    values: np.ndarray
    weights: np.ndarray  # What each row's loss is multiplied by. The choice of n-grams and the estimate ignore them.
    origins: np.ndarray

    @classmethod
    def of(cls, classes: list[str], labels: np.ndarray) -> "Targets":
        """Return the targets of rows that were drawn fairly, have certain labels, and count alike."""
        if labels.ndim == 2:
            values = np.ascontiguousarray(labels)
        elif len(classes) == 2:
            values = labels[:, None] == 1
        else:
            values = labels[:, None] == np.arange(len(classes))
        return cls(
            classes, labels, values, np.ones(len(labels), np.float32), np.full(len(labels), Origin.RANDOM, np.int8)
        )

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def multi_label(self) -> bool:
        return self.labels.ndim == 2

    @property
    def outputs(self) -> int:
        """How many scores a model gives a text: one for each class, or just the second's where there are two."""
        return self.values.shape[1]

    @property
    def softmax(self) -> bool:
        """Whether the outputs compete; otherwise each has a sigmoid of its own."""
        return self.outputs > 1 and not self.multi_label

    def with_origins(self, origins: np.ndarray) -> "Targets":
        weights = np.where(origins == Origin.GUESSED, GUESS_WEIGHT * self.weights, self.weights)
        return Targets(self.classes, self.labels, self.values, weights, origins)

    def may_score(self, rows: np.ndarray) -> np.ndarray:
        """Return those of the rows that a model may be scored on."""
        return rows[self.origins[rows] == Origin.RANDOM]

    def strata(self) -> np.ndarray:
        """Return a number per row that is equal for rows of one origin and class, and lowest for those that score."""
        return strata_of(self.labels) + self.origins.astype(np.int64) * (len(self.classes) + 1)

    def class_sizes(self) -> np.ndarray:
        return self.labels.sum(axis=0) if self.multi_label else np.bincount(self.labels, minlength=len(self.classes))

    def followed_by_unlabelled(self, rows: int) -> "Targets":
        """Return these targets and then so many rows that count for nothing."""

        def padded(array: np.ndarray, filler: int = 0) -> np.ndarray:
            return np.concatenate([array, np.full((rows, *array.shape[1:]), filler, array.dtype)])

        origins = padded(self.origins, Origin.UNLABELLED)
        return Targets(self.classes, padded(self.labels), padded(self.values), padded(self.weights), origins)

    def with_guesses(self, rows: np.ndarray, probabilities: np.ndarray, their_weights: np.ndarray) -> "Targets":
        """Return the targets with these rows guessed. `probabilities` has a column for each class."""
        labels, values = self.labels.copy(), self.values.astype(np.float32)
        weights, origins = self.weights.copy(), self.origins.copy()
        labels[rows] = probabilities > 0.5 if self.multi_label else probabilities.argmax(axis=1)
        values[rows] = probabilities[:, -self.outputs :]  # Of two classes, only the second has an output.
        weights[rows] = their_weights
        origins[rows] = Origin.GUESSED
        return Targets(self.classes, labels, values, weights, origins)

    def take(self, rows: np.ndarray) -> "Targets":
        return Targets(self.classes, self.labels[rows], self.values[rows], self.weights[rows], self.origins[rows])


def targets_of(labels: list[Label], classes: list[str], multi_label: bool) -> Targets:
    places = {label: place for place, label in enumerate(classes)}
    return Targets.of(classes, encode_labels(labels, places, multi_label))


def encode_labels(labels: list[Any], places: dict[str, int], multi_label: bool) -> np.ndarray:
    if not multi_label:
        return np.fromiter(map(places.__getitem__, labels), np.int32, len(labels))
    matrix = np.zeros((len(labels), max(places.values(), default=-1) + 1), bool)
    rows = np.repeat(np.arange(len(labels)), list(map(len, labels)))
    matrix[rows, [places[tag] for tags in labels for tag in tags]] = True
    return matrix
