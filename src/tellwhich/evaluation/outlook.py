"""What more labels or more time would probably bring. These are rules of thumb, from other data sets."""

import math
from enum import Enum

from tellwhich.evaluation.intervals import Estimate

# The shares of its mistakes that a model usually loses when its labels double. It gains most while each class has few.
SHARES_SAVED, SHARES_SAVED_WITH_FEW = (0.03, 0.15), (0.05, 0.25)
FEW_ROWS_PER_CLASS = 30
MOST_GAIN_BY_TIME = 0.1  # Where mistakes are many, most are ones that no model would mend.
LEAST_POINTS = 0.5
WIDE_INTERVAL = 0.1
TO_HALVE = 3  # An interval's width falls as the root of the rows, so three times as many more rows halve it.


class UseOfTime(Enum):
    """What more time would do, and the most of its mistakes that a model usually loses by that."""

    ANY_ENCODER = "let an encoder take part", 0.5
    FIRST_ENCODER = "give the encoder the time that it needs", 0.12
    LARGER_ENCODER = "let a larger encoder take part", 0.12
    MORE_FOR_LARGER_ENCODER = "give the larger encoder the time that it needs", 0.05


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


def what_time_would_bring(metric: str, score: float, lacking_seconds: float, use: UseOfTime) -> str:
    deed, share_saved = use.value
    minutes = math.ceil(lacking_seconds / 60)
    sentence = f"About {60 * minutes:,} s more of --budget would {deed}"
    if metric == "log-loss":
        return f"{sentence}."
    gain = min(share_saved * (1 - score), MOST_GAIN_BY_TIME)
    return f"{sentence}, which would probably gain {_in_points(0, gain)}."


def _in_points(low: float, high: float) -> str:
    if 100 * high < LEAST_POINTS:
        return "under half a point"
    return f"{100 * low:.1f} to {100 * high:.1f} points" if low else f"up to {100 * high:.1f} points"
