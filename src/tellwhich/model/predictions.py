"""What a model says of some texts: a column for each kind of answer, and a view of one text."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from tellwhich.data.labels import Label
from tellwhich.evaluation.metrics import confidence_in
from tellwhich.evaluation.review import Automation, sureness_of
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
class Decisions:
    """As much of some predictions as a mark for review, or a count, rests on."""

    decided: np.ndarray
    sureness: np.ndarray  # As `sureness_of` gives it.
    has_answer: np.ndarray

    @classmethod
    def concatenated(cls, parts: Sequence["Decisions"]) -> "Decisions":
        return cls(*(np.concatenate([getattr(part, own.name) for part in parts]) for own in fields(cls)))

    def review(self, automation: Automation) -> np.ndarray:
        """Say which rows a person should look at."""
        return automation.marks(self.decided, self.sureness) & self.has_answer


@dataclass(frozen=True, eq=False)
class Predictions:
    classes: list[str]
    decided: np.ndarray  # Each row's place in `classes` or, from a multi-label model, a boolean per row and class.
    probabilities: np.ndarray
    unfamiliar: np.ndarray
    applies: np.ndarray | None = None  # Whether each row has a label in this column at all, where some may not.

    @classmethod
    def concatenated(cls, parts: Sequence["Predictions"]) -> "Predictions":
        if len(parts) == 1:
            return parts[0]
        return cls(
            parts[0].classes,
            np.concatenate([part.decided for part in parts]),
            np.concatenate([part.probabilities for part in parts]),
            np.concatenate([part.unfamiliar for part in parts]),
            None if parts[0].applies is None else np.concatenate([part.applies for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.decided)

    @cached_property
    def confidence(self) -> np.ndarray:
        return confidence_in(self.decided, self.probabilities)

    def decisions(self) -> Decisions:
        has_answer = np.ones(len(self), bool) if self.applies is None else self.applies
        return Decisions(self.decided, sureness_of(self.confidence, self.unfamiliar), has_answer)

    def labels(self) -> list[Any]:
        labels = labels_of(self.decided, self.classes)
        if self.applies is None:
            return labels
        return [label if applies else None for label, applies in zip(labels, self.applies.tolist(), strict=True)]

    def top(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the places of each row's likeliest classes, likeliest first, and their probabilities."""
        places = np.argsort(-self.probabilities, axis=1, kind="stable")[:, :count]
        return places, np.take_along_axis(self.probabilities, places, axis=1)

    def per_text(
        self, marked: np.ndarray | None, top_k: int | None, explanations: list[Explanation] | None
    ) -> list[Prediction]:
        nothing = [None] * len(self)
        reviews = nothing if marked is None else marked.tolist()
        tops = self._named_top(top_k) if top_k else [()] * len(self)
        labels = self.labels()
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
