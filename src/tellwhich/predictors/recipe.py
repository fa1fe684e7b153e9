"""How members' scores become logits, and logits labels."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tellwhich.evaluation.metrics import Outcome
from tellwhich.evaluation.probabilities import probabilities_of

ScoresOf = Callable[[int], np.ndarray]  # From a member's place to its scores.


@dataclass(frozen=True, eq=False)
class Combination:
    """A weighted sum of members' scores, stretched per output or mixed between outputs, plus a bias."""

    members: tuple[int, ...]
    weights: tuple[float, ...]
    mixing: np.ndarray  # A slope per output, or a matrix. The matrix is what lets four stars lend support to five.
    bias: np.ndarray

    def logits(self, scores_of: ScoresOf) -> np.ndarray:
        if self.mixing.ndim == 1:
            logits = self._weighted_sum(scores_of, slopes=self.mixing)
        else:
            logits = self._weighted_sum(scores_of, slopes=np.ones(1)) @ self.mixing
        logits += self.bias
        return logits

    def _weighted_sum(self, scores_of: ScoresOf, slopes: np.ndarray) -> np.ndarray:
        weighted = zip(self.members, self.weights, strict=True)
        terms = (scores_of(member) * (weight * slopes) for member, weight in weighted)
        total = next(terms)
        for term in terms:
            total += term
        return total


@dataclass(frozen=True, eq=False)
class Rule:
    """Adds an offset to each logit. Then the highest wins or, for multi-label data, each that is above zero."""

    offsets: np.ndarray
    multi_label: bool

    def decide(self, logits: np.ndarray) -> np.ndarray:
        moved = logits + self.offsets if self.offsets.any() else logits
        if self.multi_label:
            return moved > 0
        if len(self.offsets) > 1:
            return moved.argmax(axis=1)
        return (moved[:, 0] > 0).astype(np.int64)  # Two classes have one logit, which is the second's.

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

    def without_last_stage(self) -> "Recipe":
        return Recipe(self.stages[:-1], self.cuts[:-1], self.rule)

    def run(self, size: int, scorer: Callable[[np.ndarray], ScoresOf]) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's logits and last stage. Given some rows, `scorer` returns a way to get a member's scores."""
        rows = np.arange(size)  # Those that no stage has decided yet.
        known_scores: dict[int, np.ndarray] = {}  # For those rows, by member.
        last_stages = np.zeros(size, int)
        for number, stage in enumerate(self.stages):
            scores_of = scorer(rows)
            for member in stage.members:
                if member not in known_scores:
                    known_scores[member] = scores_of(member)
            stage_logits = stage.logits(known_scores.__getitem__)
            if number == 0:
                logits = stage_logits
            else:
                logits[rows] = stage_logits
                last_stages[rows] = number
            if number == len(self.cuts):
                break
            unsure = self.rule.margins(stage_logits) < self.cuts[number]
            if not unsure.any():
                break
            rows = rows[unsure]
            known_scores = {member: scores[unsure] for member, scores in known_scores.items()}
        return logits, last_stages
