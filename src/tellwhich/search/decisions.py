"""Fitting the rule that takes logits to labels, in the way that suits the metric."""

import numpy as np

from tellwhich.evaluation.curves import Ranking
from tellwhich.evaluation.metrics import Outcome
from tellwhich.predictors.recipe import Rule

# A rare class has few rows, so one power's macro-F1 is noisy. It is averaged with those of the powers this near.
NEARBY_POWERS = 0.11


def fit_rule(metric: str, logits: np.ndarray, truth: np.ndarray) -> Rule:
    outputs, multi_label = logits.shape[1], truth.ndim == 2
    if metric in ("accuracy", "log-loss") or (metric == "micro-f1" and not multi_label):
        return Rule(np.zeros(outputs), multi_label)
    if multi_label:
        return Rule(_offsets_per_label(metric, logits, truth), True)
    # Dividing probabilities by the classes' shares maximises balanced accuracy; macro-F1 wants some power of that.
    rarity = -np.log(np.bincount(truth, minlength=max(2, outputs)) + 0.5)
    rarity = np.diff(rarity) if outputs == 1 else rarity - rarity.mean()
    if metric == "balanced-accuracy":
        return Rule(rarity, False)
    powers = np.linspace(0, 1, 41 if outputs < 10 else 11)
    scores = [Rule(power * rarity, False).outcome(truth, logits, False).measure(metric) for power in powers]
    nearby = np.abs(powers[:, None] - powers) < NEARBY_POWERS
    smoothed = nearby @ scores / nearby.sum(axis=1)
    return Rule(powers[smoothed.argmax()] * rarity, False)


def _offsets_per_label(metric: str, logits: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For calibrated probabilities, the best threshold for F1 is half of the best F1 (Lipton et al. 2014)."""
    rows = truth.sum(axis=0)
    if metric == "balanced-accuracy":
        thresholds = (rows + 0.5) / (len(truth) + 1)
    else:
        pooled = _best_f1(truth.ravel(), logits.ravel())
        own = np.array([_best_f1(*pair) for pair in zip(truth.T, logits.T, strict=True)])
        own = (rows * own + 5 * pooled) / (rows + 5)
        # Micro-F1 barely feels a rare label's threshold, so it meets that label halfway.
        thresholds = np.clip((own if metric == "macro-f1" else (own + pooled) / 2) / 2, 0.02, 0.5)
    return -np.log(thresholds / (1 - thresholds))


def _best_f1(members: np.ndarray, scores: np.ndarray) -> float:
    ranking = Ranking.of(members, scores)
    return float((2 * ranking.tp / np.maximum(1, ranking.tp + ranking.fp + ranking.tp[-1])).max())


def neglects_a_class(outcome: Outcome) -> bool:
    """Say whether a rare class is given less than a quarter as often as it occurs."""
    tally = outcome.tally()
    rare = (tally.support >= 5) & (tally.support * 3 < tally.support.max())
    return bool((rare & ((tally.tp + tally.fp) * 4 < tally.support)).any())
