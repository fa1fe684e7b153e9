"""Spreading a number over the quantiles of its column, so that a linear model can bend with it."""

import numpy as np

QUANTILES = 9
# A knot has two significant digits. Years or latitudes need more, and get them where several texts' rows share them.
KNOT_DIGITS = 2
MOST_KNOT_DIGITS = 5
LARGEST_KNOT = 1e300  # Some programs write the largest float for a missing value, and rounding it would overflow.


def spread(values: np.ndarray, quantiles: np.ndarray, steps_between: int = 0) -> np.ndarray:
    """Return each value's rank among the quantiles, then its share in the two nearest, then whether it is missing.

    The rank runs from -1 to 1. With `steps_between`, only so many values are told apart between two quantiles.
    """
    missing = np.isnan(values)
    places = np.arange(len(quantiles))
    position = np.interp(np.where(missing, 0, values), quantiles, places)
    if steps_between:
        position = np.rint(position * steps_between) / steps_between
    rank = 2 * (position / max(1, len(quantiles) - 1) - 0.5)
    shares = np.maximum(0, 1 - np.abs(position[:, None] - places))
    zero_if_missing = np.concatenate([rank[:, None], shares], axis=1) * ~missing[:, None]
    return np.concatenate([zero_if_missing, missing[:, None]], axis=1)


def quantiles_of(values: np.ndarray) -> np.ndarray:
    known = values[np.isfinite(values)]
    if not len(known):
        return np.zeros(1)
    return np.unique(np.quantile(known, np.linspace(0, 1, QUANTILES)))


def knots_of(values: np.ndarray, originals: np.ndarray) -> np.ndarray:
    """Return the quantiles, rounded as far as keeps them apart, and so that they give no one row's number away."""
    exact = quantiles_of(values.clip(-LARGEST_KNOT, LARGEST_KNOT)).tolist()
    knots = [_rounded(quantile, KNOT_DIGITS) for quantile in exact]
    for digits in range(KNOT_DIGITS + 1, MOST_KNOT_DIGITS + 1):
        all_apart = len(set(knots)) == len(knots)
        if all_apart:
            break
        for place, quantile in enumerate(exact):
            finer = _rounded(quantile, digits)
            texts_at_knot = np.unique(originals[_rounds_to(values, finer, digits)])
            if len(texts_at_knot) > 1:
                knots[place] = finer
    return np.unique(knots)


def _rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def _rounds_to(values: np.ndarray, knot: float, digits: int) -> np.ndarray:
    """Say which values lie within half of the knot's last significant digit."""
    _, _, exponent = f"{knot:e}".partition("e")
    last_digit = 10.0 ** (int(exponent) + 1 - digits)
    return (values >= knot - last_digit / 2) & (values <= knot + last_digit / 2)
