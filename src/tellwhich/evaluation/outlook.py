"""What more labels would probably bring. It is a rule of thumb: too few rows are scored to measure so small a step."""

from tellwhich.evaluation.intervals import Estimate

# The shares of its mistakes that a model usually loses when its labels double. It gains most while each class has few.
SHARES_SAVED, SHARES_SAVED_WITH_FEW = (0.03, 0.15), (0.05, 0.25)
FEW_ROWS_PER_CLASS = 30
LEAST_POINTS = 0.5
WIDE_INTERVAL = 0.1
TO_HALVE = 3  # An interval's width falls as the root of the rows, so three times as many more rows halve it.


def gain_from_doubling(score: float, labels: int, classes: int) -> tuple[float, float]:
    low, high = SHARES_SAVED_WITH_FEW if labels < FEW_ROWS_PER_CLASS * classes else SHARES_SAVED
    return low * (1 - score), high * (1 - score)


def what_labels_would_bring(estimate: Estimate, labels: int, classes: int, scored_rows: int) -> str:
    """`labels` is how many rows people have labelled."""
    if estimate.metric == "log-loss":
        return ""
    low, high = (100 * gain for gain in gain_from_doubling(estimate.value, labels, classes))
    points = f"{low:.1f} to {high:.1f} points" if high >= LEAST_POINTS else "under half a point"
    sentence = f"Another {labels:,} labels would probably gain {points}."
    if estimate.high - estimate.low > WIDE_INTERVAL:
        sentence += f" About {TO_HALVE * scored_rows:,} more rows drawn at random would halve the interval."
    return sentence
