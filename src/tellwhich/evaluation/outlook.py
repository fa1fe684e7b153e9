"""What more labels or more time would probably bring. These are rules of thumb, from other data sets."""

import math

from tellwhich.evaluation.intervals import Estimate

# The shares of its mistakes that a model usually loses when its labels double. It gains most while each class has few.
SHARES_SAVED, SHARES_SAVED_WITH_FEW = (0.03, 0.15), (0.05, 0.25)
FEW_ROWS_PER_CLASS = 30
# The most that it loses when the encoders are given all the time they can use; and if the larger has had some already.
SHARE_SAVED_BY_TIME, SHARE_SAVED_BY_THE_REST = 0.12, 0.05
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
    points = _in_points(*gain_from_doubling(estimate.value, labels, classes))
    sentence = f"Another {labels:,} labels would probably gain {points}."
    if estimate.high - estimate.low > WIDE_INTERVAL:
        sentence += f" About {TO_HALVE * scored_rows:,} more rows drawn at random would halve the interval."
    return sentence


def what_time_would_bring(metric: str, score: float, lacking_seconds: float, larger_was_tried: bool) -> str:
    minutes = math.ceil(lacking_seconds / 60)
    sentence = f"About {60 * minutes:,} s more of --budget would let the encoders learn all that they can"
    if metric == "log-loss":
        return f"{sentence}."
    share = SHARE_SAVED_BY_THE_REST if larger_was_tried else SHARE_SAVED_BY_TIME
    return f"{sentence}, which would probably gain {_in_points(0, share * (1 - score))}."


def _in_points(low: float, high: float) -> str:
    if 100 * high < LEAST_POINTS:
        return "under half a point"
    return f"{100 * low:.1f} to {100 * high:.1f} points" if low else f"up to {100 * high:.1f} points"
