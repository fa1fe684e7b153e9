"""Label columns of which one divides another's classes, and answers that respect that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tellwhich.model.predictions import Predictions
from tellwhich.predictors.recipe import Rule

LEAST_SUPPORT = 1e-12  # Keeps a product of probabilities above zero.
OUTER_WEIGHT = 0.75  # As a power. An inner column's labels say more, so its model is usually the better judge.


@dataclass(frozen=True, eq=False)
class Nesting:
    """Columns go by their places in the model."""

    inner: int  # The finer one, such as the issue.
    outer: int  # The one that it divides, such as the product.
    goes_with: np.ndarray  # Whether each inner class (a row) goes with each outer one (a column).

    @property
    def is_divided(self) -> np.ndarray:
        """Whether each outer class has any inner ones."""
        return self.goes_with.sum(axis=0) > 0


def in_agreement(
    by_column: Sequence[Predictions], rules: Sequence[Rule], nestings: Sequence[Nesting]
) -> list[Predictions]:
    """Return the answers, decided again in the rows where they conflict. `nestings` has inner columns first."""
    agreed = list(by_column)
    conflicting = np.zeros(len(agreed[0]), bool)
    for nesting in nestings:
        inner, outer = agreed[nesting.inner].decided, agreed[nesting.outer].decided
        conflicting |= ~nesting.goes_with[inner, outer] & nesting.is_divided[outer]
    for column, decided in _decided_together(agreed, rules, nestings, np.flatnonzero(conflicting)).items():
        every_row = agreed[column].decided.copy()
        every_row[conflicting] = decided
        agreed[column] = replace(agreed[column], decided=every_row)
    for nesting in reversed(nestings):
        agreed[nesting.inner] = _only_where_divided(agreed[nesting.inner], agreed[nesting.outer], nesting)
    return agreed


def _decided_together(
    by_column: Sequence[Predictions], rules: Sequence[Rule], nestings: Sequence[Nesting], rows: np.ndarray
) -> dict[int, np.ndarray]:
    """Return the classes that go together and have the highest product of support."""
    support = {}
    for column in {column for nesting in nestings for column in (nesting.inner, nesting.outer)}:
        offsets = rules[column].offsets
        offsets = offsets if len(offsets) > 1 else np.r_[0, offsets]  # Two classes have one, which is the second's.
        support[column] = (by_column[column].probabilities[rows] + LEAST_SUPPORT) * np.exp(offsets)
    for nesting in nestings:
        inner, outer = support[nesting.inner], support[nesting.outer]
        best_inner = np.column_stack([inner[:, under].max(axis=1, initial=0) for under in nesting.goes_with.T])
        # Nothing is known against an outer class that has no inner ones.
        support[nesting.outer] = outer**OUTER_WEIGHT * np.where(
            nesting.is_divided, best_inner, inner.max(axis=1, keepdims=True)
        )
    decided = {column: own.argmax(axis=1) for column, own in support.items()}
    for nesting in reversed(nestings):
        allowed = nesting.goes_with.T[decided[nesting.outer]]
        decided[nesting.inner] = (support[nesting.inner] * allowed).argmax(axis=1)
    return decided


def _only_where_divided(inner: Predictions, outer: Predictions, nesting: Nesting) -> Predictions:
    """Under an outer class that has no inner ones there is no answer. For scoring, the least likely stands for that."""
    if nesting.is_divided.all() and outer.applies is None:
        return inner
    applies = nesting.is_divided[outer.decided] & (True if outer.applies is None else outer.applies)
    return replace(inner, decided=np.where(applies, inner.decided, inner.probabilities.argmin(axis=1)), applies=applies)
