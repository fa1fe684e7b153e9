"""How members' scores become logits, and logits labels."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from tellwhich.evaluation.metrics import Outcome
from tellwhich.evaluation.probabilities import probabilities_of


@dataclass(frozen=True, eq=False)
class Combination:
    """A weighted sum of members' scores, stretched per output or mixed between outputs, plus a bias."""

    members: tuple[int, ...]
    weights: tuple[float, ...]
    mixing: np.ndarray  # A slope per output, or a matrix. The matrix is what lets four stars lend support to five.
    bias: np.ndarray

    def logits(self, scores_of: Callable[[int], np.ndarray]) -> np.ndarray:
        slopes = self.mixing if self.mixing.ndim == 1 else np.ones(1)
        terms = (
            scores_of(member) * (weight * slopes) for member, weight in zip(self.members, self.weights, strict=True)
        )
        total = reduce(operator.iadd, terms)
        return operator.iadd(total if self.mixing.ndim == 1 else total @ self.mixing, self.bias)


@dataclass(frozen=True, eq=False)
class Rule:
    """Adds an offset to each logit. Then the highest wins or, for multi-label data, each that is above zero."""

    offsets: np.ndarray
    multi_label: bool

    def decide(self, logits: np.ndarray) -> np.ndarray:
        moved = logits + self.offsets if self.offsets.any() else logits
        if self.multi_label:
            return moved > 0
        return moved.argmax(axis=1) if len(self.offsets) > 1 else (moved[:, 0] > 0).astype(np.int64)

    def margins(self, logits: np.ndarray) -> np.ndarray:
        """Return how far each row is from being decided otherwise."""
        moved = logits + self.offsets
        if self.multi_label or len(self.offsets) == 1:
            return np.abs(moved).min(axis=1)
        top = np.partition(moved, -2, axis=1)
        return top[:, -1] - top[:, -2]

    def outcome(self, truth: np.ndarray, logits: np.ndarray, with_probabilities: bool = True) -> Outcome:
        classes = logits.shape[1] if self.multi_label else max(2, logits.shape[1])
        probabilities = probabilities_of(logits, self.multi_label) if with_probabilities else None
        return Outcome(truth, self.decide(logits), classes, probabilities)


@dataclass(frozen=True, eq=False)
class Recipe:
    """How members' scores become logits and labels. A row that a stage decides by at least its cut stops there."""

    stages: tuple[Combination, ...]  # Cheapest first.
    cuts: tuple[float, ...]  # One for each stage but the last.
    rule: Rule

    @property
    def members(self) -> list[int]:
        return sorted({member for stage in self.stages for member in stage.members})

    def run(
        self, size: int, scorer: Callable[[np.ndarray], Callable[[int], np.ndarray]]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's logits and last stage. Given some rows, `scorer` returns a way to get a member's scores."""
        rows, reached = np.arange(size), np.zeros(size, int)
        known: dict[int, np.ndarray] = {}
        for number, stage in enumerate(self.stages):
            scores_of = scorer(rows)
            known |= {member: scores_of(member) for member in stage.members if member not in known}
            own = stage.logits(known.__getitem__)
            if number == 0:
                logits = own
            else:
                logits[rows], reached[rows] = own, number
            if number == len(self.cuts) or not (unsure := self.rule.margins(own) < self.cuts[number]).any():
                break
            rows, known = rows[unsure], {member: scores[unsure] for member, scores in known.items()}
        return logits, reached
