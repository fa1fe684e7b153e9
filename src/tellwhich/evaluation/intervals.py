"""How far a score can be trusted: 95% intervals and paired tests."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tellwhich.evaluation.metrics import METRICS, Outcome, shown

Z = 1.959964


@dataclass(frozen=True)
class Estimate:
    """A score and its 95% interval, as fractions."""

    metric: str
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        value, low, high = (shown(self.metric, number) for number in (self.value, self.low, self.high))
        return f"{METRICS.get(self.metric, self.metric)} {value} (95% interval {low} to {high})"


def wilson(share: np.ndarray | float, rows: np.ndarray | float, z: float = Z) -> tuple[np.ndarray, np.ndarray]:
    """Return Wilson's score interval for a proportion."""
    centre = (share + z**2 / (2 * rows)) / (1 + z**2 / rows)
    half = z * np.sqrt(share * (1 - share) / rows + z**2 / (4 * rows**2)) / (1 + z**2 / rows)
    return np.maximum(0, centre - half), np.minimum(1, centre + half)


def from_error(metric: str, value: float, error: float, units: float) -> Estimate:
    """Return the interval for a standard error, bent so that it stays among the possible values."""
    if metric in ("log-loss", "mean absolute error"):
        spread = math.exp(Z * error / value) if value > 0 else 1.0
        return Estimate(metric, value, value / spread, value * spread)
    rows = value * (1 - value) / error**2 if error > 1e-9 and 0 < value < 1 else units
    low, high = wilson(value, max(rows, 1))
    return Estimate(metric, value, min(value, float(low)), max(value, float(high)))


def mean_estimate(metric: str, values: np.ndarray, groups: np.ndarray | None = None) -> Estimate:
    mean = float(values.mean())
    sums = values - mean if groups is None else np.bincount(groups, values - mean)
    units = len(values) if groups is None else int(np.count_nonzero(np.bincount(groups)))
    return from_error(metric, mean, math.sqrt((sums**2).sum()) / len(values), units)


def estimate(metric: str, outcome: Outcome, groups: np.ndarray | None = None) -> Estimate:
    """Return a metric with its interval. Rows of one group count as one draw, not as many."""
    if metric in ("accuracy", "log-loss"):
        return mean_estimate(metric, outcome.right() if metric == "accuracy" else outcome.losses(), groups)
    groups = np.arange(len(outcome)) if groups is None else np.unique(groups, return_inverse=True)[1]
    draws = [outcome.measure(metric, weights) for weights in _resampled(groups, outcome.truth.size)]
    return from_error(metric, outcome.measure(metric), float(np.std(draws)), groups.max() + 1)


def _resampled(groups: np.ndarray, cells: int) -> Iterator[np.ndarray]:
    """Yield how often each row is drawn in each bootstrap sample of the groups."""
    random, size = np.random.default_rng(0), groups.max() + 1
    for _ in range(int(np.clip(2e7 / cells, 60, 300))):
        yield np.bincount(random.integers(size, size=size), minlength=size)[groups].astype(float)


@dataclass(frozen=True)
class Difference:
    """How much better one set of predictions is than another on the same rows."""

    metric: str
    value: float
    low: float
    high: float
    p_value: float


def paired_difference(metric: str, first: Outcome, second: Outcome) -> Difference:
    """Compare accuracy by McNemar's exact test, and other metrics by the paired bootstrap."""
    value = first.measure(metric) - second.measure(metric)
    if metric == "accuracy":
        from scipy.special import bdtr

        gains = first.right().astype(int) - second.right()
        wins, losses = int((gains > 0).sum()), int((gains < 0).sum())
        error = float(gains.std()) / math.sqrt(len(gains))
        p_value = min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))
    else:
        samples = _resampled(np.arange(len(first)), first.truth.size)
        error = float(np.std([first.measure(metric, w) - second.measure(metric, w) for w in samples]))
        p_value = math.erfc(abs(value) / error / math.sqrt(2)) if error else float(value == 0)
    return Difference(metric, value, value - Z * error, value + Z * error, p_value)
