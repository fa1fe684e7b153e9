"""What a model says of some texts: a column for each kind of answer, and a view of one text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tellwhich.data.labels import Label
from tellwhich.evaluation.metrics import confidence_in
from tellwhich.model.explaining import Explanation


@dataclass(frozen=True)
class Prediction:
    label: Label
    confidence: float
    unfamiliar: bool  # Unlike anything in training.
    review: bool | None = None
    top: tuple[tuple[str, float], ...] = ()
    explanation: Explanation | None = None


@dataclass(frozen=True, eq=False)
class Predictions:
    classes: list[str]
    decided: np.ndarray  # Each row's place in `classes` or, from a multi-label model, a boolean per row and class.
    probabilities: np.ndarray
    unfamiliar: np.ndarray

    @classmethod
    def concatenated(cls, parts: Sequence["Predictions"]) -> "Predictions":
        if len(parts) == 1:
            return parts[0]
        return cls(
            parts[0].classes,
            np.concatenate([part.decided for part in parts]),
            np.concatenate([part.probabilities for part in parts]),
            np.concatenate([part.unfamiliar for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.decided)

    @cached_property
    def confidence(self) -> np.ndarray:
        return confidence_in(self.decided, self.probabilities)

    def review(self, threshold: float) -> np.ndarray:
        """Say which rows a person should look at."""
        return self.unfamiliar | (self.confidence < threshold)

    def top(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the places of each row's likeliest classes, likeliest first, and their probabilities."""
        places = np.argsort(-self.probabilities, axis=1, kind="stable")[:, :count]
        return places, np.take_along_axis(self.probabilities, places, axis=1)

    def per_text(
        self, threshold: float | None, top_k: int | None, explanations: list[Explanation] | None
    ) -> list[Prediction]:
        nothing = [None] * len(self)
        reviews = nothing if threshold is None else self.review(threshold).tolist()
        tops = self._named_top(top_k) if top_k else [()] * len(self)
        labels = labels_of(self.decided, self.classes)
        columns = (labels, self.confidence.tolist(), self.unfamiliar.tolist(), reviews, tops, explanations or nothing)
        return list(map(Prediction, *columns))

    def _named_top(self, count: int) -> list[tuple[tuple[str, float], ...]]:
        places, probabilities = self.top(count)
        names = np.array(self.classes, object)[places]
        return [tuple(zip(*row, strict=True)) for row in zip(names.tolist(), probabilities.tolist(), strict=True)]


def labels_of(decided: np.ndarray, classes: list[str]) -> list[Label]:
    """Return decisions by name."""
    if decided.ndim == 2:
        return [tuple(classes[place] for place in np.flatnonzero(row)) for row in decided]
    return np.array(classes, object)[decided].tolist()
