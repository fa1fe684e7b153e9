"""The quick model: kernel ridge regression, which also gives each row's score as if it had been left out."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit, softmax

RIDGE = 0.15  # It and the kernel's constants were chosen on training rows of seven public sets.
BIAS_LIKENESS = 0.3  # All texts are taken to be so alike, which lets the model learn how common each class is.
# The class names are trusted as far as they explain the labels. They start with this trust, as firm as so many rows.
USUAL_TRUST, TRUST_ROWS = 0.5, 5
SHARPNESSES = np.geomspace(2, 24, 8)  # Scores lie from about 0 to 1. Times these, they give from vague to sure answers.
EVEN_SCORE = 0.5  # At which one of several labels is as likely as not.
FEWEST_CALIBRATION_ROWS = 20


@dataclass(frozen=True, eq=False)
class Lessons:
    """Some labelled texts of a pool."""

    rows: np.ndarray
    truth: np.ndarray  # A boolean for each row and class.
    weights: np.ndarray
    likeness: np.ndarray  # Of every text in the pool to each of these.

    def __len__(self) -> int:
        return len(self.rows)

    def first(self, count: int) -> "Lessons":
        return Lessons(self.rows[:count], self.truth[:count], self.weights[:count], self.likeness[:, :count])


def unseen_scores(lessons: Lessons, by_names: np.ndarray) -> np.ndarray:
    """Return a score for each text and class. A text's own label plays no part in its scores.

    `by_names` is what the class names alone say of each text. The left-out scores are by Allen's PRESS formula.
    """
    if not len(lessons):
        return by_names
    prior = _trust(by_names[lessons.rows], lessons.truth) * by_names
    unexplained = lessons.truth - prior[lessons.rows]
    system = lessons.likeness[lessons.rows].astype(float) + BIAS_LIKENESS + np.diag(RIDGE / lessons.weights)
    inverse = cho_solve(cho_factor(system, check_finite=False), np.eye(len(lessons)), check_finite=False)
    pulls = inverse @ unexplained
    scores = prior + lessons.likeness @ pulls.astype(np.float32) + BIAS_LIKENESS * pulls.sum(axis=0)
    scores[lessons.rows] = lessons.truth - pulls / np.diag(inverse)[:, None]
    return scores


def _trust(by_names: np.ndarray, truth: np.ndarray) -> float:
    varying = by_names - by_names.mean(axis=0)
    slope = ((varying * truth).sum() + TRUST_ROWS * USUAL_TRUST) / ((varying**2).sum() + TRUST_ROWS)
    return float(np.clip(slope, 0, 1))


@dataclass(frozen=True)
class Decider:
    """How scores become decisions and probabilities."""

    multi_label: bool
    sharpness: float
    threshold: float  # From which one of several labels is given.

    @classmethod
    def fit(cls, scores: np.ndarray, truth: np.ndarray, multi_label: bool) -> "Decider":
        """Its probabilities suit the true labels best. Where a text may have several, it gives as many as they did."""
        if len(truth) < FEWEST_CALIBRATION_ROWS:
            return cls(multi_label, float(np.median(SHARPNESSES)), EVEN_SCORE)
        threshold = float(np.quantile(scores, 1 - truth.mean()))
        choices = [cls(multi_label, float(sharpness), threshold) for sharpness in SHARPNESSES]
        return max(choices, key=lambda decider: decider._log_likelihood(scores, truth))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        if self.multi_label:
            return expit(self.sharpness * (scores - EVEN_SCORE))
        return softmax(self.sharpness * scores, axis=1)

    def decide(self, scores: np.ndarray) -> np.ndarray:
        """Return a class for each row or, with several labels, a boolean for each row and class."""
        return scores > self.threshold if self.multi_label else scores.argmax(axis=1)

    def margins(self, scores: np.ndarray) -> np.ndarray:
        """Return how far each decision is from changing."""
        if self.multi_label:
            return np.abs(scores - self.threshold).min(axis=1)
        runner_up, best = np.partition(scores, -2, axis=1)[:, -2:].T
        return best - runner_up

    def _log_likelihood(self, scores: np.ndarray, truth: np.ndarray) -> float:
        probabilities = self.probabilities(scores)
        of_truth = np.where(truth, probabilities, 1 - probabilities) if self.multi_label else probabilities[truth]
        return float(np.log(of_truth.clip(np.finfo(float).tiny)).sum())
