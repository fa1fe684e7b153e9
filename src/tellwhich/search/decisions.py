"""Fitting the rule that takes logits to labels, in the way that suits the metric."""

import numpy as np

from tellwhich.evaluation.curves import Ranking
from tellwhich.evaluation.metrics import Outcome
from tellwhich.families.protocol import Job
from tellwhich.predictors.recipe import Rule

# How many powers are tried for macro-F1. Each is a pass over all the logits, so fewer are tried for many classes.
POWERS = 41
MANY_CLASSES = 10
POWERS_FOR_MANY_CLASSES = 11
# A rare class has few rows, so one power's macro-F1 is noisy. It is averaged with those of the powers this near.
NEARBY_POWERS = 0.11
POOLED_ROWS = 5  # A label's best F1 is drawn towards that of all labels, as if by this many more rows.
LOWEST_THRESHOLD = 0.02  # Keeps a label that is never found from being given to every row.
HIGHEST_THRESHOLD = 0.5  # Half of a perfect F1.
FEWEST_RARE_ROWS = 5  # With fewer, it may be chance that a class is seldom given.


def plain_rule(job: Job) -> Rule:
    """Return the rule that takes the logits as they are."""
    return Rule(np.zeros(job.outputs), job.multi_label)


def fit_rule(metric: str, logits: np.ndarray, truth: np.ndarray) -> Rule:
    if truth.ndim == 2:
        return Rule(_offsets_per_label(metric, logits, truth), multi_label=True)
    return Rule(_offsets_per_class(metric, logits, truth), multi_label=False)


def _offsets_per_class(metric: str, logits: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Dividing probabilities by the classes' shares maximises balanced accuracy; macro-F1 wants some power of that."""
    outputs = logits.shape[1]
    if metric in ("accuracy", "log-loss", "micro-f1"):
        return np.zeros(outputs)
    rarity = _rarity(truth, outputs)
    if metric == "balanced-accuracy":
        return rarity

    powers = np.linspace(0, 1, POWERS if outputs < MANY_CLASSES else POWERS_FOR_MANY_CLASSES)
    scores = []
    for power in powers:
        rule = Rule(power * rarity, multi_label=False)
        scores.append(rule.outcome(truth, logits, with_probabilities=False).measure(metric))
    nearby = np.abs(powers[:, None] - powers) < NEARBY_POWERS
    smoothed = nearby @ scores / nearby.sum(axis=1)
    return powers[smoothed.argmax()] * rarity


def _rarity(truth: np.ndarray, outputs: int) -> np.ndarray:
    """Return the offsets that divide each class's probability by its share. Half a row keeps them finite."""
    class_sizes = np.bincount(truth, minlength=max(2, outputs))
    rarity = -np.log(class_sizes + 0.5)
    if outputs == 1:
        return np.diff(rarity)
    return rarity - rarity.mean()


def _offsets_per_label(metric: str, logits: np.ndarray, truth: np.ndarray) -> np.ndarray:
    if metric in ("accuracy", "log-loss"):
        return np.zeros(logits.shape[1])
    if metric == "balanced-accuracy":
        thresholds = (truth.sum(axis=0) + 0.5) / (len(truth) + 1)
    else:
        thresholds = _thresholds_for_f1(metric, logits, truth)
    return -np.log(thresholds / (1 - thresholds))


def _thresholds_for_f1(metric: str, logits: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For calibrated probabilities, the best threshold for F1 is half of the best F1 (Lipton et al. 2014)."""
    label_rows = truth.sum(axis=0)
    pooled = _best_f1(truth.ravel(), logits.ravel())
    own = np.array([_best_f1(positive, scores) for positive, scores in zip(truth.T, logits.T, strict=True)])
    best_f1 = (label_rows * own + POOLED_ROWS * pooled) / (label_rows + POOLED_ROWS)
    if metric == "micro-f1":
        # Micro-F1 barely feels a rare label's threshold, so it meets that label halfway.
        best_f1 = (best_f1 + pooled) / 2
    return np.clip(best_f1 / 2, LOWEST_THRESHOLD, HIGHEST_THRESHOLD)


def _best_f1(positive: np.ndarray, scores: np.ndarray) -> float:
    ranking = Ranking.of(positive, scores)
    positives = ranking.tp[-1]
    f1_by_threshold = 2 * ranking.tp / np.maximum(1, ranking.tp + ranking.fp + positives)
    return float(f1_by_threshold.max())


def neglects_a_class(outcome: Outcome) -> bool:
    """Say whether a class under a third the size of the largest is given less than a quarter as often as it occurs."""
    tally = outcome.tally()
    rare = (tally.support >= FEWEST_RARE_ROWS) & (tally.support * 3 < tally.support.max())
    seldom_given = (tally.tp + tally.fp) * 4 < tally.support
    return bool((rare & seldom_given).any())
